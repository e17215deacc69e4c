package network

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// ACLEntry allows or denies some traffic. Of those that match, the one with the lowest number decides.
type ACLEntry struct {
	// Number is from 1 to 32766, and identifies the entry in its direction.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32766
	Number int32 `json:"number"`
	// Deny refuses the traffic, which is otherwise allowed.
	Deny bool `json:"deny,omitempty"`
	// Protocol is "tcp", "udp", "icmp", "icmpv6", "all", or a number.
	// +kubebuilder:validation:MaxLength=16
	Protocol string `json:"protocol"`
	// CIDR is the range, of either family, at the other end.
	// +kubebuilder:validation:MaxLength=64
	CIDR string `json:"cidr"`
	// Port, or both FromPort and ToPort, is required for TCP and UDP. For ICMP,
	// FromPort is the type and ToPort the code, and unset means all.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// +kubebuilder:validation:Minimum=-1
	// +kubebuilder:validation:Maximum=65535
	FromPort *int32 `json:"fromPort,omitempty"`
	// +kubebuilder:validation:Minimum=-1
	// +kubebuilder:validation:Maximum=65535
	ToPort *int32 `json:"toPort,omitempty"`
}

const (
	maxEntryNumber = 32766
	// usualEntryQuota leaves out the closing deny. Both limits are for one direction and one address family.
	usualEntryQuota, maxEntryQuota = 19, 40
)

var (
	createEntryCalls  = ec2api.Owned("CreateNetworkAclEntry")
	replaceEntryCalls = ec2api.Owned("ReplaceNetworkAclEntry")
	deleteEntryCalls  = ec2api.Owned("DeleteNetworkAclEntry")

	protocolNumbers = map[string]int{"all": -1, "icmp": 1, "tcp": 6, "udp": 17, "icmpv6": 58}
)

// protocol returns the entry's number for it, which is -1 for all.
func (e ACLEntry) protocol() (number int, valid bool) {
	if number, named := protocolNumbers[strings.ToLower(e.Protocol)]; named {
		return number, true
	}
	number, err := strconv.Atoi(e.Protocol)
	return number, err == nil && number >= -1 && number <= 255
}

func (e ACLEntry) hasPorts() bool { n, _ := e.protocol(); return n == 6 || n == 17 }
func (e ACLEntry) isICMP() bool   { n, _ := e.protocol(); return n == 1 || n == 58 }

// ports returns the range or, for ICMP, the type and the code.
func (e ACLEntry) ports() (from, to int32) {
	if e.Port != 0 {
		return e.Port, e.Port
	}
	all := aws.Int32(-1)
	return *cmp.Or(e.FromPort, all), *cmp.Or(e.ToPort, all)
}

// canonical returns the shortest spelling of an entry.
func (e ACLEntry) canonical() ACLEntry {
	number, _ := e.protocol()
	c := ACLEntry{Number: e.Number, Deny: e.Deny, Protocol: strconv.Itoa(number), CIDR: destinationOf(e.CIDR)}
	for name, named := range protocolNumbers {
		if named == number {
			c.Protocol = name
		}
	}
	switch from, to := e.ports(); {
	case e.hasPorts() && from == to && from > 0:
		c.Port = from
	case e.hasPorts(), e.isICMP() && from != -1:
		c.FromPort, c.ToPort = &from, &to
	}
	return c
}

// text is the same for all spellings of an entry, as in "allow tcp 443 10.0.0.0/8".
func (e ACLEntry) text() string {
	c := e.canonical()
	words := []string{string(c.action()), c.Protocol}
	if c.Port != 0 {
		words = append(words, fmt.Sprint(c.Port))
	} else if c.FromPort != nil {
		words = append(words, fmt.Sprintf("%d-%d", *c.FromPort, *c.ToPort))
	}
	return strings.Join(append(words, c.CIDR), " ")
}

func (e ACLEntry) action() types.RuleAction {
	if e.Deny {
		return types.RuleActionDeny
	}
	return types.RuleActionAllow
}

// largestFamily counts the entries of the address family that has most.
func largestFamily(entries []ACLEntry) int {
	ipv4 := len(slices.DeleteFunc(slices.Clone(entries), func(e ACLEntry) bool { return isIPv6(e.CIDR) }))
	return max(ipv4, len(entries)-ipv4)
}

func validateEntries(list check.Path, entries []ACLEntry) {
	if n := largestFamily(entries); n > maxEntryQuota {
		list.Errorf("has %d entries of one address family; the most is %d", n, maxEntryQuota)
	}
	for i, e := range entries {
		p := list.Index(i)
		if e.Number < 1 || e.Number > maxEntryNumber {
			p.Field("number").Errorf("%d is not from 1 to %d", e.Number, maxEntryNumber)
		} else if numbered(entries[:i], e.Number) != nil {
			p.Field("number").Errorf("%d is used twice", e.Number)
		}
		if !prefixOf(e.CIDR).IsValid() {
			p.Field("cidr").Errorf("%q is not a range such as 10.0.0.0/16", e.CIDR)
		}
		protocol, known := e.protocol()
		switch from, to := e.ports(); {
		case !known:
			p.Field("protocol").Errorf("%q is not tcp, udp, icmp, icmpv6, all or a number up to 255", e.Protocol)
		case e.Port != 0 && (e.FromPort != nil || e.ToPort != nil || e.isICMP()):
			p.Field("port").Errorf("cannot go with fromPort, toPort or ICMP")
		case e.hasPorts() && (from < 0 || from > to || to > math.MaxUint16):
			p.Errorf("needs a port, or a fromPort and a toPort, in order and from 0 to 65535")
		case e.isICMP() && (min(from, to) < -1 || max(from, to) > math.MaxUint8 || from == -1 && to != -1):
			p.Errorf("needs an ICMP type as fromPort, and a code as toPort, each up to 255 or -1 for all")
		case protocol == protocolNumbers["icmpv6"] && from != -1 && prefixOf(e.CIDR).Addr().Is4():
			p.Field("cidr").Errorf("%s is an IPv4 range, with which AWS would ignore the ICMPv6 type; use an IPv6 range, or the protocol icmp", e.CIDR)
		case !e.hasPorts() && !e.isICMP() && to > 0 && (from > 0 || to < math.MaxUint16):
			p.Field("protocol").Errorf("%q has no ports, so the entry would apply to all", e.Protocol)
		}
	}
}

func numbered(entries []ACLEntry, number int32) *ACLEntry {
	if i := slices.IndexFunc(entries, func(e ACLEntry) bool { return e.Number == number }); i >= 0 {
		return &entries[i]
	}
	return nil
}

func byNumber(entries []ACLEntry) []ACLEntry {
	entries = append([]ACLEntry(nil), entries...)
	slices.SortStableFunc(entries, func(a, b ACLEntry) int { return cmp.Compare(a.Number, b.Number) })
	return entries
}

func entriesFrom(all []types.NetworkAclEntry, egress bool) (entries []ACLEntry) {
	for _, raw := range all {
		e := ACLEntry{
			Number: aws.ToInt32(raw.RuleNumber), Deny: raw.RuleAction == types.RuleActionDeny,
			Protocol: aws.ToString(raw.Protocol), CIDR: firstSet(raw.CidrBlock, raw.Ipv6CidrBlock),
		}
		e.FromPort, e.ToPort = awsapi.OrZero(raw.PortRange).From, awsapi.OrZero(raw.PortRange).To
		if e.isICMP() {
			e.FromPort, e.ToPort = awsapi.OrZero(raw.IcmpTypeCode).Type, awsapi.OrZero(raw.IcmpTypeCode).Code
		}
		if aws.ToBool(raw.Egress) == egress && e.Number <= maxEntryNumber {
			entries = append(entries, e.canonical())
		}
	}
	return byNumber(entries)
}

// hasEntries holds once the ACL with this logical name has those of the spec.
type hasEntries string

func (c hasEntries) Subject() string { return string(c) }

// fitsEmptySubnets is the same, but for the entries that open once servers have been replaced. Their successors may be for those subnets.
type fitsEmptySubnets string

func (c fitsEmptySubnets) Subject() string { return string(c) }

// entryList is one direction of an ACL.
type entryList struct {
	acl           plan.Reference
	egress, inUse bool
}

// vacated holds once the subnets that are to leave the ACL with this ID have left it.
type vacated string

func (c vacated) Subject() string { return string(c) }

// narrowed holds once the ACLs have made the writes that open nothing and can come first. A connection
// passes several lists. If one denied it until now and another is to, the second closes before the first opens.
type narrowed struct{}

func (narrowed) Subject() string { return "network ACLs" }

// ensureEntries returns the steps that open something, or that follow one which does.
func (df *differ) ensureEntries(list entryList, want, have []ACLEntry) (openings []plan.Key) {
	if !list.inUse && len(have) == 0 { // A new ACL guards nothing yet, so the order does not matter.
		for _, w := range writesBetween(have, want) {
			df.Add(list.step(w))
		}
		return nil
	}
	writes, seamless := orderWrites(have, want)
	var previous []plan.Key
	for _, w := range writes {
		step := list.step(w)
		step.After, previous = previous, []plan.Key{step.Key()}
		step.Awaits = []engine.Condition{vacated(list.acl.ID)}
		if w.opens || len(openings) > 0 {
			step.Awaits = append(step.Awaits, narrowed{})
			handover.Opens(&step)
			openings, step.Enables = append(openings, step.Key()), []engine.Condition{hasEntries(list.acl.Name)}
		} else if !df.Enables(vacated(list.acl.ID)) { // Its subnets may be waiting for another ACL to open.
			step.Enables = append(step.Enables, narrowed{}, handover.Guarded{})
		}
		switch {
		case !list.inUse || !w.closes:
		case !seamless:
			step.Interrupt("denies traffic until the list is rewritten, as the ACL has no room for both; a new name for it avoids that")
		case allowsMore(have, want):
			step.Interrupt("denies traffic that is allowed now")
		}
		df.Add(step)
	}
	return openings
}

func (l entryList) step(w entryWrite) engine.Step {
	old, want, action := w.old, w.want, plan.Update
	switch {
	case old == nil:
		action = plan.Create
	case want == nil:
		action = plan.Delete
	}
	e, field := cmp.Or(want, old), plan.Field{Name: "entry"}
	if old != nil {
		field.From = old.text()
	}
	if want != nil {
		field.To = want.text()
	}
	direction := map[bool]string{false: "ingress", true: "egress"}[l.egress]
	return engine.Step{
		Change: plan.Change{Action: action, Kind: kind.ACLEntry, Name: fmt.Sprint(l.acl.Name, " ", direction, " ", e.Number), ID: l.acl.ID, Fields: []plan.Field{field}},
		Calls:  map[plan.Action][]awsapi.Call{plan.Create: createEntryCalls, plan.Update: replaceEntryCalls, plan.Delete: deleteEntryCalls}[action],
		Needs:  []plan.Reference{l.acl}, Enables: []engine.Condition{hasEntries(l.acl.Name), fitsEmptySubnets(l.acl.Name)},
		Do: func(ctx context.Context, run *engine.Run) (err error) {
			switch client, in := ec2api.Client(run), e.input(run.ID(l.acl), l.egress); action {
			case plan.Create:
				_, err = client.CreateNetworkAclEntry(ctx, in)
			case plan.Update:
				_, err = client.ReplaceNetworkAclEntry(ctx, (*ec2.ReplaceNetworkAclEntryInput)(in))
			default:
				_, err = client.DeleteNetworkAclEntry(ctx, &ec2.DeleteNetworkAclEntryInput{NetworkAclId: in.NetworkAclId, Egress: in.Egress, RuleNumber: in.RuleNumber})
			}
			return run.WaitOut(err, "NetworkAclEntryAlreadyExists")
		},
	}
}

func (e ACLEntry) input(aclID string, egress bool) *ec2.CreateNetworkAclEntryInput {
	number, _ := e.protocol()
	in := &ec2.CreateNetworkAclEntryInput{
		NetworkAclId: &aclID, Egress: &egress, RuleNumber: &e.Number, RuleAction: e.action(), Protocol: aws.String(strconv.Itoa(number)),
	}
	if cidr := destinationOf(e.CIDR); isIPv6(cidr) {
		in.Ipv6CidrBlock = &cidr
	} else {
		in.CidrBlock = &cidr
	}
	if from, to := e.ports(); e.hasPorts() {
		in.PortRange = &types.PortRange{From: &from, To: &to}
	} else if e.isICMP() {
		in.IcmpTypeCode = &types.IcmpTypeCode{Type: &from, Code: &to}
	}
	return in
}
