package network_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
)

// admitted says, for some TCP ports and peers, whether a subnet's ACL lets the traffic in.
func (a *account) admitted(subnetID string) map[string]bool {
	byID := map[string]map[string]string{}
	for _, r := range a.Resources(awstest.KindSubnet, awstest.KindNetworkACL) {
		byID[r.ID] = r.Config
	}
	entries, guarded := byID[byID[subnetID]["networkACL"]]
	keys := slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return strings.Compare(fmt.Sprintf("%20s", a), fmt.Sprintf("%20s", b)) })
	all := map[string]bool{}
	for _, peer := range []string{"10.0.0.1", "10.1.0.1", "192.0.2.1"} {
		for port := 1; port <= 20; port++ {
			first := slices.IndexFunc(keys, func(key string) bool {
				var action, cidr string
				var protocol, from, to int
				must(fmt.Sscanf(entries[key], "%s %d %d-%d %s", &action, &protocol, &from, &to, &cidr))
				return strings.HasPrefix(key, "ingress") && (protocol == -1 || from <= port && port <= to) &&
					netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(peer))
			})
			all[fmt.Sprint(peer, ":", port)] = !guarded || first >= 0 && strings.HasPrefix(entries[keys[first]], "allow")
		}
	}
	return all
}

// aclEdit is what an edit did to the traffic into a subnet.
type aclEdit struct {
	// cut is what both specs allow and some write denied, opened the reverse, and ended what only the old spec allows.
	cut, opened, ended []string
	marked             bool
}

func (a *account) editACLs(from, to network.Spec) (edit aclEdit) {
	subnetID := a.settle(from).Subnets["private-1"].ID
	before := a.admitted(subnetID)
	edit.marked = slices.ContainsFunc(must(a.service.Plan(a.ctx, a.scope, to)).Changes, func(c plan.Change) bool { return c.Interrupts })
	states := make(chan map[string]bool, 1000)
	defer a.AfterCall(func(_ context.Context, call awstest.Call) {
		if call.Write {
			states <- a.admitted(subnetID)
		}
	})()
	a.settle(to)
	close(states)
	after := a.admitted(subnetID)
	for state := range states {
		for traffic, allowed := range state {
			switch {
			case before[traffic] && after[traffic] && !allowed:
				edit.cut = append(edit.cut, traffic)
			case !before[traffic] && !after[traffic] && allowed:
				edit.opened = append(edit.opened, traffic)
			case before[traffic] && !after[traffic]:
				edit.ended = append(edit.ended, traffic)
			}
		}
	}
	return edit
}

func guardedBy(name string, acls ...network.ACL) network.Spec {
	spec := zones(1)
	spec.NAT.Mode, spec.NetworkACLs, spec.Private.NetworkACL = network.NATNone, acls, name
	return spec
}

func guarded(entries ...network.ACLEntry) network.Spec {
	return guardedBy("inner", network.ACL{Name: "inner", Ingress: entries})
}

func allow(number, port int32) network.ACLEntry {
	return network.ACLEntry{Number: number, Protocol: "tcp", Port: port, CIDR: "0.0.0.0/0"}
}

func randomEntries(r *rand.Rand) (entries []network.ACLEntry) {
	for _, number := range r.Perm(8)[:r.IntN(7)] {
		from := 1 + r.Int32N(5)
		entries = append(entries, network.ACLEntry{
			Number: int32(number + 1), Deny: r.IntN(3) == 0, Protocol: "tcp", FromPort: &from, ToPort: aws.Int32(from + r.Int32N(4)),
			CIDR: []string{"0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/16"}[r.IntN(3)],
		})
	}
	return entries
}

func TestAnyEditOfEntriesKeepsWhatBothListsAgreeOn(t *testing.T) {
	for seed := range 600 {
		if !passtest.Sampled(seed, 10) {
			continue
		}
		inAccount(t, func(t *testing.T, a *account) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			edit := a.editACLs(guarded(randomEntries(r)...), guarded(randomEntries(r)...))
			require.Empty(t, edit.cut, "seed %d", seed)
			require.Empty(t, edit.opened, "seed %d", seed)
			require.Equal(t, len(edit.ended) > 0, edit.marked, "seed %d", seed)
		})
	}
}

func TestAnEditOfACLsThatEndsNoTrafficIsSeamlessAndUnmarked(t *testing.T) {
	acl := func(name string, entries ...network.ACLEntry) network.ACL {
		return network.ACL{Name: name, Ingress: entries}
	}
	everything := []network.ACLEntry{{Number: 1, Protocol: "all", CIDR: "0.0.0.0/0"}}
	for name, specs := range map[string][2]network.Spec{
		"renumbered": {guarded(allow(1, 1)), guarded(allow(2, 1))},
		"swapped":    {guarded(allow(1, 1), allow(2, 2)), guarded(allow(1, 2), allow(2, 1))},
		"renamed":    {guarded(allow(1, 1)), guardedBy("other", acl("other", allow(1, 1)))},
		"added":      {guardedBy(""), guardedBy("open", network.ACL{Name: "open", Ingress: everything, Egress: everything})},
		"dropped":    {guarded(allow(1, 1)), guardedBy("")},
		"left for another while it is edited": {
			guardedBy("a", acl("a", allow(1, 1))), guardedBy("b", acl("a", allow(1, 2)), acl("b", allow(1, 1), allow(2, 3))),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) { assert.Zero(t, a.editACLs(specs[0], specs[1])) })
		})
	}
}

func TestAFullACLThatIsRenumberedOpensNothingAndIsMarked(t *testing.T) {
	numberedFrom := func(first int32) network.Spec {
		entries := []network.ACLEntry{{Number: first, Deny: true, Protocol: "all", CIDR: "10.1.0.0/16"}}
		for port := int32(1); port < 19; port++ {
			entries = append(entries, allow(first+port, port))
		}
		return guarded(entries...)
	}
	inAccount(t, func(t *testing.T, a *account) {
		edit := a.editACLs(numberedFrom(1), numberedFrom(101))
		assert.Empty(t, edit.opened)
		assert.True(t, edit.marked)
	})
}
