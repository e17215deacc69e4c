package network_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func some[T any](r *rand.Rand, choices ...T) (chosen []T) {
	for _, choice := range choices {
		if r.IntN(2) == 0 {
			chosen = append(chosen, choice)
		}
	}
	r.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return chosen
}

// randomSpec varies all that can change in place. A subnet's name fixes its zone and range.
func randomSpec(r *rand.Rand, targets []string) network.Spec {
	routes := func() (routes []network.Route) {
		for _, destination := range some(r, "172.16.0.9/12", "192.168.0.0/16", pick(r, "0.0.0.0/0", "10.1.0.0/16", "10.2.0.0/16")) {
			routes = append(routes, network.Route{Destination: destination, Target: pick(r, targets...)})
		}
		return routes
	}
	tags := func() map[string]string {
		return pick(r, nil, map[string]string{"a": "1"}, map[string]string{"a": "2", "Name": "x"}, map[string]string{"b": ""})
	}
	spec := network.Spec{
		VPC:       network.VPC{CIDR: "10.0.0.7/16", SecondaryCIDRs: []string{"100.64.0.0/16"}, IPv6: r.IntN(3) == 0, Tags: tags()},
		ZoneCount: 1 + r.Int32N(3), MapPublicIPs: r.IntN(2) == 0, Prune: r.IntN(2) == 0, Tags: tags(),
		Public: network.TierSettings{Tags: tags()}, Private: network.TierSettings{Routes: routes()},
		NAT:       network.NAT{Mode: pick(r, "", network.NATPerZone, network.NATSingle, network.NATNone)},
		Endpoints: some(r, network.Endpoint{Service: "s3"}, network.Endpoint{Service: "sts", Name: []string{"", "tokens"}[r.IntN(2)]}),
	}
	if r.IntN(3) == 0 {
		spec.ZoneCount, spec.Zones = 0, append(some(r, "us-east-1a", "us-east-1c"), pick(r, "us-east-1b", "us-east-1d"))
	}
	for _, i := range some(r, 0, 1, 2) {
		spec.Subnets = append(spec.Subnets, network.Subnet{
			Name: fmt.Sprint("extra-", i), Zone: "us-east-1" + "adb"[i:i+1], CIDR: fmt.Sprintf("100.64.%d.0/24", i),
			Tier: pick(r, network.Public, network.Private, network.Isolated), Routes: routes(), Tags: tags(),
		})
	}
	return spec
}

func TestRandomSpecsAndEditsSettle(t *testing.T) {
	for seed := range uint64(60) {
		if !passtest.Sampled(int(seed), 3) {
			continue
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			inAccount(t, func(t *testing.T, a *account) {
				targets := []string{a.AddTransitGateway(), a.AddVPNGateway(), a.AddPeeringConnection()}
				for range 4 {
					spec := randomSpec(r, targets)
					settled := passtest.Settle(t, a.pass(spec))
					if r.IntN(2) == 0 {
						a.restart()
					}
					a.ResetCalls()
					again := must(a.pass(spec)())
					require.Empty(t, a.Writes())
					require.Equal(t, settled.Status, again.Status)
				}
				a.delete()
				require.Empty(t, a.Resources())
			}, awstest.WithSeed(seed), awstest.WithTimings(pick(r, awstest.Timings{}, awstest.RealisticTimings())))
		})
	}
}
