package securitygroup

import (
	"context"
	"errors"
	"slices"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
)

// replacement takes one side of a group from the grants that it has to those wanted.
type replacement struct {
	side
	have, add []Grant
	drop      []ObservedGrant
	// dropped is set by the step that authorizes, for the one that revokes after it.
	dropped bool
}

func overQuota(err error) bool { return awsapi.HasCode(err, "RulesPerSecurityGroupLimitExceeded") }

// authorizeWithinQuota revokes first only if the group is full and the final set fits.
func (r *replacement) authorizeWithinQuota(ctx context.Context, run *engine.Run) error {
	for sent := 0; sent < len(r.add); sent += maxBatch {
		err := r.authorize(ctx, run, r.add[sent:min(sent+maxBatch, len(r.add))])
		if overQuota(err) {
			return r.swap(ctx, run, slices.Concat(r.have, r.add[:sent]), r.add[sent:], err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// swap makes room for grants in a full group. The quota is adjustable and EC2
// does not tell it, so the grants by which the group grows go in first: if EC2
// takes those, the rest fit where the old ones were.
func (r *replacement) swap(ctx context.Context, run *engine.Run, have, add []Grant, refusal error) error {
	drop := plain(r.drop)
	growth, rest := splitGrowth(have, add, drop)
	if len(drop) == 0 || len(rest) == 0 {
		return refusal
	}
	if err := r.authorize(ctx, run, growth); err != nil {
		return err
	}
	if err := r.revoke(ctx, run, r.drop); err != nil {
		return err
	}
	r.dropped = true
	err := r.authorize(ctx, run, rest)
	if awsapi.Code(err) == "" || awsapi.Unanswered(err) {
		return err
	}
	// EC2 refused them after all. A failed add must not leave less access than before.
	if undo := r.authorize(ctx, run, drop); awsapi.Code(undo) != "" {
		return errors.Join(err, undo)
	}
	return err
}

func (r *replacement) revokeRest(ctx context.Context, run *engine.Run) error {
	if r.dropped {
		return nil
	}
	return r.revoke(ctx, run, r.drop)
}

// retryAtQuota leaves a full group to a pass that knows all its rules, and so whether they fit.
func retryAtQuota(do engine.Action) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		err := do(ctx, run)
		if overQuota(err) {
			return engine.Wait("the group is full; a later pass makes room if it can")
		}
		return err
	}
}

// usage counts rules against the quota, which holds for IPv4 and IPv6 apart.
type usage [2]int

// usageOf counts a group or a prefix list in both families, and a list as one
// rule, which is the least that it weighs.
func usageOf(grants ...Grant) usage {
	var u usage
	for _, g := range grants {
		if !g.CIDR.Addr().Is6() {
			u[0]++
		}
		if !g.CIDR.Addr().Is4() {
			u[1]++
		}
	}
	return u
}

// splitGrowth divides add into the grants that need new room, and the rest,
// which can take the place of drop.
func splitGrowth(have, add, drop []Grant) (growth, rest []Grant) {
	held, added, room := usageOf(have...), usageOf(add...), usageOf(drop...)
	for family := range room {
		// The quota is at least what the fuller family holds now.
		if held[family]+added[family]-room[family] <= max(held[0], held[1]) {
			room[family] = added[family]
		}
	}
	lists := len(slices.DeleteFunc(slices.Clone(drop), func(g Grant) bool { return g.PrefixListID == "" }))
	for _, g := range add {
		cost := usageOf(g)
		// A list's weight is unknown, so it may only take another list's place.
		if cost[0] > room[0] || cost[1] > room[1] || g.PrefixListID != "" && lists == 0 {
			growth = append(growth, g)
			continue
		}
		room[0], room[1] = room[0]-cost[0], room[1]-cost[1]
		if g.PrefixListID != "" {
			lists--
		}
		rest = append(rest, g)
	}
	return growth, rest
}
