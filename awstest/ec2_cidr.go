package awstest

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	anywhereIPv4 = "0.0.0.0/0"
	anywhereIPv6 = "::/0"

	associating    = "associating"
	associated     = "associated"
	disassociating = "disassociating"
	disassociated  = "disassociated"
	failed         = "failed"
)

// block is an address range of a VPC or subnet. It stays listed for good.
type block struct {
	id      string
	cidr    netip.Prefix
	state   string
	failure string // why it is, or will be, failed
}

func (b block) held() bool { return b.state != disassociated && b.state != failed }

func (b block) vpcState() *types.VpcCidrBlockState {
	state := &types.VpcCidrBlockState{State: types.VpcCidrBlockStateCode(b.state)}
	if b.state == failed {
		state.StatusMessage = ptr(b.failure)
	}
	return state
}

func (b block) text() string { return b.cidr.String() }

type blocks []block

func (bs blocks) family(ipv6 bool) blocks {
	return keep(bs, func(b block) bool { return b.cidr.Addr().Is6() == ipv6 })
}

// held returns the blocks that are not, or not yet, given up.
func (bs blocks) held() blocks { return keep(bs, block.held) }

func (bs blocks) usable() blocks {
	return keep(bs, func(b block) bool { return b.state == associated })
}

func (bs blocks) hasIPv6() bool { return len(bs.usable().family(true)) > 0 }

// cover reports whether cidr lies within one usable block.
func (bs blocks) cover(cidr netip.Prefix) bool {
	return slices.ContainsFunc(bs, func(b block) bool {
		return b.state == associated && b.cidr.Bits() <= cidr.Bits() && b.cidr.Contains(cidr.Addr())
	})
}

func (bs blocks) overlap(cidr netip.Prefix) bool {
	return slices.ContainsFunc(bs, func(b block) bool { return b.held() && b.cidr.Overlaps(cidr) })
}

func (bs blocks) index(id string) int {
	return slices.IndexFunc(bs, func(b block) bool { return b.id == id })
}

// moved returns the blocks with one in another state, if it is in state from.
func (bs blocks) moved(id, from, to string) blocks {
	i := bs.index(id)
	if bs[i].state != from {
		return bs
	}
	return replaced(bs, i, block{id, bs[i].cidr, to, bs[i].failure})
}

func (bs blocks) report(config facts) {
	for _, b := range bs.held() {
		config["cidr "+b.text()] = b.state
	}
}

// parseCIDR parses a range of one family and clears its host bits.
func parseCIDR(text string, ipv6 bool) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(text)
	if err != nil || cidr.Addr().Is6() != ipv6 {
		return netip.Prefix{}, invalidValue("CIDR block %s is malformed", text)
	}
	return cidr.Masked(), nil
}

func parseIPv4Block(text, badSizeCode string) (netip.Prefix, error) {
	if text == "" {
		return netip.Prefix{}, missingParameter("cidrBlock")
	}
	cidr, err := parseCIDR(text, false)
	if err == nil && (cidr.Bits() < 16 || cidr.Bits() > 28) {
		err = refuse(badSizeCode, "The CIDR '%s' is invalid.", text)
	}
	return cidr, err
}

// nextIPv6 picks the VPC's next /56. It follows from the primary block alone,
// so that accounts which were built alike get the same ranges.
func (v *vpc) nextIPv6() netip.Prefix {
	h := hash(v.blocks[0].text())
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0x26, 0, 0x1f, 0x18, byte(h >> 8), byte(h), byte(len(v.blocks.family(true)) + 1)}), 56)
}

func (a *account) associateBlock(v *vpc, cidr netip.Prefix) block {
	b := block{a.newID("vpc-cidr-assoc"), cidr, associating, nextFailure(&a.cidrFailures)}
	v.blocks = plus(v.blocks, b)
	a.db.After(a.timings.CIDRAssociation, func() {
		switch v := a.vpcs.Edit(v.id); {
		case v == nil:
		case b.failure != "":
			v.blocks = v.blocks.moved(b.id, associating, failed)
		default:
			v.blocks = v.blocks.moved(b.id, associating, associated)
			if cidr.Addr().Is6() {
				a.openIPv6Egress(v.id)
				a.openDefaultACLToIPv6(v.id)
			}
		}
	})
	return b
}

func (a *account) associateVpcCidrBlock(in *ec2.AssociateVpcCidrBlockInput) (*ec2.AssociateVpcCidrBlockOutput, error) {
	if cmp.Or(in.Ipv4IpamPoolId, in.Ipv6IpamPoolId, in.Ipv6Pool) != nil {
		return nil, notSimulated("address pools")
	}
	v, err := a.vpcs.change(val(in.VpcId))
	if err != nil {
		return nil, err
	}
	ipv6 := val(in.AmazonProvidedIpv6CidrBlock)
	if ipv6 && in.CidrBlock != nil {
		return nil, invalidCombination("Only one block can be associated in a request")
	}
	if len(v.blocks.held().family(ipv6)) >= 5 {
		return nil, refuse("CidrLimitExceeded", "This network '%s' has met its maximum number of allowed CIDRs: 5", v.id)
	}
	out := &ec2.AssociateVpcCidrBlockOutput{VpcId: ptr(v.id)}
	if ipv6 {
		out.Ipv6CidrBlockAssociation = ptr(a.associateBlock(v, v.nextIPv6()).vpcIPv6Reply())
		return out, nil
	}
	cidr, err := parseIPv4Block(val(in.CidrBlock), "InvalidVpc.Range")
	if err != nil {
		return nil, err
	}
	if v.blocks.overlap(cidr) {
		return nil, refuse("CidrConflict", "The CIDR '%s' conflicts with another block of the VPC", cidr)
	}
	// The first byte tells the three private ranges apart.
	if primary := v.blocks[0].cidr.Addr(); cidr.Addr().IsPrivate() && (!primary.IsPrivate() || primary.As4()[0] != cidr.Addr().As4()[0]) {
		return nil, refuse("InvalidVpc.Range", "The CIDR '%s' is restricted. Use a CIDR from the same private address range as the current VPC CIDR.", cidr)
	}
	out.CidrBlockAssociation = ptr(a.associateBlock(v, cidr).vpcIPv4Reply())
	return out, nil
}

func (a *account) disassociateVpcCidrBlock(in *ec2.DisassociateVpcCidrBlockInput) (*ec2.DisassociateVpcCidrBlockOutput, error) {
	id := val(in.AssociationId)
	v := a.vpcs.first(func(v *vpc) bool { return v.blocks.held().index(id) >= 0 })
	if v == nil {
		return nil, refuse("InvalidVpcCidrBlockAssociationID.NotFound", "The association ID '%s' does not exist", id)
	}
	v, err := a.vpcs.change(v.id)
	if err != nil {
		return nil, err
	}
	i := v.blocks.index(id)
	b := v.blocks[i]
	switch {
	case i == 0:
		return nil, refuse("OperationNotPermitted", "The primary CIDR block of the VPC %s cannot be disassociated", v.id)
	case b.state != associated:
		return nil, refuse("IncorrectState", "The CIDR block %s is %s", b.cidr, b.state)
	case a.subnets.first(func(s *subnet) bool { return s.vpc == v.id && s.overlaps(b.cidr) }) != nil:
		return nil, refuse("InvalidCidrBlock.InUse", "The VPC %s currently has a subnet within CIDR block %s", v.id, b.cidr)
	}
	v.blocks = v.blocks.moved(id, associated, disassociating)
	a.db.After(a.timings.CIDRAssociation, func() {
		if v := a.vpcs.Edit(v.id); v != nil {
			v.blocks = v.blocks.moved(id, disassociating, disassociated)
		}
	})
	out := &ec2.DisassociateVpcCidrBlockOutput{VpcId: ptr(v.id)}
	if b.cidr.Addr().Is6() {
		out.Ipv6CidrBlockAssociation = ptr(v.blocks[i].vpcIPv6Reply())
	} else {
		out.CidrBlockAssociation = ptr(v.blocks[i].vpcIPv4Reply())
	}
	return out, nil
}

func (b block) vpcIPv4Reply() types.VpcCidrBlockAssociation {
	return types.VpcCidrBlockAssociation{
		AssociationId: ptr(b.id), CidrBlock: ptr(b.text()),
		CidrBlockState: b.vpcState(),
	}
}

func (b block) vpcIPv6Reply() types.VpcIpv6CidrBlockAssociation {
	cidr := b.text()
	if b.state == associating {
		cidr = "" // Amazon has not picked it yet
	}
	return types.VpcIpv6CidrBlockAssociation{
		AssociationId: ptr(b.id), Ipv6CidrBlock: &cidr, Ipv6Pool: ptr("Amazon"),
		Ipv6CidrBlockState: b.vpcState(),
	}
}

func (b block) subnetReply() types.SubnetIpv6CidrBlockAssociation {
	return types.SubnetIpv6CidrBlockAssociation{
		AssociationId: ptr(b.id), Ipv6CidrBlock: ptr(b.text()),
		Ipv6CidrBlockState: &types.SubnetCidrBlockState{State: types.SubnetCidrBlockStateCode(b.state)},
	}
}
