package securitygroup_test

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	sg "github.com/awsinfra/awsinfra/securitygroup"
)

func TestMain(m *testing.M) { passtest.Main(m, 100) }

// meaning is a rule with one peer, as indexes into the lists of spellings below.
type meaning struct {
	service, peer int
	description   string
}

// serviceSpellings lists, for each kind of traffic, ways to write it.
func serviceSpellings() [][]sg.Rule {
	return [][]sg.Rule{
		{tcp(22), ranged("6", 22, 22), ranged("TCP", 22, 22)},
		{ranged(sg.TCP, 0, 1024), ranged("Tcp", 0, 1024)},
		{{Protocol: sg.UDP, Port: 53}, ranged("17", 53, 53)},
		{{Protocol: "4"}, ranged("4", -1, 65535), ranged("ipip", 0, 0)},
		{{Protocol: sg.ICMP}, ranged("1", -1, -1)},
		{ranged(sg.ICMP, 8, 0), ranged("1", 8, 0)},
		{{Protocol: sg.ICMPv6}, ranged("58", -1, -1)},
		{{Protocol: "-1"}, ranged("ALL", 0, 0), ranged("-1", 0, 65535)},
	}
}

func peerSpellings() [][]string {
	return [][]string{
		{"10.1.0.0/16", "10.1.2.3/16"}, {"10.1.0.7/32", "10.1.0.7"}, {"0.0.0.0/0", "9.9.9.9/0"},
		{"2001:db8::/32", "2001:0DB8:0:0:0:0:0:1/32"}, {"::/0", "0::0/0"}, {"sg-a"}, {"sg-b"},
	}
}

func meanings() *rapid.Generator[[]meaning] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) meaning {
		return meaning{
			rapid.IntRange(0, len(serviceSpellings())-1).Draw(t, "service"), rapid.IntRange(0, len(peerSpellings())-1).Draw(t, "peer"),
			rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "description"),
		}
	}), 0, 10)
}

// spell writes rules in a random order and spelling, some of them merged.
func spell(t *rapid.T, all []meaning) []sg.Rule {
	var rules []sg.Rule
	var last meaning
	for i, m := range rapid.Permutation(all).Draw(t, "order") {
		if i == 0 || m.service != last.service || m.description != last.description || rapid.Bool().Draw(t, "apart") {
			rules = append(rules, described(rapid.SampledFrom(serviceSpellings()[m.service]).Draw(t, "service"), m.description))
		}
		rule, peer := &rules[len(rules)-1], rapid.SampledFrom(peerSpellings()[m.peer]).Draw(t, "peer")
		if strings.HasPrefix(peer, "sg-") {
			*rule = from(*rule, peer)
		} else {
			rule.CIDRs = append(rule.CIDRs, peer)
		}
		last = m
	}
	return rules
}

func randomRules(t *rapid.T) []sg.Rule { return spell(t, meanings().Draw(t, "rules")) }

// repoint makes the peers sg-a and sg-b refer to the groups a and b.
func repoint(rules []sg.Rule, ref func(name string) sg.GroupRef) []sg.Rule {
	for _, rule := range rules {
		for i, peer := range rule.Groups {
			rule.Groups[i] = ref(strings.TrimPrefix(peer.ID, "sg-"))
		}
	}
	return rules
}

func byName(name string) sg.GroupRef { return sg.GroupRef{Name: name} }

func randomSpec(t *rapid.T) sg.Spec {
	var spec sg.Spec
	for _, name := range []string{"a", "b"} {
		spec.Groups = append(spec.Groups, sg.Group{
			Name: name, Shared: rapid.Bool().Draw(t, "shared"), Ingress: repoint(randomRules(t), byName), Egress: repoint(randomRules(t), byName),
			EgressMode: rapid.SampledFrom([]sg.EgressMode{"", sg.EgressListed}).Draw(t, "mode"),
		})
	}
	return spec
}

func TestNormalizingTwiceEqualsNormalizingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		once := normalize(t, randomRules(t)...)
		require.Equal(t, once, normalize(t, rulesOf(once)...))
		require.True(t, sg.DiffRules(once, sg.FromIPPermissions(sg.ToIPPermissions(once))).Empty())
	})
}

func TestOrderAndSpellingNeverChangeAPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, have := meanings().Draw(t, "want"), randomRules(t)
		// The group b is created, or else cannot be resolved.
		others := rapid.SampledFrom([][]sg.Group{nil, {group("b")}}).Draw(t, "others")
		planOnce := func() string {
			a := existing(t, "a", have...)
			a.Ingress = rapid.Permutation(a.Ingress).Draw(t, "reply")
			p, err := sg.Diff(specOf(append(others, group("a", repoint(spell(t, want), byName)...))...), observedOf(a))
			require.NoError(t, err)
			// That warning is about the spelling itself.
			p.Warnings = slices.DeleteFunc(p.Warnings, func(note plan.Note) bool { return strings.Contains(note.Message, "host bits") })
			return p.String()
		}
		first := planOnce()
		require.Equal(t, first, planOnce())
	})
}

func TestOnePassReachesTheSpecFromAnyStateAndCutsNoTraffic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			f, fresh := newFixture(t), newFixture(t)
			ipv6 := rapid.Bool().Draw(t, "IPv6")
			if ipv6 {
				f.addIPv6()
				fresh.addIPv6()
			}
			old, spec := randomSpec(t), randomSpec(t)
			f.settle(specOf(group("a"), group("b")))
			if !spec.Groups[0].Shared {
				f.allow(f.group("a").ID, repoint(randomRules(t), func(name string) sg.GroupRef { return sg.GroupRef{ID: f.group(name).ID} })...)
			}
			f.settle(old)
			fresh.settle(spec)
			before, after := traffic(f.state(), ipv6), traffic(fresh.state(), ipv6)

			var mu sync.Mutex
			var states []map[string][]string
			f.cloud.AfterCall(func(_ context.Context, call awstest.Call) {
				mu.Lock()
				defer mu.Unlock()
				if call.Write {
					states = append(states, f.state())
				}
			})
			result, err := f.reconcile(spec)()
			require.NoError(t, err)
			require.True(t, result.Ready)
			p, err := f.service.Plan(f.ctx, f.scope, spec)
			require.NoError(t, err)
			require.True(t, p.Settled(), "%s", p)
			require.Equal(t, after, traffic(f.state(), ipv6), "the end must not depend on the start")
			for _, state := range states {
				during := traffic(state, ipv6)
				for packet := range before {
					require.True(t, during[packet] || !after[packet], "%s was cut", packet)
				}
			}
			passtest.Ready(t, f.delete)
			require.Equal(t, []string{"default"}, f.names())
		})
	})
}

// traffic returns which of some probe packets the rules allow, judged without the library.
func traffic(state map[string][]string, ipv6 bool) map[string]bool {
	sources := []string{"10.1.0.7", "10.1.9.9", "8.8.8.8", "a", "b"}
	if ipv6 {
		sources = append(sources, "2001:db8::1", "2600::1")
	}
	allowed := map[string]bool{}
	for name, rules := range state {
		for _, rule := range rules {
			rule, _, _ = strings.Cut(rule, " # ")
			words := strings.Fields(rule)
			for _, service := range []string{"tcp 22", "tcp 80", "tcp 9000", "udp 53", "4 0", "icmp 8", "icmp 3", "icmpv6 1"} {
				for _, source := range sources {
					if coversService(words[1:len(words)-1], service) && coversSource(words[len(words)-1], source) {
						allowed[strings.Join([]string{name, words[0], service, source}, " ")] = true
					}
				}
			}
		}
	}
	return allowed
}

func coversService(rule []string, service string) bool {
	protocol, number, _ := strings.Cut(service, " ")
	if rule[0] != protocol || len(rule) == 1 {
		return slices.Contains([]string{"-1", protocol}, rule[0])
	}
	low, high, _ := strings.Cut(rule[1], "-")
	if strings.HasPrefix(protocol, "icmp") {
		return low == "" || low == number
	}
	port, _ := strconv.Atoi(number)
	first, _ := strconv.Atoi(low)
	last, _ := strconv.Atoi(high)
	return first <= port && port <= last
}

func coversSource(peer, source string) bool {
	prefix, _ := netip.ParsePrefix(peer)
	address, _ := netip.ParseAddr(source)
	return peer == source || prefix.Contains(address)
}
