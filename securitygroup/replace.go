package securitygroup

import (
	"context"
	"errors"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// replacement takes one side of a group from the grants that it has to those wanted.
type replacement struct {
	side
	have, add []Grant
	// toNewPeers are more grants to add, whose GroupID is the logical name of a
	// group that the plan creates.
	toNewPeers []Grant
	// drop are the rules to revoke. A swap at the quota takes them over.
	drop []ObservedGrant
	// addedApart are the grants that another step adds.
	addedApart []Grant
	// localPeers holds the IDs of the groups that reads show in the same VPC. If
	// EC2 does not find one of those, that is lag.
	localPeers map[string]bool
	// partial says that some of the side's rules are not known yet, so neither
	// is whether they fit the quota.
	partial bool
}

// authorize adds the grants. If it fails, the step that revokes after it does
// not run, so it revokes by itself the rules that need not wait any longer.
func (r *replacement) authorize(ctx context.Context, run *engine.Run) error {
	add := slices.Clone(r.add)
	for _, g := range r.toNewPeers {
		g.GroupID = run.ID(plan.Reference{Kind: kind.SecurityGroup, Name: g.GroupID})
		add = append(add, g)
		r.localPeers[g.GroupID] = true
	}
	b := r.authorizer(ctx, run)
	failure := b.send(add)
	if overQuota(failure) {
		failure = r.makeRoom(ctx, b, add, failure)
	}

	err := errors.Join(append(b.refusals, failure)...)
	if r.guest() && (err == nil || len(b.done) > 0) {
		// The status says that the owner has rules in someone else's group.
		err = errors.Join(err, run.Created(r.group.ID, r.guestFacts))
	}
	if err == nil {
		return nil
	}
	needed := r.stillNeeded(b, add)
	return errors.Join(err, r.revoke(ctx, run, matching(r.drop, func(g ObservedGrant) bool { return !needed(g) })))
}

// stillNeeded returns a test of whether a dropped rule must stay for now. Port 22
// from one range stays if the call that adds port 22 from another was throttled,
// but not if EC2 refused that rule, as it does one with an unknown peer.
func (r *replacement) stillNeeded(b *batcher, add []Grant) func(ObservedGrant) bool {
	coming := slices.Concat(b.unsent(add), r.addedApart)
	for _, g := range b.refused {
		if r.localPeers[g.GroupID] {
			coming = append(coming, g)
		}
	}
	return func(g ObservedGrant) bool {
		// What a refused rule covers is traffic that the spec still allows.
		return overlapsAny(g.Grant, coming) || coveredBy(g.Grant, b.refused)
	}
}

func (r *replacement) revokeDropped(ctx context.Context, run *engine.Run) error {
	// A group that EC2 does not know yet still has its default egress, so nothing may be put in it.
	return run.WaitOut(r.revoke(ctx, run, r.drop), "InvalidGroup.NotFound")
}
