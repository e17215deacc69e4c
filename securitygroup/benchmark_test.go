package securitygroup_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	sg "github.com/awsinfra/awsinfra/securitygroup"
	"github.com/awsinfra/awsinfra/throttle"
)

// rulesPerGroup fits AWS's default quota.
const rulesPerGroup = 50

func manyRules(n int) []sg.Rule {
	rules := make([]sg.Rule, n)
	for i := range rules {
		rules[i] = tcp(int32(1+i%10), fmt.Sprintf("10.%d.%d.0/24", i/256, i%256))
	}
	return rules
}

func manyGroups(rules int) sg.Spec {
	var spec sg.Spec
	for chunk := range slices.Chunk(manyRules(rules), rulesPerGroup) {
		spec.Groups = append(spec.Groups, group(fmt.Sprint("g", len(spec.Groups)), chunk...))
	}
	return spec
}

func atEachSize(b *testing.B, run func(b *testing.B, rules int)) {
	for _, rules := range []int{1000, 10000} {
		b.Run(fmt.Sprint("rules=", rules), func(b *testing.B) {
			b.ReportAllocs()
			run(b, rules)
		})
	}
}

// BenchmarkDiff replaces half the rules of each group.
func BenchmarkDiff(b *testing.B) {
	atEachSize(b, func(b *testing.B, rules int) {
		spec, observed := manyGroups(rules), observedOf()
		for _, g := range spec.Groups {
			observed.Groups = append(observed.Groups, existing(b, g.Name, g.Ingress...))
			for i := range rulesPerGroup / 2 {
				g.Ingress[i].Port += 100
			}
		}
		for b.Loop() {
			p, err := sg.Diff(spec, observed)
			require.NoError(b, err)
			require.Len(b, p.Changes, 2*len(spec.Groups))
		}
	})
}

func BenchmarkDiffRules(b *testing.B) {
	atEachSize(b, func(b *testing.B, rules int) {
		grants := normalize(b, manyRules(rules*3/2)...)
		for b.Loop() {
			require.Len(b, sg.DiffRules(grants[:rules], grants[rules/2:]).Revoke, rules/2)
		}
	})
}

// BenchmarkIdlePass includes the time that the SDK and the simulator take.
func BenchmarkIdlePass(b *testing.B) {
	atEachSize(b, func(b *testing.B, rules int) {
		f, spec := newFixture(b), manyGroups(rules)
		f.service = sg.New(f.cloud.Config(), sg.WithLimiter(throttle.Unlimited()))
		f.settle(spec)
		for b.Loop() {
			result, err := f.reconcile(spec)()
			require.NoError(b, err)
			require.True(b, result.Plan.Settled())
		}
	})
}
