package network

import (
	"cmp"
	"slices"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/handover"
	"github.com/awsinfra/awsinfra/plan"
)

// confine returns when a way that a field of the spec opens may open. It refuses the edit if there is no such time.
func (df *differ) confine(field string, way handover.Way) handover.Confinement {
	c := handover.Of(df.Draft).Confine(way)
	if c.Obstacle != "" && !df.Refused() {
		df.invalid(field, "%s", c.Obstacle)
	}
	return c
}

// lackingEndpoint returns the subnets that reach a service neither by a default route nor by an endpoint.
func (df *differ) lackingEndpoint(desired desiredEndpoint) (subnetIDs []string) {
	for _, subnet := range df.observed.Subnets {
		table := tableOf(df.observed, subnet)
		serves := func(e ObservedEndpoint) bool {
			return e.Service == desired.service && (slices.Contains(e.RouteTableIDs, table.ID) || e.PrivateDNS || len(e.SubnetIDs) > 0 && !desired.privateDNS)
		}
		leadsOut := func(route ObservedRoute) bool {
			return route.Destination == anywhereIPv4 && idPrefix(route.Target) != "igw"
		}
		if !slices.ContainsFunc(table.Routes, leadsOut) && !slices.ContainsFunc(df.observed.Endpoints, serves) {
			subnetIDs = append(subnetIDs, subnet.ID)
		}
	}
	return subnetIDs
}

// aclEntries are both directions of a network ACL.
type aclEntries struct{ ingress, egress []ACLEntry }

// allowAllEntries are those of a VPC's default ACL.
func (df *differ) allowAllEntries() aclEntries {
	entries := []ACLEntry{{Number: 1, Protocol: "all", CIDR: anywhereIPv4}}
	if df.ipv6.IsValid() {
		entries = append(entries, ACLEntry{Number: 2, Protocol: "all", CIDR: anywhereIPv6})
	}
	return aclEntries{entries, entries}
}

// entriesOf returns those of the spec's ACL with a name, or with none those of the default one.
func (df *differ) entriesOf(name string) aclEntries {
	if i := slices.IndexFunc(df.spec.NetworkACLs, func(acl ACL) bool { return acl.Name == name }); i >= 0 {
		return aclEntries{df.spec.NetworkACLs[i].Ingress, df.spec.NetworkACLs[i].Egress}
	}
	return df.allowAllEntries()
}

// confineEntries keeps an ACL from allowing more until the servers in its subnets have left their wider security groups.
func (df *differ) confineEntries(openings []plan.Key, have ObservedACL, want ACL) {
	var staying []string
	for _, s := range df.where((*desiredSubnet).owned) {
		if have.Associations[s.ref.ID] != "" && s.networkACL == want.Name {
			staying = append(staying, s.ref.ID)
		}
	}
	c := df.confine("networkACLs", df.wayThroughACL(staying, aclEntries{have.Ingress, have.Egress}, aclEntries{want.Ingress, want.Egress}))
	for _, key := range openings {
		if df.Prefer(key, c.Until...); !c.Late {
			df.Enable(key, fitsEmptySubnets(want.Name))
		}
	}
}

// confineAssociation does the same for a subnet that gets another ACL.
func (df *differ) confineAssociation(step *engine.Step, s *desiredSubnet, current ObservedACL) {
	from, to := aclEntries{current.Ingress, current.Egress}, df.entriesOf(s.networkACL)
	way := df.wayThroughACL([]string{s.ref.ID}, from, to)
	way.Closes = df.wayThroughACL(nil, to, from).Opens
	c := df.confine("networkACLs", way)
	if step.Prefers = append(step.Prefers, c.Until...); c.Late {
		step.Enables = engine.AllUnused(current.ID)
	}
}

// wayThroughACL describes the change of some subnets' entries.
func (df *differ) wayThroughACL(subnetIDs []string, from, to aclEntries) handover.Way {
	opens := func(r handover.Rule) bool {
		return slices.ContainsFunc(df.peersOf(r), func(peers string) bool { return to.passesMore(r, peers, from) })
	}
	return handover.Way{SubnetIDs: subnetIDs, Opens: opens, Inbound: true}
}

// peersOf returns the ranges that a rule's traffic may be with. The members of a group or a prefix list may be anywhere.
func (df *differ) peersOf(r handover.Rule) []string {
	peers := []string{anywhereIPv4, anywhereIPv6}
	if r.Range.IsValid() {
		peers = []string{r.Range.String()}
	}
	return slices.DeleteFunc(peers, func(cidr string) bool { return isIPv6(cidr) && !df.ipv6.IsValid() })
}

// replyPort is among the ephemeral ports of Linux, Windows, load balancers and NAT gateways.
const replyPort = 55000

// passesMore reports whether the entries pass some of a rule's traffic with a range, or of the replies to it, that others deny.
func (a aclEntries) passesMore(r handover.Rule, peers string, others aclEntries) bool {
	if r.Egress {
		a, others = aclEntries{a.egress, a.ingress}, aclEntries{others.egress, others.ingress}
	}
	request := ACLEntry{Protocol: cmp.Or(r.Protocol, "all"), CIDR: peers}
	reply := ACLEntry{Protocol: cmp.Or(r.Protocol, "tcp"), CIDR: peers}
	if request.hasPorts() {
		request.FromPort, request.ToPort = &r.FromPort, &r.ToPort
	}
	if reply.hasPorts() {
		reply.Port = replyPort
	}
	return allowsMoreOf(request, a.ingress, others.ingress) || allowsMoreOf(reply, a.egress, others.egress)
}
