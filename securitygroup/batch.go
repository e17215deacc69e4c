package securitygroup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
)

const (
	// maxBatch is the most rules in one call. It exceeds what a group holds at the
	// default quota, and keeps a request with the longest descriptions near 100 kB.
	maxBatch = 200
	// maxMissing is how many rules may turn out to be gone before the read counts
	// as stale. Without it, a stale read of 60 revoked rules would cost 119 calls.
	maxMissing = 3
)

// batcher sends rules to one of EC2's rule calls. One bad rule makes EC2 refuse
// the whole call, so a refused batch is split until the bad rules stand alone.
type batcher struct {
	side side
	run  *engine.Run
	call func([]Grant) error

	done, refused []Grant
	// refusals name the rules in refused.
	refusals []error
	missing  int
}

// send stops at the first failure that is not about one rule, and returns that.
func (b *batcher) send(grants []Grant) error {
	for batch := range slices.Chunk(grants, maxBatch) {
		if err := b.sendBatch(batch); err != nil {
			return err
		}
	}
	return nil
}

// sendAll is send, and returns the refusals too.
func (b *batcher) sendAll(grants []Grant) error {
	failure := b.send(grants)
	return errors.Join(append(b.refusals, failure)...)
}

func (b *batcher) sendBatch(batch []Grant) error {
	err := b.call(batch)
	switch {
	case err == nil:
		b.done = append(b.done, batch...)
		return nil
	case awsapi.HasCode(err, "InvalidPermission.Duplicate"):
		return readAgain(b.run, err) // EC2 has stored none of the batch, so this never means done.
	}

	suspects := make([]string, len(batch))
	for i, g := range batch {
		suspects[i] = b.suspect(g, err)
	}
	all := sorted.Set(suspects)
	switch {
	case len(all) == 1 && all[0] == "":
		return err
	case len(all) == 1:
		return b.refuse(batch, err)
	}

	cut := all[len(all)/2]
	if all[0] == "" { // The rules that cannot be at fault go first, in one call.
		cut = all[1]
	}
	var first, second []Grant
	for i, g := range batch {
		if suspects[i] < cut {
			first = append(first, g)
		} else {
			second = append(second, g)
		}
	}
	if err := b.sendBatch(first); err != nil {
		return err
	}
	return b.sendBatch(second)
}

// suspect returns the part of a rule that may have caused err, or "" if none can have.
func (b *batcher) suspect(g Grant, err error) string {
	switch {
	case awsapi.HasCode(err, "InvalidGroup.NotFound", "InvalidGroupId.Malformed"):
		// Only the message tells a missing peer from the group itself.
		if own := b.run.ID(b.side.group); g.GroupID != own && !strings.Contains(err.Error(), own) {
			return g.GroupID
		}
	case awsapi.HasCode(err, "InvalidPrefixListID.NotFound", "InvalidPrefixListId.Malformed"):
		return g.PrefixListID
	case ruleMissing(err), awsapi.HasCode(err, "InvalidParameterValue", "InvalidPermission.Malformed"):
		return g.String()
	}
	return ""
}

func (b *batcher) refuse(grants []Grant, err error) error {
	b.refused = append(b.refused, grants...)
	if ruleMissing(err) {
		b.missing++
		if b.missing >= maxMissing && !b.run.Stalled() {
			return readAgain(b.run, err)
		}
		b.refusals = append(b.refusals, readAgain(b.run, err))
		return nil
	}
	refusal := b.side.blame(grants, err)
	// Lag gives the same code as a peer that does not exist, but not for a whole window.
	if awsapi.HasCode(err, "InvalidGroup.NotFound", "InvalidPrefixListID.NotFound") && b.run.Stalled() {
		refusal.Kind = awserrors.Conflict
	}
	b.refusals = append(b.refusals, refusal)
	return nil
}

// unsent returns the grants that EC2 has neither taken nor refused one by one.
func (b *batcher) unsent(grants []Grant) []Grant {
	return slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool {
		return slices.Contains(b.done, g) || slices.Contains(b.refused, g)
	})
}

// blame names, in the failure of a call, the rules that it is about.
func (s side) blame(grants []Grant, err error) *awserrors.Error {
	failure := awserrors.Split(err)[0]
	failure.Resource = fmt.Sprintf("%s %s, %s", kind.Rule, s.name, summary(grants))
	return failure
}

func ruleMissing(err error) bool {
	return awsapi.HasCode(err, "InvalidPermission.NotFound", "InvalidSecurityGroupRuleId.NotFound")
}

// readAgain is for a refusal which says that the rules are not as the last read showed.
// Lag explains that for a window.
func readAgain(run *engine.Run, refusal error) error {
	code := awsapi.Code(refusal)
	err := run.WaitOut(refusal, code)
	if !awsapi.HasCode(err, code) {
		return err
	}
	// The refusal is not wrapped, or a revoke would take its NotFound for the group's.
	reason := awserrors.Classify(err).Error()
	return &awserrors.Error{Kind: awserrors.Conflict, Code: code, Err: fmt.Errorf("the rules are still not as reads show them: %s", reason)}
}
