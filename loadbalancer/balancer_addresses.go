package loadbalancer

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/blockers"
	"github.com/awsinfra/awsinfra/internal/check"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/inventory"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/lists"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// Address fixes a network balancer's IPv4 address in one of its subnets.
type Address struct {
	Subnet scope.Ref `json:"subnet"`
	// ElasticIP is for an internet-facing balancer: the owner's from package network, or the user's.
	ElasticIP scope.Ref `json:"elasticIP,omitzero"`
	// PrivateIP is for an internal one.
	// +kubebuilder:validation:MaxLength=64
	PrivateIP string `json:"privateIP,omitempty"`
}

// validateAddresses is for a balancer with its defaults.
func (lb LoadBalancer) validateAddresses(list check.Path) {
	for i, a := range lb.Addresses {
		p := list.Index(i)
		p.Field("subnet").Ref(a.Subnet, "subnet-")
		if slices.ContainsFunc(lb.Addresses[:i], func(other Address) bool {
			return other.Subnet == a.Subnet || other.ElasticIP == a.ElasticIP && other.PrivateIP == a.PrivateIP
		}) {
			p.Errorf("repeats a subnet or an address")
		}
		switch address, _ := netip.ParseAddr(a.PrivateIP); {
		case lb.Scheme != Internal && a.PrivateIP != "":
			p.Field("privateIP").Errorf("is only for an internal balancer")
		case lb.Scheme != Internal:
			p.Field("elasticIP").Ref(a.ElasticIP, "eipalloc-")
		case a.ElasticIP != scope.Ref{}:
			p.Field("elasticIP").Errorf("is only for an internet-facing balancer")
		case !address.Is4():
			p.Field("privateIP").Errorf("%q is not an IPv4 address", a.PrivateIP)
		}
	}
}

// fixedAddress is an [Address] with its references resolved.
type fixedAddress struct {
	subnet, elasticIP plan.Reference
	privateIP         string
}

// fixedAddresses are those that the balancer is yet to get.
type fixedAddresses []fixedAddress

func (all fixedAddresses) needs() (refs []plan.Reference) {
	for _, a := range all {
		if a.privateIP == "" {
			refs = append(refs, a.elasticIP)
		}
	}
	return refs
}

func (all fixedAddresses) fields() []plan.Field {
	return lists.Map(all, func(a fixedAddress) plan.Field {
		return plan.Field{Name: "addresses." + engine.Label(a.subnet), To: cmp.Or(a.privateIP, engine.Label(a.elasticIP)), Unknown: a.privateIP+a.elasticIP.ID == ""}
	})
}

// mapping returns what AWS takes for a subnet that is added.
func (all fixedAddresses) mapping(run *engine.Run, subnetID string) types.SubnetMapping {
	m := types.SubnetMapping{SubnetId: &subnetID}
	for _, a := range all {
		if run.ID(a.subnet) == subnetID {
			m.AllocationId, m.PrivateIPv4Address = awsapi.Optional(run.ID(a.elasticIP)), awsapi.Optional(a.privateIP)
		}
	}
	return m
}

// unlessLingering turns the refusal of a private address into a wait, while the balancer that this one replaces still holds it.
func (all fixedAddresses) unlessLingering(ctx context.Context, run *engine.Run, refusal error) error {
	for _, a := range all {
		if a.privateIP != "" && awsapi.HasCode(refusal, "InvalidConfigurationRequest") {
			if wait := blockers.AwaitPrivateIP(ctx, run, run.ID(a.subnet), a.privateIP); wait != nil {
				return wait
			}
		}
	}
	return refusal
}

// unlessAddressLags waits for an address that is new, or that a deleted balancer has for some minutes more.
func unlessAddressLags(run *engine.Run, err error) error {
	return run.WaitOut(err, "AllocationIdNotFound", "ResourceInUse")
}

// decideAddresses returns those of the subnets that are to be added. For the others it refuses what differs.
func (b *balancer) decideAddresses() (coming fixedAddresses) {
	chosen := b.choose(b.have.SubnetZones)
	for i, given := range b.Addresses {
		field := b.field(fmt.Sprintf("addresses[%d]", i))
		a := fixedAddress{b.d.Resolve(kind.Subnet, given.Subnet), b.d.Resolve(kind.ElasticIP, given.ElasticIP), given.PrivateIP}
		have, want := b.have.Addresses[a.subnet.ID], cmp.Or(a.privateIP, engine.Label(a.elasticIP))
		switch _, inUse := b.have.SubnetZones[a.subnet.ID]; {
		case !slices.ContainsFunc(chosen, func(subnet plan.Reference) bool { return engine.Label(subnet) == engine.Label(a.subnet) }):
			b.d.Refuse(check.Invalid(field+".subnet", "%s is not among the balancer's subnets, %s", given.Subnet, strings.Join(engine.Labels(chosen), ", ")))
		case inUse && have != want && (have == "" || a.privateIP != "" || a.elasticIP.ID != ""): // Reads may miss the Elastic IP that it has.
			b.d.Refuse(check.Invalid(field, "the balancer has %s in %s, not %s; AWS changes that only if the subnet is dropped, and then added again",
				cmp.Or(have, "no fixed address"), given.Subnet, want))
		case inUse:
		case !isUsableIn(a.subnet.CIDRs, a.privateIP):
			b.d.Refuse(check.Invalid(field+".privateIP", "%s is not in %s, or is among the first four and the last, which AWS keeps", a.privateIP, a.subnet.CIDRs[0]))
		case strings.HasPrefix(a.elasticIP.Outputs[inventory.Holder], "i-"): // An interface may be this balancer's own, which lag hides.
			b.d.Refuse(inventory.Taken(field+".elasticIP", a.elasticIP))
		default:
			if err := inventory.CheckBorderGroup(field+".elasticIP", a.elasticIP, b.d.Region, a.subnet.Zone); err != nil {
				b.d.Refuse(err)
			}
			coming = append(coming, a)
		}
	}
	for _, subnet := range chosen {
		isListed := func(given Address) bool { return b.d.Resolve(kind.Subnet, given.Subnet).ID == subnet.ID }
		switch have := b.have.Addresses[subnet.ID]; {
		case have == "":
		case b.d.Destroys(have):
			b.d.Refuse(check.Invalid(b.field("addresses"), "the balancer keeps %s for as long as it is in %s, so that cannot be released; "+
				"list the address, or give the balancer a new name", have, subnet.ID))
		case !slices.ContainsFunc(b.Addresses, isListed):
			b.d.Drift(kind.LoadBalancer, b.Name, b.have.ID, "keeps the fixed address %s for as long as it is in %s", have, subnet.ID)
		}
	}
	sorted.By(coming, func(a fixedAddress) string { return engine.Label(a.subnet) })
	return coming
}

// isUsableIn is true if the subnet's range is not known.
func isUsableIn(cidrs []string, privateIP string) bool {
	subnet, unknown := netip.ParsePrefix(cmp.Or(cidrs...))
	address, none := netip.ParseAddr(privateIP)
	return unknown != nil || none != nil || subnet.Contains(address.Prev().Prev().Prev().Prev()) && subnet.Contains(address.Next())
}
