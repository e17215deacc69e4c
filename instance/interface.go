package instance

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lifecycle"
	"github.com/awsinfra/awsinfra/internal/ready"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

var (
	assignIPv6Calls    = ec2api.Owned("AssignIpv6Addresses")
	setPrivateDNSCalls = ec2api.Owned("ModifyPrivateDnsNameOptions")
)

// interfaceStep returns an update of one attribute of the primary interface.
func (c *decision) interfaceStep(in ec2.ModifyNetworkInterfaceAttributeInput, field plan.Field) engine.Step {
	in.NetworkInterfaceId = aws.String(c.current.InterfaceID)
	return c.updateStep(setInterfaceCalls, func(ctx context.Context, run *engine.Run) error {
		_, err := ec2api.Client(run).ModifyNetworkInterfaceAttribute(ctx, &in)
		return unlessLagging(run, err)
	}, field)
}

// awaitOutput keeps the pass from being ready until reads show a change that the outputs hold.
func (c *decision) awaitOutput(step engine.Step, field string) {
	c.Hold(engine.Hold{
		Key: engine.Updating(kindSetting, c.spec.Name+" "+field), ID: c.current.ID, After: []plan.Key{step.Key()},
		Message: "reads do not show the change yet", Patience: 2*c.Window + handover.Patience,
	})
}

// updatePublicIP waits with its decision while an Elastic IP hides the automatic address.
func (c *decision) updatePublicIP() {
	m, want := c.current, c.spec.PublicIP
	association, _ := c.Recorded(kind.AddressAssociation, c.spec.Name)
	dropped := !want && m.marked(markPublicIP)
	switch {
	case c.spec.PublicIPFromSubnet, c.spec.PowerState == Stopped, want && c.staysPrivate():
		return
	case m.State != Running, m.InterfaceID == "", c.spec.ElasticIP != scope.Ref{}: // A stopped machine gives up its address.
		return
	case m.PublicIPIsElastic && (association.ID == m.ID || c.hasGivenAddress()), want == (m.PublicIP != "") && !dropped:
		return
	case !want && (m.PublicIPIsElastic || m.isAdopted() && !dropped):
		c.Drift(kind.Instance, m.Name, m.ID, "has the public address %s, which the spec does not give it", m.PublicIP)
		return
	}

	step := c.interfaceStep(ec2.ModifyNetworkInterfaceAttributeInput{AssociatePublicIpAddress: &want}, lifecycle.BoolField("publicIP", want))
	step.Kind = kind.Interface // The machine's other updates do not wait for the records that name the address.
	switch {
	case want && m.isAdopted():
		step = c.marking(markPublicIP, step)
	case dropped:
		step = c.unmarking(markPublicIP, step)
	}
	if want {
		step.Awaits = append(step.Awaits, ready.InternetGateway(kind.VPCName))
		c.Hold(engine.Hold{
			Key: engine.Creating(kind.Interface, c.spec.Name), ID: m.ID, Message: "has no public address yet", Patience: 2 * c.Window,
			Overdue: awserrors.Stuck.Errorf("AWS has given %s no public address; give the machine an elasticIP", m.ID),
		})
	} else if m.PublicIP != "" {
		step.Awaits = append(step.Awaits, handover.Idle(m.PublicIP))
		step.Enables = []engine.Condition{ready.NoPublicAddresses(m.VPCID)}
		step.Interrupt("closes the connections to %s", m.PublicIP)
		handover.Of(c.Draft).Closes(step)
		handover.Of(c.Draft).GivesUp(m.PublicIP)
		c.awaitOutput(step, "publicIP")
	}
	c.Add(step)
}

// foreseeLossOfAutomaticIP is for a machine that gives up its Elastic IP. Nothing tells whether it gets an automatic address then.
func (c *decision) foreseeLossOfAutomaticIP(after plan.Key) {
	if !c.spec.PublicIP && !c.spec.PublicIPFromSubnet {
		change := lifecycle.Update(plan.Reference{Kind: kind.Interface, Name: c.spec.Name, ID: c.current.ID}, lifecycle.BoolField("publicIP", false))
		change.Interrupts, change.Caution = true, "only if it gets an automatic public address in place of the Elastic IP"
		c.Foresee(change, after)
	}
}

func (c *decision) updateSourceDestCheck() {
	m, stated := c.current, c.spec.SourceDestCheck
	want := stated == nil || *stated
	dropped := want && m.marked(markForwarding)
	if m.SourceDestCheck == nil || !dropped && (stated == nil || want == *m.SourceDestCheck) {
		return
	}
	in := ec2.ModifyNetworkInterfaceAttributeInput{SourceDestCheck: &types.AttributeBooleanValue{Value: &want}}
	step := c.interfaceStep(in, lifecycle.BoolField("sourceDestCheck", want))
	if !want {
		c.Add(c.marking(markForwarding, step))
		return
	}
	step.Interrupt("drops the traffic that it forwards")
	c.Add(c.unmarking(markForwarding, step))
}

// updateIPv6 never takes an address away, as nothing tells the launch's from those that a CNI plugin has added.
func (c *decision) updateIPv6() {
	in, m := c.spec, c.current
	if m.InterfaceID == "" {
		return
	}
	have := int32(len(m.IPv6Addresses)) //nolint:gosec // An interface has at most 50.
	want := in.IPv6AddressCount
	if in.PrimaryIPv6 { // It may be from before its subnet had a range.
		want = max(want, 1)
	}
	if want > have {
		c.raiseCount(markIPv6Count, have, want, ec2.AssignIpv6AddressesInput{Ipv6AddressCount: aws.Int32(want - have)})
	}
	c.refuseLowerCount(markIPv6Count, have, in.IPv6AddressCount, 1)

	prefixes := int32(len(m.IPv6Prefixes)) //nolint:gosec // An interface has at most 50.
	if more := in.IPv6PrefixCount - prefixes; more > 0 {
		c.raiseCount(markPrefixCount, prefixes, in.IPv6PrefixCount, ec2.AssignIpv6AddressesInput{Ipv6PrefixCount: &more})
	}
	c.refuseLowerCount(markPrefixCount, prefixes, in.IPv6PrefixCount, 0)

	switch {
	case in.PrimaryIPv6 && !m.PrimaryIPv6 && have > 0:
		step := c.interfaceStep(ec2.ModifyNetworkInterfaceAttributeInput{EnablePrimaryIpv6: aws.Bool(true)}, lifecycle.BoolField(markPrimaryIPv6, true))
		c.Add(c.marking(markPrimaryIPv6, step))
	case !in.PrimaryIPv6 && m.PrimaryIPv6 && m.marked(markPrimaryIPv6):
		c.needsReplacement(markPrimaryIPv6, "is true, but the spec has none")
	}
}

// raiseCount adds IPv6 addresses or prefixes.
func (c *decision) raiseCount(field string, have, want int32, in ec2.AssignIpv6AddressesInput) {
	in.NetworkInterfaceId = aws.String(c.current.InterfaceID)
	step := c.updateStep(assignIPv6Calls, assignIPv6(in), plan.Field{Name: field, From: number(have), To: number(want)})
	step.ID, step.Awaits = c.current.InterfaceID, append(step.Awaits, ready.Configured(c.spec.Subnet.Name))
	c.Add(c.marking(countMark(field, want), step))
	c.awaitOutput(step, field)
}

// refuseLowerCount reports an earlier spec that asked for more. A subnet may give up to unasked by itself.
func (c *decision) refuseLowerCount(field string, have, want, unasked int32) {
	for count := have; count > max(want, unasked); count-- {
		if c.current.marked(countMark(field, count)) {
			c.needsReplacement(field, "%s", always("", number(want), number(count)).contrast())
			return
		}
	}
}

// assignIPv6 has no client token, so it is not repeated while reads may lag it.
func assignIPv6(in ec2.AssignIpv6AddressesInput) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		if run.WroteRecently(*in.NetworkInterfaceId) {
			return engine.Wait("reads do not show its new IPv6 addresses yet")
		}
		_, err := ec2api.Client(run).AssignIpv6Addresses(ctx, &in, ec2api.SendOnce)
		return unlessLagging(run, err)
	}
}

// updatePrivateDNS sets the records for the resource name. Dropped, they follow the subnet again.
func (c *decision) updatePrivateDNS() {
	m, want := c.current, c.spec.PrivateDNS
	set := func(ctx context.Context, run *engine.Run, a, aaaa bool) error {
		_, err := ec2api.Client(run).ModifyPrivateDnsNameOptions(ctx, &ec2.ModifyPrivateDnsNameOptionsInput{
			InstanceId: &m.ID, EnableResourceNameDnsARecord: &a, EnableResourceNameDnsAAAARecord: &aaaa,
		})
		return unlessLagging(run, err)
	}
	if want != (PrivateDNS{}) {
		flag := strconv.FormatBool
		fields := lifecycle.Differ(nil, "privateDNS.aRecord", flag(m.PrivateDNS.ARecord), flag(want.ARecord))
		fields = lifecycle.Differ(fields, "privateDNS.aaaaRecord", flag(m.PrivateDNS.AAAARecord), flag(want.AAAARecord))
		if len(fields) > 0 && m.PrivateDNS.HostnameType != "" {
			c.Add(c.marking(markDNSRecords, c.updateStep(setPrivateDNSCalls, func(ctx context.Context, run *engine.Run) error {
				return set(ctx, run, want.ARecord, want.AAAARecord)
			}, fields...)))
		}
		return
	}
	if !m.marked(markDNSRecords) {
		return
	}
	c.Add(c.unmarking(markDNSRecords, c.updateStep(setPrivateDNSCalls, func(ctx context.Context, run *engine.Run) error {
		subnets, err := ec2api.Subnets(ctx, run, ec2api.Filter(inventory.Subnets.IDFilter, m.SubnetID))
		if err != nil {
			return err
		}
		if len(subnets) != 1 {
			return engine.Wait("reads do not show its subnet")
		}
		options := awsapi.OrZero(subnets[0].PrivateDnsNameOptionsOnLaunch)
		return set(ctx, run, aws.ToBool(options.EnableResourceNameDnsARecord), aws.ToBool(options.EnableResourceNameDnsAAAARecord))
	}, plan.Field{Name: "privateDNS", To: "as the subnet says"})))
}
