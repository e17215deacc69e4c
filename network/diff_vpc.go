package network

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/plan"
)

// ipv6RangeName is the logical name of the VPC's IPv6 range.
const ipv6RangeName = "ipv6"

func (df *differ) decideVPC() {
	df.vpc = plan.Reference{Kind: kind.VPC, Name: kind.VPCName}
	if df.spec.ownsVPC() {
		df.decideOwnedVPC()
	} else {
		df.checkUsersVPC()
	}
	df.Provide(df.vpc)
}

func (df *differ) checkUsersVPC() {
	id := df.spec.VPC.ID
	if others := owned(df.observed.VPCs); len(others) > 0 {
		df.Refuse(check.Invalid("vpc.id", "the network was created as %s, and cannot move; delete it first", others[0].ID))
		return
	}
	if subnets := filter(owned(df.observed.Subnets), func(s ObservedSubnet) bool { return s.VPCID != id }); len(subnets) > 0 {
		df.Refuse(check.Invalid("vpc.id", "the network has subnets in %s, and cannot move; delete it first", subnets[0].VPCID))
		return
	}
	found, ok := withID(df.observed.VPCs, id)
	if !ok {
		df.Refuse(&awserrors.Error{Kind: awserrors.Conflict, Field: "vpc.id", Err: fmt.Errorf("%s is not in this account in %s", id, df.Region)})
		return
	}
	df.use(found)
	df.Record(kind.VPC, kind.VPCName, id, engine.Attributes(attrCIDRs, strings.Join(found.CIDRs, ","), engine.AttrForeign, "true"))
	if !df.spec.VPC.IPv6 || !df.spec.createsSubnets() || df.ipv6.IsValid() {
		return
	}
	if slices.ContainsFunc(found.AssociatingCIDRs, isIPv6) {
		df.holdRange(ipv6RangeName)
	} else {
		df.Refuse(check.Invalid("vpc.ipv6", "%s has no IPv6 range, and a VPC that is named by ID is never changed", id))
	}
}

func isIPv6(cidr string) bool { return strings.Contains(cidr, ":") }

// use makes found the VPC that all else goes in. Of several IPv6 ranges it
// takes the one that the owner's subnets are in.
func (df *differ) use(found ObservedVPC) {
	df.vpc.ID, df.vpc.VPCID, df.vpc.CIDRs = found.ID, found.ID, slices.Clone(found.CIDRs)
	df.vpc.Incomplete = len(found.AssociatingCIDRs) > 0
	for _, cidr := range found.CIDRs {
		prefix := prefixOf(cidr)
		if isIPv6(cidr) && (!df.ipv6.IsValid() || slices.ContainsFunc(df.observed.Subnets, func(s ObservedSubnet) bool {
			return s.owned() && within(prefixOf(s.IPv6CIDR), prefix)
		})) {
			df.ipv6 = prefix
		}
	}
}

func (df *differ) decideOwnedVPC() {
	if record, _ := df.Recorded(kind.VPC, kind.VPCName); record.Attributes[engine.AttrForeign] != "" && len(owned(df.observed.Subnets)) > 0 {
		df.Refuse(check.Invalid("vpc.id", "the network has subnets in %s, and cannot move; delete it first", record.ID))
		return
	}
	inUse := df.vpcsInUse()
	if len(inUse) > 1 {
		df.Refuse(awserrors.Conflict.Errorf("the owner has several VPCs in use (%s); empty all but one, or delete and start again", strings.Join(inUse, ", ")))
		return
	}
	recorded, _ := df.Recorded(kind.VPC, kind.VPCName)
	candidates := owned(df.observed.VPCs)
	found, ok := survivor(candidates, recorded.ID, func(vpc ObservedVPC) bool { return slices.Contains(inUse, vpc.ID) })
	// The one that counts may be hidden by lag, so those that show are not swept yet.
	hidden := len(inUse) == 1 && inUse[0] != found.ID
	if ok && !hidden && (len(inUse) == 1 || recorded.ID == "" || recorded.ID == found.ID || df.Absent(kind.VPC, kind.VPCName, engine.Unguarded)) {
		df.updateVPC(found)
		return
	}
	for _, vpc := range candidates {
		df.claimed[vpc.ID] = true
	}
	df.vpc.CIDRs, df.vpc.Incomplete = df.spec.ipv4Ranges(), df.spec.VPC.IPv6
	switch {
	case hidden:
		df.Seen(kind.VPC, kind.VPCName, inUse[0])
		df.Hold(engine.Hold{Key: engine.Creating(kind.VPC, kind.VPCName), ID: inUse[0], Message: "holds the owner's resources, but reads do not show it"})
	case !ok && df.Absent(kind.VPC, kind.VPCName, engine.Unguarded):
		df.createVPC()
		return
	}
	if record, ok := df.Recorded(kind.VPCRange, ipv6RangeName); ok {
		df.Keep(record)
	}
}

// vpcsInUse lists the owner's VPCs that hold something, whether or not a read shows the VPC itself.
func (df *differ) vpcsInUse() []string {
	ids := slices.Clone(df.observed.OccupiedVPCIDs)
	for _, subnet := range df.observed.Subnets {
		if _, listed := withID(df.observed.VPCs, subnet.VPCID); listed || subnet.owned() && subnet.VPCID != "" {
			ids = append(ids, subnet.VPCID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ipv4Ranges lists the ranges of the VPC to create, the primary first.
func (s Spec) ipv4Ranges() []string {
	ranges := []string{prefixOf(s.VPC.CIDR).String()}
	for _, cidr := range s.VPC.SecondaryCIDRs {
		ranges = append(ranges, prefixOf(cidr).String())
	}
	return ranges
}

func (df *differ) createVPC() {
	ranges, all := df.spec.ipv4Ranges(), df.tagsFor(kind.VPCName, df.spec.VPC.Tags)
	fields := []plan.Field{{Name: "cidr", To: ranges[0]}}
	if df.spec.VPC.IPv6 {
		fields = append(fields, plan.Field{Name: "ipv6CIDR", Unknown: true})
		df.holdRange(ipv6RangeName)
	}
	df.Add(engine.Step{
		Change: creation(kind.VPC, kind.VPCName, all, fields...),
		Intent: &engine.Intent{Guard: engine.Unguarded, Call: "ec2:CreateVpc"},
		Do:     createVPC(ranges[0], df.spec.VPC.IPv6, all),
	})
	df.decideDNS(ObservedVPC{DNSSupport: true})
	for _, cidr := range ranges[1:] {
		df.associateRange(cidr)
	}
}

func (df *differ) updateVPC(found ObservedVPC) {
	df.claim(kind.VPC, found.ObservedResource, engine.Attributes(attrCIDRs, strings.Join(found.CIDRs, ",")), df.spec.VPC.Tags)
	df.use(found)
	ranges := df.spec.ipv4Ranges()
	if len(found.CIDRs) > 0 && !isIPv6(found.CIDRs[0]) && prefixOf(found.CIDRs[0]).String() != ranges[0] {
		df.immutable("vpc.cidr", found.ObservedResource, "the range "+found.CIDRs[0], ranges[0])
	}
	df.decideDNS(found)
	for _, cidr := range ranges[1:] {
		if slices.Contains(found.CIDRs, cidr) {
			continue
		}
		df.vpc.CIDRs = append(df.vpc.CIDRs, cidr)
		if slices.Contains(found.AssociatingCIDRs, cidr) {
			df.holdRange(cidr)
		} else {
			df.associateRange(cidr)
		}
	}
	for _, cidr := range found.CIDRs {
		if prefix := prefixOf(cidr); !slices.Contains(ranges, prefix.String()) && (!df.spec.VPC.IPv6 || prefix != df.ipv6) {
			df.Drift(kind.VPCRange, cidr, found.ID, "is not in the spec, and ranges are never removed")
			if i := slices.IndexFunc(ranges, func(r string) bool { return prefixOf(r).Overlaps(prefix) }); i > 0 {
				df.Refuse(check.Invalid(fmt.Sprintf("vpc.secondaryCIDRs[%d]", i-1), "%s overlaps %s, which the VPC has", ranges[i], cidr))
			}
		}
	}
	df.decideIPv6Range(found)
}

// decideIPv6Range treats the range as a resource of its own, since asking
// twice gives the VPC two.
func (df *differ) decideIPv6Range(found ObservedVPC) {
	associating := slices.ContainsFunc(found.AssociatingCIDRs, isIPv6)
	if df.ipv6.IsValid() || associating {
		df.Record(kind.VPCRange, ipv6RangeName, found.ID, nil)
	}
	if df.ipv6.IsValid() || !df.spec.VPC.IPv6 {
		return
	}
	df.vpc.Incomplete = true
	if associating {
		df.holdRange(ipv6RangeName)
	} else if df.Absent(kind.VPCRange, ipv6RangeName, engine.Unguarded) {
		df.Add(engine.Step{
			Change: creation(kind.VPCRange, ipv6RangeName, nil, plan.Field{Name: "cidr", Unknown: true}),
			Intent: &engine.Intent{Guard: engine.Unguarded, Call: "ec2:AssociateVpcCidrBlock"},
			Do:     associateIPv6Range(found.ID),
		})
	}
}

func (df *differ) holdRange(name string) {
	df.Hold(engine.Hold{Key: engine.Creating(kind.VPCRange, name), Message: "is not associated yet"})
}

func (df *differ) associateRange(cidr string) {
	df.Add(engine.Step{Change: creation(kind.VPCRange, cidr, nil), Needs: []plan.Reference{df.vpc}, Do: associateRange(df.vpc, cidr)})
}

// decideDNS turns on both attributes, which nodes and private endpoints need.
func (df *differ) decideDNS(found ObservedVPC) {
	var fields []plan.Field
	if !found.DNSSupport {
		fields = append(fields, plan.Field{Name: "enableDnsSupport", From: "false", To: "true"})
	}
	if !found.DNSHostnames {
		fields = append(fields, plan.Field{Name: "enableDnsHostnames", From: "false", To: "true"})
	}
	if len(fields) > 0 {
		df.Add(engine.Step{
			Change: update(df.vpc, fields...), Needs: []plan.Reference{df.vpc},
			Do: enableDNS(df.vpc, !found.DNSSupport, !found.DNSHostnames),
		})
	}
}

// vpcRangeOf returns the VPC's range, present or planned, that holds prefix.
func (df *differ) vpcRangeOf(prefix netip.Prefix) (string, bool) {
	for _, cidr := range df.vpc.CIDRs {
		if within(prefix, prefixOf(cidr)) {
			return cidr, true
		}
	}
	return "", false
}
