package securitygroup_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/clone"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	sg "github.com/awsinfra/awsinfra/securitygroup"
)

func grantsOf(t require.TestingT, ruleID string, rules ...sg.Rule) []sg.ObservedGrant {
	var observed []sg.ObservedGrant
	for _, g := range normalize(t, rules...) {
		observed = append(observed, sg.ObservedGrant{Grant: g, OwnedID: ruleID})
	}
	return observed
}

// existing is one of the owner's groups, with the default egress.
func existing(t require.TestingT, name string, ingress ...sg.Rule) sg.ObservedGroup {
	return sg.ObservedGroup{
		ID: "sg-" + name, Name: name, VPCID: "vpc-1", Description: "first", Tags: tags.Identify(demo()).For(name),
		Ingress: grantsOf(t, "", ingress...), Egress: grantsOf(t, "", sg.Rule{Protocol: "all", CIDRs: []string{"0.0.0.0/0"}}),
	}
}

func vpcRef(cidrs ...string) plan.Reference {
	return plan.Reference{Kind: "vpc", Name: "main", ID: "vpc-1", CIDRs: append([]string{"10.0.0.0/16"}, cidrs...)}
}

func observedOf(groups ...sg.ObservedGroup) sg.Observed {
	return sg.Observed{Basis: plan.Basis{Owner: demo(), Now: time.Unix(1000, 0), References: []plan.Reference{vpcRef()}}, Groups: groups}
}

func withRefs(observed sg.Observed, refs ...plan.Reference) sg.Observed {
	observed.References = refs
	return observed
}

// outline gives a line for each change, with its rules and what it follows, and for each note.
func outline(p plan.Plan) []string {
	var lines []string
	for _, c := range p.Changes {
		line := string(c.Action) + " " + c.Name
		for _, field := range c.Fields {
			if c.Kind != "security-group" {
				line += ", " + field.Name + " " + strings.Trim(field.From+">"+field.To, ">")
			}
			if field.Unknown {
				line += "?"
			}
		}
		for _, key := range c.After {
			line += "; after " + string(key.Action) + " " + key.Name
		}
		lines = append(lines, line)
	}
	for _, note := range p.Waits {
		lines = append(lines, "wait "+note.Kind+" "+note.Name)
	}
	for _, note := range slices.Concat(p.Drift, p.Warnings) {
		lines = append(lines, note.Name+": "+note.Message)
	}
	return lines
}

func TestDiff(t *testing.T) {
	const a, b = "10.1.0.0/16", "10.2.0.0/16"
	fromNAT := sg.Rule{Protocol: sg.TCP, Port: 6443, NATAddresses: true}
	nat := func(incomplete bool, cidrs ...string) plan.Reference {
		return plan.Reference{Kind: "nat-addresses", Name: "main", ID: "main", CIDRs: cidrs, Incomplete: incomplete}
	}
	associating := vpcRef()
	associating.Incomplete = true
	unseen := observedOf(existing(t, "web", from(tcp(80), "sg-lb")))
	unseen.Status.Resources = []scope.Resource{{Kind: "security-group", Name: "lb", ID: "sg-lb", PendingSince: 990}}
	mixed := existing(t, "web", described(tcp(22, a), "theirs"), tcp(23, a))
	mixed.Ingress = append(mixed.Ingress, grantsOf(t, "sgr-1", tcp(24, a))...)
	foreign := mixed
	foreign.Name = ""
	dualStack := existing(t, "web")
	dualStack.Egress = grantsOf(t, "", sg.Rule{Protocol: "all", CIDRs: []string{"0.0.0.0/0", "::/0"}, Description: "by hand"})

	for name, c := range map[string]struct {
		spec     sg.Spec
		observed sg.Observed
		want     []string
	}{
		"an empty account is planned in full": {
			specOf(group("web", tcp(80, a), from(tcp(80), "web", "db")), group("db")), withRefs(observedOf()),
			[]string{
				"create web?; after create main", "create db?; after create main",
				"create web ingress, tcp 80 10.1.0.0/16, tcp 80 db?, tcp 80 web?; after create web; after create db", "wait vpc main",
			},
		},
		"a match changes nothing": {
			specOf(group("web", ranged("6", 80, 80, "10.1.2.3/16"))), observedOf(existing(t, "web", tcp(80, a))),
			[]string{"web ingress: 10.1.2.3/16 stands for all of 10.1.0.0/16, as AWS clears its host bits; for one address, write 10.1.2.3/32"},
		},
		"a revoke follows the authorize": {
			specOf(group("web", tcp(80, b))), observedOf(existing(t, "web", tcp(80, a))),
			[]string{"create web ingress, tcp 80 10.2.0.0/16", "delete web ingress, tcp 80 10.1.0.0/16; after create web ingress"},
		},
		"a new peer does not hold up other grants": {
			specOf(group("web", tcp(80, a), from(tcp(80), "lb")), group("lb")), observedOf(existing(t, "web")),
			[]string{"create lb", "create web ingress, tcp 80 10.1.0.0/16", "create web ingress, tcp 80 lb?; after create lb"},
		},
		"a peer by name and by ID is one grant": {
			specOf(group("web", from(tcp(80), "web", "sg-web"))), observedOf(existing(t, "web")), []string{"create web ingress, tcp 80 sg-web"},
		},
		"a peer that reads do not show keeps its rule": {
			specOf(group("web", from(tcp(80), "lb")), group("lb")), unseen,
			[]string{"create web ingress (later), tcp 80 lb?; after create lb", "wait security-group lb"},
		},
		"unknown NAT addresses hold only what they might replace": {
			specOf(group("web", fromNAT)),
			withRefs(observedOf(existing(t, "web", tcp(6443, "0.0.0.0/0", "2.2.2.2"), tcp(22, a))), vpcRef(), nat(true, "1.1.1.1/32")),
			[]string{
				"create web ingress, tcp 6443 1.1.1.1/32", "delete web ingress, tcp 22 10.1.0.0/16; after create web ingress",
				"create web ingress (later), tcp 6443 the NAT addresses?; after create main",
				"delete web ingress (later), tcp 6443 0.0.0.0/0; after create web ingress (later)", "wait nat-addresses main",
			},
		},
		"no NAT at all allows nothing": {
			specOf(group("web", fromNAT)), withRefs(observedOf(existing(t, "web", tcp(6443, "2.2.2.2"))), vpcRef(), nat(false)),
			[]string{
				"delete web ingress, tcp 6443 2.2.2.2/32",
				"web ingress: natAddresses has no effect on tcp 6443, as no subnet routes to a NAT gateway with a public address",
			},
		},
		"an awaited peer causes no drift note": {
			specOf(shared(group("web", fromNAT))), observedOf(existing(t, "web", tcp(6443, "2.2.2.2"))),
			[]string{"create web ingress (later), tcp 6443 the NAT addresses?; after create main", "wait nat-addresses main"},
		},
		"the IPv4 range does not wait for the IPv6 one": {
			specOf(group("web", sg.Rule{Protocol: sg.UDP, Port: 53, VPCRanges: true})), withRefs(observedOf(), associating),
			[]string{
				"create web", "create web ingress, udp 53 10.0.0.0/16; after create web",
				"create web ingress (later), udp 53 the VPC's ranges?; after create of the VPC", "wait vpc-cidr of the VPC",
			},
		},
		"an ICMPv6 type takes only the VPC's IPv6 range": {
			specOf(group("web", sg.Rule{Protocol: sg.ICMPv6, FromPort: new(int32), VPCRanges: true})),
			withRefs(observedOf(dualStack), vpcRef("2001:db8::/56")), []string{"create web ingress, icmpv6 type 0 2001:db8::/56"},
		},
		"default egress stays though the VPC shows no IPv6": {specOf(group("web")), observedOf(dualStack), nil},
		"a new group loses its default egress": {
			specOf(sg.Group{Name: "web", EgressMode: sg.EgressListed, Shared: true}), withRefs(observedOf(), vpcRef("2001:db8::/56")),
			[]string{"create web", "delete web egress, all traffic 0.0.0.0/0, all traffic ::/0; after create web"},
		},
		"a shared group keeps the rules of others": {
			specOf(shared(group("web", described(tcp(22, a), "ours")))), observedOf(mixed),
			[]string{"delete web ingress, tcp 24 10.1.0.0/16", "web ingress: has someone else's rule: tcp 23 10.1.0.0/16"},
		},
		"our rules leave a group that is no longer listed": {
			specOf(group("db")), observedOf(existing(t, "db"), foreign), []string{"delete sg-web ingress, tcp 24 10.1.0.0/16"},
		},
		"an unlisted group is drift": {
			specOf(group("web")), observedOf(existing(t, "web"), existing(t, "old")), []string{"old: is not in the spec; prune deletes it"},
		},
		"a pruned group goes after the rules that name it": {
			sg.Spec{Groups: []sg.Group{group("web")}, Prune: true},
			observedOf(existing(t, "web", from(tcp(80), "sg-old")), existing(t, "old", from(tcp(80), "sg-old", "sg-web"))),
			[]string{"delete web ingress, tcp 80 sg-old", "delete old; after delete web ingress"},
		},
		"a default group that reads do not show is awaited": {sg.Spec{EmptyDefaultGroup: true}, observedOf(), []string{"wait security-group (default)"}},
		"the default group of a VPC to come is planned": {
			sg.Spec{EmptyDefaultGroup: true}, withRefs(observedOf()), []string{"delete (default), rules all; after create main", "wait vpc main"},
		},
		"ignored ports are warned of": {
			specOf(group("web", ranged("-1", 443, 443, a), ranged("sctp", 0, 80, a), ranged("4", -1, 65535, a), ranged("icmp", -1, -1, "::/0"))),
			observedOf(existing(t, "web", ranged("-1", 0, 0, a), ranged("sctp", 0, 0, a), ranged("4", 0, 0, a), ranged("icmp", -1, -1, "::/0"))),
			[]string{
				"web ingress: a rule for all protocols opens every port; the ports given are ignored",
				"web ingress: a rule for protocol 132 allows all of it; the ports given are ignored",
				"web ingress: icmp with an IPv6 range allows no ICMPv6; use icmpv6",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec, observed := c.spec.DeepCopy(), clone.Of(&c.observed)
			p, err := sg.Diff(c.spec, c.observed)
			require.NoError(t, err)
			assert.Equal(t, c.want, outline(p))
			assert.Equal(t, *spec, c.spec)
			assert.Empty(t, cmp.Diff(*observed, c.observed, cmpopts.EquateComparable(netip.Prefix{})))
		})
	}
}

func TestAnotherDescriptionIsAnErrorThatSaysWhatToDo(t *testing.T) {
	_, err := sg.Diff(specOf(sg.Group{Name: "web", Description: "second"}), observedOf(existing(t, "web")))
	assert.ErrorContains(t, err, `groups[0].description: sg-web has "first", which AWS cannot change; take the edit back, or give the group another name`)
}

func TestDiffRefusesWhatCannotBeMet(t *testing.T) {
	web, byDefault := existing(t, "web"), sg.ObservedGroup{ID: "sg-0", AWSName: "default", VPCID: "vpc-1"}
	for field, c := range map[string]struct {
		spec sg.Spec
		kind awserrors.Kind
	}{
		"vpc.id":                              {sg.Spec{VPC: scope.Ref{ID: "vpc-2"}, Groups: []sg.Group{group("web")}}, awserrors.Invalid},
		"groups[0].id":                        {specOf(sg.Group{ID: "sg-web"}), awserrors.Invalid},
		"groups[1].id":                        {specOf(group("new"), sg.Group{ID: "sg-unknown"}), awserrors.Conflict},
		"emptyDefaultGroup":                   {sg.Spec{EmptyDefaultGroup: true, Groups: []sg.Group{{ID: "sg-0"}}}, awserrors.Invalid},
		"groups[0].ingress[0].groups[0].name": {sg.Spec{Prune: true, Groups: []sg.Group{group("db", from(tcp(1), "web"))}}, awserrors.Invalid},
	} {
		t.Run(field, func(t *testing.T) {
			p, err := sg.Diff(c.spec, observedOf(web, byDefault))
			require.ErrorIs(t, err, c.kind)
			assert.Equal(t, []string{field}, fieldsOf(err))
			assert.Empty(t, p.Changes)
		})
	}
}

func TestGroupOutsideTheOwnersVPCFailsAlone(t *testing.T) {
	stray := existing(t, "web")
	stray.VPCID = "vpc-2"
	p, err := sg.Diff(specOf(group("web", tcp(80, "::/0")), group("db")), observedOf(stray))
	require.ErrorIs(t, err, awserrors.Conflict)
	assert.Equal(t, []string{"create db"}, outline(p))
}
