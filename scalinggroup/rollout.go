package scalinggroup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

var startCalls, cancelCalls = append(writes("StartInstanceRefresh"), tagger.SetCalls...), append(writes("CancelInstanceRefresh"), tagger.SetCalls...)

// markerKey is set on a group just before a refresh is started. It holds the version to which that
// rolls, or 0 once it is called off, and the ID of the refresh before it. So any later process can
// tell the owner's refresh from someone else's, and what a failed one was for. It is a stored format.
const markerKey = tags.Prefix + "rollout"

type rolloutMarker struct {
	version int64
	after   string
}

const noRefresh = "none"

func markerOf(g ObservedGroup) rolloutMarker {
	version, after, _ := strings.Cut(g.Tags[markerKey], " ")
	return rolloutMarker{number(version), after}
}

func (m rolloutMarker) set(ctx context.Context, run *engine.Run, group string) error {
	return tagger.Set(ctx, run, []string{group}, map[string]string{markerKey: decimal(m.version) + " " + m.after})
}

// describes reports whether the newest refresh is the one that the marker was set for.
func (m rolloutMarker) describes(refreshes []ObservedRefresh) bool {
	return m.after != "" && len(refreshes) > 0 && refreshes[0].ID != m.after && (len(refreshes) == 1 || refreshes[1].ID == m.after)
}

func (g *ObservedGroup) readRefreshes(ctx context.Context, r *engine.Reader) error {
	out, err := client(r).DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.AWSName, MaxRecords: aws.Int32(2)})
	for _, raw := range awsapi.OrZero(out).InstanceRefreshes {
		mixed := awsapi.OrZero(awsapi.OrZero(raw.DesiredConfiguration).MixedInstancesPolicy)
		g.Refreshes = append(g.Refreshes, ObservedRefresh{
			ID: aws.ToString(raw.InstanceRefreshId), Status: string(raw.Status), Percent: aws.ToInt32(raw.PercentageComplete), Ended: aws.ToTime(raw.EndTime),
			Reason: aws.ToString(cmp.Or(awsapi.OrZero(raw.RollbackDetails).RollbackReason, raw.StatusReason)), HoldsConfiguration: raw.DesiredConfiguration != nil,
			Spot: spotOf(awsapi.OrZero(mixed.InstancesDistribution)),
		})
	}
	return err
}

func (r ObservedRefresh) cancellable() bool {
	return slices.Contains([]string{"Pending", "InProgress", "Baking"}, r.Status)
}

func (r ObservedRefresh) active() bool {
	return r.cancellable() || r.Status == "Cancelling" || r.Status == "RollbackInProgress"
}

// outdated lists the members that the spec would not launch. Those that came with an adopted group count as of the first version.
func outdated(want *Group, wanted stamp, have ObservedGroup, t ObservedTemplate) []ObservedMember {
	if want.dropsSpot(have) {
		return have.Members
	}
	byUserData := want.rollsUserData(wanted, have, t)
	return slices.DeleteFunc(slices.Clone(have.Members), func(m ObservedMember) bool {
		if m.LaunchTemplateID != t.ID || t.ID == "" {
			first := t.version(1).stamp()
			return t.ID == "" || first.fits(wanted, byUserData) && (first.types == wanted.types || slices.Contains(want.Types, m.Type))
		}
		if t.version(m.Version).Adopted && t.version(have.versionOf(t)).Adopted && t.version(have.versionOf(t)).has(wanted) {
			return true // The group's former keeper had let it stay.
		}
		return t.version(m.Version).stamp().fits(wanted, byUserData) && (m.Type == "" || slices.Contains(want.Types, m.Type))
	})
}

// dropsSpot reports whether the group's spot members are to go together with its mixed instances policy. AWS replaces
// them only under such a policy, and does not tell which they are. So all are rolled, and the policy goes with that.
func (g *Group) dropsSpot(have ObservedGroup) bool { return have.Spot != nil && g.purchase() == "" }

func describePurchase(instanceTypes []string, spot *Spot) string {
	text := strings.Join(instanceTypes, ", ")
	if spot != nil {
		price, _ := strconv.ParseFloat(spot.MaxPrice, 64) // With none there is no limit.
		text += fmt.Sprintf("; spot, but for %d and %d%% of the rest", spot.OnDemandBase, spot.OnDemandPercent) + importer.If(price > 0, fmt.Sprint(", at most $", price))
	}
	return text
}

// purchase describes the group's mixed instances policy. It is empty if the template's one type on demand will do.
func (g *Group) purchase() string {
	return importer.If(len(g.Types) > 1 || g.Spot != nil, describePurchase(g.Types, g.Spot))
}

func (g ObservedGroup) purchase() string { return describePurchase(g.Types, g.Spot) }

// buysAs reports whether a group needs no other mixed instances policy. One that only names the template's type will do for none.
func (g *Group) buysAs(have ObservedGroup) bool {
	return g.purchase() == have.purchase() || describePurchase(g.Types, g.Spot) == have.purchase()
}

const spotStrategy = "price-capacity-optimized"

// configuration is what the group is to launch.
func (c *decision) configuration(run *engine.Run) types.DesiredConfiguration {
	template := &types.LaunchTemplateSpecification{LaunchTemplateId: aws.String(run.ID(c.template)), Version: aws.String(run.ID(c.version))}
	if c.purchase() == "" {
		return types.DesiredConfiguration{LaunchTemplate: template}
	}
	mixed := &types.MixedInstancesPolicy{
		LaunchTemplate:        &types.LaunchTemplate{LaunchTemplateSpecification: template},
		InstancesDistribution: &types.InstancesDistribution{OnDemandBaseCapacity: aws.Int32(0), OnDemandPercentageAboveBaseCapacity: aws.Int32(100)},
	}
	for _, instanceType := range c.Types {
		mixed.LaunchTemplate.Overrides = append(mixed.LaunchTemplate.Overrides, types.LaunchTemplateOverrides{InstanceType: &instanceType})
	}
	if s := c.Spot; s != nil {
		mixed.InstancesDistribution = &types.InstancesDistribution{
			OnDemandBaseCapacity: &s.OnDemandBase, OnDemandPercentageAboveBaseCapacity: &s.OnDemandPercent,
			SpotAllocationStrategy: aws.String(spotStrategy), SpotMaxPrice: &s.MaxPrice,
		}
	}
	d := mixed.InstancesDistribution
	if d.OnDemandAllocationStrategy = awsapi.Optional(c.have.OnDemandStrategy); c.Spot != nil && c.have.Spot != nil && c.have.SpotStrategy != "" {
		d.SpotAllocationStrategy, d.SpotInstancePools = &c.have.SpotStrategy, awsapi.Optional(c.have.SpotPools)
	}
	return types.DesiredConfiguration{MixedInstancesPolicy: mixed}
}

// roll decides what the group launches, and whether its members are replaced. It goes by the
// members that reads show to be outdated, and not by whether this pass makes a version.
func (c *decision) roll() {
	if slices.Contains(engine.KnownIDs(c.securityGroups), "") { // Which members are outdated is not known yet.
		c.Hold(engine.Hold{Key: engine.Creating(kind.Rollout, c.Name), ID: c.ref.ID, Message: "waits for its security groups", Passive: true, Enables: c.releases(c.have.Members)})
		isNew := func(group plan.Reference) bool { return c.Plans(engine.Creating(group.Kind, group.Name)) }
		if slices.ContainsFunc(c.securityGroups, isNew) {
			c.foreseeRollout(engine.Creating(kind.Rollout, c.Name))
		}
		return
	}
	t, m, last := c.haveTemplate, markerOf(c.have), append(slices.Clip(c.have.Refreshes), ObservedRefresh{ID: noRefresh})[0]
	isWanted := func(version int64) bool {
		s := t.version(version).stamp()
		return s.fits(c.want, !c.Rollout.IgnoreUserData) && s.types == c.want.types
	}
	own := m.describes(c.have.Refreshes)
	current := own && isWanted(m.version)
	old := outdated(c.Group, c.want, c.have, t)
	replaceable := replaceable(old)
	wait := func(format string, args ...any) {
		c.Hold(engine.Hold{
			Key: engine.Creating(kind.Rollout, c.Name), ID: c.ref.ID, Message: fmt.Sprintf(format, args...), Watch: watch, Enables: c.releases(old), Patience: maxRollout,
		})
	}
	switch {
	case last.active():
		c.note(last)
		if last.HoldsConfiguration {
			c.foreseeSpotChange(last)
		} else {
			c.configure()
		}
		if own && !current && last.cancellable() {
			c.cancel(m, last)
		}
		if !current && len(replaceable) > 0 {
			c.foreseeRollout(engine.Creating(kind.Rollout, c.Name))
		}
		wait("is %s, at %d%%, with %d members to replace%s", last.Status, last.Percent, len(replaceable), importer.If(!own, "; the owner may not have started it"))
	case current && last.Status != "Successful" && (len(replaceable) > 0 || !isWanted(c.have.versionOf(t))):
		c.note(last)
		if c.Rollout.NoRollback && !c.dropsSpot(c.have) {
			c.configure()
		}
		c.Hold(engine.Hold{Key: engine.Creating(kind.Rollout, c.Name), Message: "keeps what the old members use", Passive: true, Enables: c.releases(old)})
		c.Fail(kind.Rollout, c.Name, awserrors.Stuck.Errorf("ended as %s: %s; it is tried again only if the machine settings or rollout.revision change", last.Status, cmp.Or(last.Reason, "no reason given")))
	case len(replaceable) > 0 && !c.Rollout.Disabled && current && c.Now.Sub(last.Ended) < c.Window:
		wait("has succeeded, but reads still show outdated members")
	case len(replaceable) > 0 && !c.Rollout.Disabled && !own && last.Status == "Successful" && c.Now.Sub(last.Ended) < c.Window:
		// The refresh may be the owner's after all, as a read that lags its members lags its marker too.
		c.foreseeRollout(engine.Creating(kind.Rollout, c.Name))
		wait("waits for reads to show what a recent refresh has done")
	case len(replaceable) > 0 && !c.Rollout.Disabled:
		c.start(last, old, len(replaceable))
	case slices.ContainsFunc(old, ObservedMember.leaving):
		c.configure()
		wait("waits for the old members to end")
	default:
		c.configure()
		if len(old) > 0 {
			c.Drift(kind.ScalingGroup, c.Name, c.ref.ID, "has %d outdated members, such as %s, which are protected or on standby, or rollouts are disabled", len(old), old[0].ID)
		}
	}
}

// replaceable returns those of some members that a rollout would end.
func replaceable(all []ObservedMember) []ObservedMember {
	return slices.DeleteFunc(slices.Clone(all), func(m ObservedMember) bool { return m.leaving() || m.pinned() })
}

// rolloutChange is what the plan shows of a rollout.
func rolloutChange(name string, count int) plan.Change {
	return plan.Change{
		Action: plan.Create, Kind: kind.Rollout, Name: name, Destroys: true, Caution: "terminates " + members(count),
		Fields: []plan.Field{{Name: "members", From: fmt.Sprint(count, " outdated"), To: "replaced, each after its successor is healthy"}},
	}
}

// foreseeRollout shows one that is to replace all members once a hold has ended.
func (c *decision) foreseeRollout(hold plan.Key) {
	if count := len(replaceable(c.have.Members)); count > 0 && !c.Rollout.Disabled {
		c.Foresee(rolloutChange(c.Name, count), hold)
	}
}

// foreseeSpotChange shows what it will take to get from an active refresh's share of spot instances to the spec's.
func (c *decision) foreseeSpotChange(active ObservedRefresh) {
	switch hold := engine.Creating(kind.Rollout, c.Name); {
	case sameSpot(active.Spot, c.Spot):
	case c.dropsSpot(ObservedGroup{Spot: active.Spot}):
		c.foreseeRollout(hold)
	default:
		change := plan.Change{Action: plan.Update, Kind: kind.GroupTemplate, Name: c.Name}
		change.Fields = lifecycle.Differ(nil, "purchase", describePurchase(c.Types, active.Spot), c.purchase())
		c.markSpotChange(&change)
		c.Foresee(change, hold)
	}
}

func sameSpot(a, b *Spot) bool { return describePurchase(nil, a) == describePurchase(nil, b) }

func (c *decision) markSpotChange(change *plan.Change) {
	// With the group's ID, the change would pass for the group's own end.
	change.ID, change.Destroys = "", len(c.have.Members) > 0
	change.Caution = "AWS may replace up to " + members(len(c.have.Members)) + " to reach the new share of spot instances"
}

// keepOldSecurityGroups has new members join the dropped groups too, while traffic depends on those. AWS cannot
// change a member's groups, so it takes one rollout to join the new ones, and another to leave the old.
func (c *decision) keepOldSecurityGroups() {
	dropped := sorted.Without(c.haveTemplate.securityGroupIDs(replaceable(c.have.Members)), engine.KnownIDs(c.securityGroups))
	if len(dropped) == 0 || c.Rollout.Disabled {
		return
	}
	both, need := handover.Of(c.Draft).Groups(c.have.reference(), c.securityGroups, dropped)
	if c.securityGroups = both; !need.Any() || need.KeptFor != "" {
		return
	}
	hold := engine.Hold{
		Key: engine.Updating(kind.Rollout, c.Name+" (old security groups)"), ID: c.have.AWSName, Passive: true, Patience: maxRollout,
		Message: "keeps " + strings.Join(dropped, ", ") + " until the traffic has moved", Enables: engine.AllUnused(dropped...),
	}
	c.Hold(hold)
	c.foreseeRollout(hold.Key)
}

// maxRollout is how long a rollout may last with nothing else changing.
const maxRollout = 24 * time.Hour

func (c *decision) note(r ObservedRefresh) {
	c.Annotate(kind.ScalingGroup, c.Name, attrRollout, r.Status)
	c.Annotate(kind.ScalingGroup, c.Name, attrPercent, importer.If(r.Percent > 0, decimal(r.Percent)))
}

// releases returns what holds once some members have ended.
func (c *decision) releases(members []ObservedMember) (conditions []engine.Condition) {
	for _, m := range members {
		v := c.haveTemplate.version(m.Version)
		conditions = append(append(conditions, engine.AllUnused(v.SecurityGroupIDs...)...), ready.ProfileFree(v.InstanceProfile), handover.Joined(c.have.AWSName), handover.Replaced{})
	}
	return conditions
}

func (c *decision) configurationFields() []plan.Field {
	var fields []plan.Field
	if from := c.have.LaunchTemplateID + " version " + c.have.Version; from != c.template.ID+" version "+c.version.ID {
		fields = append(fields, plan.Field{
			Name: "launchTemplate", From: importer.If(c.have.LaunchTemplateID != "", from), To: engine.Label(c.template) + " version " + cmp.Or(c.version.ID, "to come"), Unknown: c.template.ID == "" || c.version.ID == "",
		})
	}
	if len(fields) == 0 && c.buysAs(c.have) {
		return nil
	}
	return lifecycle.Differ(fields, "purchase", c.have.purchase(), c.purchase())
}

// configure points the group at the wanted version, for the members that it launches from now on.
func (c *decision) configure() { c.configureFor(rolloutMarker{}) }

// configureFor is configure before a rollout, if the marker's after is set. It then marks the group first.
func (c *decision) configureFor(next rolloutMarker) {
	fields := c.configurationFields()
	if len(fields) == 0 {
		return
	}
	rolls := next.after != ""
	if old := markerOf(c.have); !rolls && old.version != 0 && c.have.LaunchTemplateID != c.template.ID {
		next = rolloutMarker{0, old.after} // Its version is one of a template that someone has deleted.
	}
	step := engine.Step{
		Change: plan.Change{Action: plan.Update, Kind: kind.GroupTemplate, Name: c.Name, ID: c.ref.ID, Fields: fields},
		Calls:  slices.Concat(updateCalls, awsapi.When(next.after != "", tagger.SetCalls)),
		Needs:  []plan.Reference{c.template, c.version}, Awaits: c.launchable(), Enables: c.releases([]ObservedMember{{Version: c.have.versionOf(c.haveTemplate)}}),
		Do: func(ctx context.Context, run *engine.Run) error {
			if rolls {
				next.version = number(run.ID(c.version))
			}
			if next.after != "" {
				if err := next.set(ctx, run, c.ref.ID); err != nil {
					return err
				}
			}
			config := c.configuration(run)
			_, err := client(run).UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
				AutoScalingGroupName: &c.ref.ID, LaunchTemplate: config.LaunchTemplate, MixedInstancesPolicy: config.MixedInstancesPolicy, CapacityRebalance: awsapi.Optional(c.Spot != nil && c.have.Spot == nil),
			})
			if err == nil && !rolls {
				run.Settling("a read has yet to confirm the change") // The outputs have the image.
			}
			return unlessLagging(run, err)
		},
	}
	if !sameSpot(c.Spot, c.have.Spot) {
		c.markSpotChange(&step.Change)
	}
	c.Add(step)
}

// start replaces members. With a rollback, the group takes the new version only once that has succeeded.
func (c *decision) start(last ObservedRefresh, old []ObservedMember, count int) {
	rollsBack := !c.Rollout.NoRollback && number(c.have.Version) != 0 && !c.have.FollowsTemplate
	change, configures := rolloutChange(c.Name, count), rollsBack || c.dropsSpot(c.have)
	if configures {
		change.Fields = append(change.Fields, c.configurationFields()...)
	} else {
		c.configureFor(rolloutMarker{after: last.ID})
	}
	c.note(ObservedRefresh{Status: "Pending"})
	c.Add(engine.Step{
		Change: change, Calls: startCalls,
		Needs: []plan.Reference{c.template, c.version}, Enables: c.releases(old),
		Awaits: append(append(c.launchable(), c.moved(), c.awaitSurplus()), engine.AllDone(
			engine.Updating(kind.GroupTemplate, c.Name), engine.Updating(kind.ScalingGroup, c.Name),
			engine.Updating("lifecycle-hook", c.Name))...),
		Do: func(ctx context.Context, run *engine.Run) error {
			if err := (rolloutMarker{number(run.ID(c.version)), last.ID}).set(ctx, run, c.ref.ID); err != nil {
				return err
			}
			in := &autoscaling.StartInstanceRefreshInput{AutoScalingGroupName: &c.ref.ID, Preferences: &types.RefreshPreferences{
				MinHealthyPercentage: aws.Int32(100), MaxHealthyPercentage: aws.Int32(100 + cmp.Or(c.Rollout.SurgePercent, 25)), InstanceWarmup: aws.Int32(c.grace()),
				SkipMatching: aws.Bool(!c.dropsSpot(c.have)), AutoRollback: &rollsBack,
				ScaleInProtectedInstances: types.ScaleInProtectedInstancesIgnore, StandbyInstances: types.StandbyInstancesIgnore,
			}}
			if configures {
				config := c.configuration(run)
				in.DesiredConfiguration = &config
			}
			if _, err := client(run).StartInstanceRefresh(ctx, in); err != nil {
				return unlessLagging(run, err)
			}
			run.Settling("has started")
			return nil
		},
	})
}

// awaitSurplus keeps a rollout from starting while AWS moves members. The rollout would count
// the one that was launched for the move, though it is not healthy yet, and end another at once.
func (c *decision) awaitSurplus() engine.Condition {
	key := engine.Updating(kind.Rollout, c.Name+" (after the move)")
	if c.have.hasExtraMembers() {
		c.Hold(engine.Hold{Key: key, ID: c.ref.ID, Message: "waits for AWS to move its members", Watch: watch, Patience: handover.MaxDrain})
	}
	return engine.Done(key)
}

// cancel calls off the owner's refresh to a version that the spec no longer wants.
func (c *decision) cancel(m rolloutMarker, r ObservedRefresh) {
	c.Add(engine.Step{
		Change: plan.Change{Action: plan.Update, Kind: kind.Rollout, Name: c.Name, ID: r.ID, Fields: []plan.Field{{Name: "status", From: r.Status, To: "Cancelled"}}}, Calls: cancelCalls,
		Do: func(ctx context.Context, run *engine.Run) error {
			if err := (rolloutMarker{0, m.after}).set(ctx, run, c.ref.ID); err != nil { // Or it would pass for one that has failed.
				return err
			}
			_, err := client(run).CancelInstanceRefresh(ctx, &autoscaling.CancelInstanceRefreshInput{AutoScalingGroupName: &c.ref.ID})
			return unlessLagging(run, err)
		},
	})
}
