package awstest

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// closingDeny is the number of the entry that ends each list of an ACL.
const closingDeny = 32767

type networkACL struct {
	header
	entries []aclEntry
}

type aclEntry struct {
	egress   bool
	number   int32
	action   types.RuleAction
	protocol int
	cidr     netip.Prefix
	// from and to are ports, or an ICMP type and code.
	from, to int32
}

func (e aclEntry) hasPorts() bool { return e.protocol == 6 || e.protocol == 17 }
func (e aclEntry) isICMP() bool   { return e.protocol == 1 || e.protocol == 58 }

func (n *networkACL) report(_ *account, config, _ facts) {
	for _, e := range n.entries {
		key := fmt.Sprint(map[bool]string{false: "ingress ", true: "egress "}[e.egress], e.number)
		config[key] = fmt.Sprintf("%s %d %d-%d %s", e.action, e.protocol, e.from, e.to, e.cidr)
	}
}

func defaultACL(vpcID string) string { return stockID("acl", vpcID) }

func allowAll(egress bool, number int32, cidr string) aclEntry {
	return aclEntry{egress: egress, number: number, action: types.RuleActionAllow, protocol: -1, cidr: netip.MustParsePrefix(cidr)}
}

func (a *account) addDefaultACL(v *vpc) {
	entries := []aclEntry{allowAll(false, 100, anywhereIPv4), allowAll(true, 100, anywhereIPv4)}
	a.networkACLs.addAs(defaultACL(v.id), defaultACL(v.id), &networkACL{header{vpc: v.id, owner: v.owner, stock: true}, entries})
}

// openDefaultACLToIPv6 adds an entry in each direction that nobody has changed, as AWS does when a VPC gets IPv6.
func (a *account) openDefaultACLToIPv6(vpcID string) {
	n := a.networkACLs.Edit(defaultACL(vpcID))
	for _, egress := range []bool{false, true} {
		entries := keep(n.entries, func(e aclEntry) bool { return e.egress == egress })
		if slices.Equal(entries, []aclEntry{allowAll(egress, 100, anywhereIPv4)}) {
			n.entries = plus(n.entries, allowAll(egress, 101, anywhereIPv6))
		}
	}
}

func (s *subnet) aclID() string { return cmp.Or(s.acl, defaultACL(s.vpc)) }
func (s *subnet) aclAssociationID() string {
	return cmp.Or(s.aclAssociation, stockID("aclassoc", s.id))
}

func (a *account) createNetworkACL(in *ec2.CreateNetworkAclInput) (*ec2.CreateNetworkAclOutput, error) {
	n, err := a.networkACLs.once(in.ClientToken, in, func() (*networkACL, error) {
		tags, err := creationTags(in.TagSpecifications, types.ResourceTypeNetworkAcl)
		if err != nil {
			return nil, err
		}
		v, err := a.vpcs.own(val(in.VpcId))
		if err != nil {
			return nil, err
		}
		return a.networkACLs.add(&networkACL{header: header{vpc: v.id, tags: tags}}), nil
	})
	if err != nil {
		return nil, err
	}
	return &ec2.CreateNetworkAclOutput{NetworkAcl: ptr(a.aclReply(n)), ClientToken: optional(val(in.ClientToken))}, nil
}

func (a *account) deleteNetworkACL(in *ec2.DeleteNetworkAclInput) (*ec2.DeleteNetworkAclOutput, error) {
	n, err := a.networkACLs.own(val(in.NetworkAclId))
	switch {
	case err != nil:
		return nil, err
	case n.stock:
		return nil, invalidValue("cannot delete default network ACL %s", n.id)
	case a.subnets.inVPC(n.vpc).First(func(s *subnet) bool { return s.acl == n.id }) != nil:
		return nil, hasDependents("networkAcl", n.id)
	}
	a.networkACLs.Delete(n.id)
	return &ec2.DeleteNetworkAclOutput{}, nil
}

func parseACLEntry(in *ec2.CreateNetworkAclEntryInput) (e aclEntry, err error) {
	e = aclEntry{egress: val(in.Egress), number: val(in.RuleNumber), action: in.RuleAction}
	if countTrue(in.CidrBlock != nil, in.Ipv6CidrBlock != nil) != 1 {
		return e, invalidCombination("Exactly one of cidrBlock and ipv6CidrBlock must be specified")
	}
	if e.cidr, err = parseCIDR(*cmp.Or(in.CidrBlock, in.Ipv6CidrBlock), in.Ipv6CidrBlock != nil); err != nil {
		return e, err
	}
	e.protocol, err = strconv.Atoi(val(in.Protocol))
	switch {
	case err != nil || e.protocol < -1 || e.protocol > 255:
		return e, invalidValue("Invalid value '%s' for IP protocol. Unknown protocol.", val(in.Protocol))
	case e.number < 1 || e.number >= closingDeny:
		return e, invalidValue("Invalid value '%d' for ruleNumber. It must be from 1 to 32766.", e.number)
	case !slices.Contains(e.action.Values(), e.action):
		return e, invalidValue("Invalid value '%s' for ruleAction", e.action)
	case e.hasPorts():
		if e.from, e.to = valOr(val(in.PortRange).From, -1), valOr(val(in.PortRange).To, -1); e.from < 0 || e.from > e.to || e.to > 65535 {
			return e, invalidValue("TCP/UDP (from) and (to) ports must be in order, and from 0 to 65535")
		}
	case e.protocol == 58 && in.CidrBlock != nil: // With an IPv4 range, AWS ignores the type and the code.
		e.from, e.to = -1, -1
	case e.isICMP() && in.IcmpTypeCode != nil:
		e.from, e.to = val(in.IcmpTypeCode.Type), val(in.IcmpTypeCode.Code)
	case e.isICMP():
		return e, missingParameter("icmpTypeCode")
	}
	return e, nil
}

// locateEntry returns an ACL, ready for change, and the index of one of its entries or -1.
func (a *account) locateEntry(id *string, egress *bool, number *int32) (*networkACL, int, error) {
	n, err := a.networkACLs.change(val(id))
	if err != nil {
		return nil, 0, err
	}
	return n, slices.IndexFunc(n.entries, func(e aclEntry) bool { return e.egress == val(egress) && e.number == val(number) }), nil
}

func unknownEntry(number *int32) error {
	return refuse("InvalidNetworkAclEntry.NotFound", "The network acl entry identified by %d does not exist.", val(number))
}

func (a *account) createNetworkACLEntry(in *ec2.CreateNetworkAclEntryInput) (*ec2.CreateNetworkAclEntryOutput, error) {
	e, invalid := parseACLEntry(in)
	n, i, err := a.locateEntry(in.NetworkAclId, in.Egress, in.RuleNumber)
	if err = cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	if i >= 0 {
		return nil, refuse("NetworkAclEntryAlreadyExists", "The network acl entry identified by %d already exists.", e.number)
	}
	n.entries = plus(n.entries, e)
	const quota = 20 // The closing deny counts too.
	if len(keep(n.entries, func(o aclEntry) bool { return o.egress == e.egress && o.cidr.Addr().Is4() == e.cidr.Addr().Is4() })) >= quota {
		return nil, refuse("NetworkAclEntryLimitExceeded", "The maximum number of network acl entries has been reached.")
	}
	return &ec2.CreateNetworkAclEntryOutput{}, nil
}

func (a *account) replaceNetworkACLEntry(in *ec2.ReplaceNetworkAclEntryInput) (*ec2.ReplaceNetworkAclEntryOutput, error) {
	e, invalid := parseACLEntry((*ec2.CreateNetworkAclEntryInput)(in))
	n, i, err := a.locateEntry(in.NetworkAclId, in.Egress, in.RuleNumber)
	if err = cmp.Or(invalid, err); err != nil || i < 0 {
		return nil, cmp.Or(err, unknownEntry(in.RuleNumber))
	}
	n.entries = replaced(n.entries, i, e)
	return &ec2.ReplaceNetworkAclEntryOutput{}, nil
}

func (a *account) deleteNetworkACLEntry(in *ec2.DeleteNetworkAclEntryInput) (*ec2.DeleteNetworkAclEntryOutput, error) {
	n, i, err := a.locateEntry(in.NetworkAclId, in.Egress, in.RuleNumber)
	if err != nil || i < 0 {
		return nil, cmp.Or(err, unknownEntry(in.RuleNumber))
	}
	n.entries = removed(n.entries, i)
	return &ec2.DeleteNetworkAclEntryOutput{}, nil
}

func (a *account) subnetWithACLAssociation(id string) *subnet {
	return a.subnets.first(func(s *subnet) bool { return s.aclAssociationID() == id })
}

func (a *account) replaceNetworkACLAssociation(in *ec2.ReplaceNetworkAclAssociationInput) (*ec2.ReplaceNetworkAclAssociationOutput, error) {
	n, err := a.networkACLs.own(val(in.NetworkAclId))
	s := a.subnetWithACLAssociation(val(in.AssociationId))
	switch {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, refuse("InvalidAssociationID.NotFound", "The association ID '%s' does not exist", val(in.AssociationId))
	case s.vpc != n.vpc:
		return nil, differentNetworks(s.id, n.id)
	}
	s = a.subnets.Edit(s.id)
	s.acl, s.aclAssociation = n.id, a.newID("aclassoc")
	if n.stock {
		s.acl = ""
	}
	return &ec2.ReplaceNetworkAclAssociationOutput{NewAssociationId: ptr(s.aclAssociation)}, nil
}

func (a *account) describeNetworkACLs(in *ec2.DescribeNetworkAclsInput) (*ec2.DescribeNetworkAclsOutput, error) {
	page, next, err := a.networkACLs.describe(query{in.NetworkAclIds, in.Filters, in.MaxResults, in.NextToken}, filters[*networkACL]{
		"default": func(n *networkACL, want values) bool { return hasFlag(want, n.stock) },
		"association.subnet-id": func(n *networkACL, want values) bool {
			return anyOf(a.guardedBy(n), want, func(s *subnet) string { return s.id })
		},
	})
	return &ec2.DescribeNetworkAclsOutput{NetworkAcls: convert(page, a.aclReply), NextToken: next}, err
}

// guardedBy lists an ACL's subnets, as far as lag shows them.
func (a *account) guardedBy(n *networkACL) (subnets []*subnet) {
	for _, s := range a.subnets.inVPC(n.vpc).SeenFrom(0) {
		if s.aclID() == n.id {
			subnets = append(subnets, s)
		}
	}
	return subnets
}

func (a *account) aclReply(n *networkACL) types.NetworkAcl {
	deny := aclEntry{number: closingDeny, action: types.RuleActionDeny, protocol: -1, cidr: netip.MustParsePrefix("0.0.0.0/0")}
	denyOut := deny
	denyOut.egress = true
	return types.NetworkAcl{
		NetworkAclId: ptr(n.id), VpcId: ptr(n.vpc), OwnerId: ptr(n.owner), IsDefault: ptr(n.stock), Tags: n.tags.ec2(),
		Entries: convert(plus(n.entries, deny, denyOut), aclEntry.reply),
		Associations: convert(a.guardedBy(n), func(s *subnet) types.NetworkAclAssociation {
			return types.NetworkAclAssociation{NetworkAclAssociationId: ptr(s.aclAssociationID()), NetworkAclId: ptr(n.id), SubnetId: ptr(s.id)}
		}),
	}
}

func (e aclEntry) reply() types.NetworkAclEntry {
	reply := types.NetworkAclEntry{Egress: &e.egress, RuleNumber: &e.number, RuleAction: e.action, Protocol: ptr(strconv.Itoa(e.protocol))}
	if e.cidr.Addr().Is4() {
		reply.CidrBlock = ptr(e.cidr.String())
	} else {
		reply.Ipv6CidrBlock = ptr(e.cidr.String())
	}
	if e.hasPorts() {
		reply.PortRange = &types.PortRange{From: &e.from, To: &e.to}
	} else if e.isICMP() {
		reply.IcmpTypeCode = &types.IcmpTypeCode{Type: &e.from, Code: &e.to}
	}
	return reply
}
