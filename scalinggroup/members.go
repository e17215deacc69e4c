package scalinggroup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/importer"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// kindMembers is the kind, in a plan, of the members that AWS ends because of a change to their group.
const kindMembers = "scaling-group-members"

func (m ObservedMember) leaving() bool {
	return strings.HasPrefix(m.State, "Terminat") || strings.HasPrefix(m.State, "Detach")
}

func staying(all []ObservedMember) []ObservedMember {
	return slices.DeleteFunc(slices.Clone(all), ObservedMember.leaving)
}

// pinned reports a member that neither a rollout nor a scale-in ends.
func (m ObservedMember) pinned() bool { return m.Protected || strings.Contains(m.State, "Standby") }

func (g ObservedGroup) inService() (n int32) {
	for _, m := range g.Members {
		if m.State == "InService" {
			n++
		}
	}
	return n
}

func (g ObservedGroup) suspends(process string) bool {
	return slices.Contains(g.SuspendedProcesses, process)
}

func members(n int) string { return fmt.Sprint(n, " member", importer.If(n != 1, "s")) }

// scaleIn returns the step that lowers a group's bounds below its size, once its traffic has gone to others.
// AWS drains the members that it ends, and runs their lifecycle hooks.
func scaleIn(d *engine.Draft, server *handover.Server, from, least, most int32) engine.Step {
	relief := handover.Of(d).Relieve(server)
	step := engine.Step{
		Change: plan.Change{
			Action: plan.Delete, Kind: kindMembers, Name: server.Name, Destroys: true, Caution: "terminates " + members(int(from-most)),
			Fields: []plan.Field{{Name: "size", From: decimal(from), To: sizeText(least, most)}},
		},
		Calls: slices.Concat(updateCalls, inventory.Subnets.Calls), Awaits: append(slices.Clip(relief.Awaits), handover.Idle(server.ID)),
		Do: func(ctx context.Context, run *engine.Run) error {
			in := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &server.ID, MinSize: &least, MaxSize: &most}
			_, err := client(run).UpdateAutoScalingGroup(ctx, in)
			if err != nil && server.Fate == handover.Retired && mentions(err, "subnet") {
				err = updateWithoutLostSubnets(ctx, run, in, server.Leaves)
			}
			if err != nil {
				return unlessLagging(run, err)
			}
			run.Settling("are draining")
			return nil
		},
	}
	if len(relief.Last) > 0 {
		step.Interrupt("%s, and leaves %s with no healthy target", step.Caution, strings.Join(relief.Last, ", "))
	}
	return step
}

// updateWithoutLostSubnets is for a pruned group, one of whose subnets someone has deleted. AWS takes no update while the group names that.
func updateWithoutLostSubnets(ctx context.Context, run *engine.Run, in *autoscaling.UpdateAutoScalingGroupInput, subnetIDs []string) error {
	found, err := inventory.Subnets.Matching(ctx, run.Reader, inventory.Subnets.IDFilter, subnetIDs...)
	if err != nil {
		return err
	}
	var left []string
	for _, subnet := range found {
		left = append(left, subnet.ID)
	}
	in.VPCZoneIdentifier = awsapi.Optional(strings.Join(left, ","))
	_, err = client(run).UpdateAutoScalingGroup(ctx, in)
	return err
}

// shrink lowers the bounds of a listed group that is larger than they allow, and waits for the members that it ends.
func (c *decision) shrink() {
	least, most := c.bounds()
	if c.server.Shrinks {
		c.Add(scaleIn(c.Draft, c.server, c.have.DesiredCapacity, least, most))
		return
	}
	// AWS may go on replacing unhealthy members for ever, and that is no scale-in.
	ending := slices.DeleteFunc(slices.Clone(c.have.Members), func(m ObservedMember) bool { return !m.leaving() || m.Unhealthy })
	if len(ending) > 0 && len(c.have.Members) > int(most) && c.have.DesiredCapacity == most {
		c.Hold(engine.Hold{
			Key: engine.Removing(kindMembers, c.Name), ID: c.ref.ID, Message: "waits for " + members(len(ending)) + " to drain",
			Watch: watch, Patience: handover.MaxDrain, Enables: c.releases(ending),
		})
	}
}

// protection says what keeps a group from being deleted, if anything does.
func (g ObservedGroup) protection() string {
	if i := slices.IndexFunc(g.Members, func(m ObservedMember) bool { return m.Protected && !m.leaving() }); i >= 0 {
		return "the member " + g.Members[i].ID + ", which is protected from scale-in"
	}
	return importer.If(g.DeletionProtection, "deletion protection")
}

// drainBeforeDelete empties a pruned group before the step that deletes it, which would end its members at once.
func drainBeforeDelete(d *engine.Draft, g ObservedGroup, server *handover.Server, deletion *engine.Step) {
	vacated := handover.Vacated(g.AWSName)
	deletion.Enables = append(deletion.Enables, vacated)
	for _, arn := range g.TargetGroupARNs {
		deletion.Enables = append(deletion.Enables, handover.Detached(arn))
	}
	key, drains := engine.Removing(kindMembers, g.Name), !d.Deleting && !g.suspends("Terminate")
	switch unpinned := slices.ContainsFunc(g.Members, func(m ObservedMember) bool { return !m.pinned() }); {
	case len(g.Members) == 0:
	case !drains || !unpinned:
		deletion.Interrupt("terminates its %s, and does not wait for their drain", members(len(g.Members)))
	case g.DesiredCapacity > 0:
		d.Add(scaleIn(d, server, g.DesiredCapacity, 0, 0))
	default:
		d.Hold(engine.Hold{Key: key, ID: g.AWSName, Message: "waits for " + members(len(g.Members)) + " to drain", Watch: watch, Patience: handover.MaxDrain})
	}
	deletion.Awaits = append(deletion.Awaits, engine.Done(key))
}

// kindSubnets is the kind, in a plan, of a group's subnets.
const kindSubnets = "scaling-group-subnets"

// move gives a group the wanted subnets. AWS then spreads its members over their zones, launching before it terminates.
func (c *decision) move() {
	left := sorted.Without(c.have.SubnetIDs, engine.KnownIDs(c.subnets))
	fields := lifecycle.Differ(nil, "subnets", strings.Join(c.have.SubnetIDs, ", "), labels(c.subnets))
	if len(fields) == 0 {
		c.awaitVacating()
		return
	}
	step := engine.Step{
		Change: plan.Change{Action: plan.Update, Kind: kindSubnets, Name: c.Name, Fields: fields},
		Calls:  updateCalls, Needs: c.subnets, Awaits: append(c.launchable(), c.awaitRefresh()),
		Enables: append(engine.AllUnused(left...), handover.Vacated(c.ref.ID)),
	}
	if c.rollsBeforeMoving() {
		step.Awaits = append(step.Awaits, c.spreading()...)
		step.Awaits = append(step.Awaits, engine.AllDone(engine.Creating(kind.Rollout, c.Name), engine.Updating(kind.GroupTemplate, c.Name))...)
	}
	moving := c.movedBySubnets()
	if len(c.have.Members) > 0 { // Those that it gains meanwhile start in the old subnets.
		moving += max(c.server.Size-len(c.have.Members), 0)
	}
	if len(c.have.Members) > 0 && c.rollsBeforeMoving() { // The rollout may put them in any of the old zones.
		moving = max(moving, c.server.Size)
	}
	if len(left) == 0 { // One stays where it is, however many a rollout has launched meanwhile.
		moving = min(moving, c.server.Size-1)
	}
	if moving > 0 {
		step.Destroys, step.Caution = true, "AWS replaces up to "+members(moving)+", each after its successor is in service"
	}
	step.Do = func(ctx context.Context, run *engine.Run) error {
		in := &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &c.ref.ID, VPCZoneIdentifier: aws.String(strings.Join(run.IDs(c.subnets), ","))}
		if _, err := client(run).UpdateAutoScalingGroup(ctx, in); err != nil {
			return unlessLagging(run, err)
		}
		if moving > 0 {
			run.Settling("its members are moving")
		}
		return nil
	}
	c.Add(step)
}

// hasExtraMembers reports more than the group is to have, as while AWS replaces or moves one.
func (g ObservedGroup) hasExtraMembers() bool {
	return len(replaceable(g.Members)) > int(g.DesiredCapacity)
}

// awaitRefresh keeps the subnets as they are while a refresh has extra members. A move
// would count one that is not healthy yet, and end the one that serves.
func (c *decision) awaitRefresh() engine.Condition {
	key := engine.Updating(kindSubnets, c.Name+" (after the refresh)")
	if len(c.have.Refreshes) == 0 {
		return engine.Done(key)
	}
	if last := c.have.Refreshes[0]; last.active() || c.have.hasExtraMembers() && c.Now.Sub(last.Ended) < c.Window {
		c.Hold(engine.Hold{Key: key, ID: c.ref.ID, Message: "waits for its refresh to end", Watch: watch, Patience: maxRollout})
	}
	return engine.Done(key)
}

// spreading returns what a group that only gains subnets waits for.
func (c *decision) spreading() []engine.Condition {
	if len(c.server.Leaves) > 0 {
		return nil
	}
	var zones []string
	for _, subnet := range c.subnets {
		if !slices.Contains(c.have.SubnetIDs, subnet.ID) {
			zones = append(zones, subnet.Zone)
		}
	}
	return handover.Of(c.Draft).Spreading(c.server, zones)
}

// rollsBeforeMoving reports a group whose new subnets must wait, or whose members are to get public addresses. AWS
// moves members with the settings that the group has, and in a public subnet they would have no way out.
func (c *decision) rollsBeforeMoving() bool {
	launched := c.haveTemplate.version(c.have.versionOf(c.haveTemplate))
	getsAddresses := c.PublicIP && launched.Number != 0 && !launched.PublicIP || c.PublicIPFromSubnet && launched.NoPublicIP
	return getsAddresses || len(c.spreading()) > 0
}

// moved holds once the group has its subnets, unless those come after a rollout.
func (c *decision) moved() engine.Condition {
	return engine.Done(engine.Updating(kindSubnets, importer.If(!c.rollsBeforeMoving(), c.Name)))
}

// movedBySubnets returns how many members the change of subnets may replace: those in
// the zones that lose a subnet and, if there is a new one, all but one in each other zone.
func (c *decision) movedBySubnets() (n int) {
	kept, gains := map[string]int{}, false
	for _, subnet := range c.subnets {
		if slices.Contains(c.have.SubnetIDs, subnet.ID) {
			kept[subnet.Zone] = 0
		} else {
			gains = true
		}
	}
	for _, m := range c.have.Members {
		staying, keeps := kept[m.Zone]
		switch {
		case m.leaving():
		case keeps && (staying == 0 || !gains):
			kept[m.Zone]++
		default:
			n++
		}
	}
	return n
}

// awaitVacating waits for the members in zones that the group no longer has.
func (c *decision) awaitVacating() {
	var zones, stranded []string
	for _, subnet := range c.subnets {
		zones = append(zones, subnet.Zone)
	}
	moving := 0
	for _, m := range c.have.Members {
		switch {
		case m.Zone == "", slices.Contains(zones, m.Zone), slices.Contains(zones, ""):
		case !m.leaving() && (m.pinned() || c.have.suspends("AZRebalance")):
			stranded = append(stranded, m.ID)
		default:
			moving++
		}
	}
	if len(stranded) > 0 {
		c.Drift(kind.ScalingGroup, c.Name, c.ref.ID, "has %s in zones that it has left, such as %s; they are protected or on standby, or AZRebalance is suspended",
			members(len(stranded)), stranded[0])
	}
	if moving > 0 {
		c.Hold(engine.Hold{
			Key: engine.Updating(kindSubnets, c.Name), ID: c.ref.ID, Message: "waits for AWS to move " + members(moving) + " to its zones",
			Watch: watch, Patience: handover.MaxDrain, Enables: []engine.Condition{handover.Vacated(c.ref.ID)},
		})
	}
}
