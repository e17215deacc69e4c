package cluster_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/naming"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/scope"
)

// The files in testdata/v1 are what the first release stored for one cluster:
// the user's spec, the state file, and the resources in AWS. They never change,
// so there is no flag that rewrites them. What AWS chooses, such as an ID, is
// written as ${kind name}.

func stored(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	require.NoError(t, err)
	return string(text)
}

// withStoredCluster builds the cluster of spec.json, and gives test the path of its state file.
func withStoredCluster(t *testing.T, test func(t *testing.T, a *account, spec cluster.Spec, statePath string)) {
	t.Helper()
	var spec cluster.Spec
	decoder := json.NewDecoder(strings.NewReader(stored(t, "spec.json")))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&spec))
	inAccount(t, func(t *testing.T, a *account) {
		path := filepath.Join(t.TempDir(), "state.json")
		a.scope = scope.NewFile(owner, path)
		a.settle(spec)
		test(t, a, spec, path)
	})
}

func TestAStoredClusterIsBuiltAsItWas(t *testing.T) {
	withStoredCluster(t, func(t *testing.T, a *account, _ cluster.Spec, statePath string) {
		chosen := chosenByAWS(a)
		status, _ := passtest.WithoutEndpointNames(must(a.scope.Load(a.ctx)))
		require.NoError(t, a.scope.Save(a.ctx, status))
		assert.Equal(t, stored(t, "state.json"), chosen.hide(string(must(os.ReadFile(statePath)))))

		var want map[string]description
		require.NoError(t, json.Unmarshal([]byte(stored(t, "resources.json")), &want))
		// The recording has no marks.
		want["vpc main"].Tags["awsinfra:added"] = string(tags.DigestOf("10.1.0.0/16"))
		for _, d := range want {
			if d.Tags["awsinfra:name"] == "node-1" {
				d.Tags["awsinfra:launch"] += "." + string(tags.DigestOf("spotMaxPrice=0"))
			}
		}
		got := describe(a, chosen)
		require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
		for label := range want {
			assert.Equal(t, want[label].Tags, got[label].Tags, label)
			assert.Subset(t, got[label].Config, want[label].Config, label) // awstest may come to show more.
		}
	})
}

func TestAStoredStateFileIsReadWholeAndSettles(t *testing.T) {
	withStoredCluster(t, func(t *testing.T, a *account, spec cluster.Spec, _ string) {
		text := []byte(chosenByAWS(a).show(stored(t, "state.json")))
		path := filepath.Join(t.TempDir(), "state.json")
		require.NoError(t, os.WriteFile(path, text, 0o600))
		file := &countedFile{File: scope.NewFile(owner, path)}

		var raw struct{ Status json.RawMessage }
		require.NoError(t, json.Unmarshal(text, &raw))
		status := must(file.Load(a.ctx))
		assert.JSONEq(t, string(raw.Status), string(must(json.Marshal(status))))
		var outputs cluster.Output
		require.NoError(t, json.Unmarshal([]byte(chosenByAWS(a).show(stored(t, "outputs.json"))), &outputs))
		assert.Equal(t, outputs, cluster.Outputs(status))

		a.ResetCalls()
		result, err := cluster.New(a.Config()).Reconcile(a.ctx, file, spec)
		require.NoError(t, err)
		assert.True(t, result.Ready && result.Plan.Settled(), "%s", result.Plan)
		assert.Empty(t, result.Plan.Drift)
		assert.Empty(t, a.Writes())
		assert.Equal(t, 1, file.saves, "it gains the interface endpoint's DNS names")
		kept, _ := passtest.WithoutEndpointNames(result.Status)
		assert.JSONEq(t, string(raw.Status), string(must(json.Marshal(kept))))
	})
}

// A token holds an ID, so this pins what each is made from. Package naming pins the hash.
func TestAStoredClustersTokensNeverChange(t *testing.T) {
	withStoredCluster(t, func(t *testing.T, a *account, _ cluster.Spec, _ string) {
		var recipes [][]string
		require.NoError(t, json.Unmarshal([]byte(chosenByAWS(a).show(stored(t, "tokens.json"))), &recipes))
		var want, got []string
		for _, recipe := range recipes {
			want = append(want, naming.Token(owner, recipe[0], recipe[1], recipe[2:]...))
		}
		for _, call := range a.Writes() {
			var input struct{ ClientToken string }
			require.NoError(t, json.Unmarshal(must(json.Marshal(call.Input)), &input))
			if input.ClientToken != "" && !slices.Contains(got, input.ClientToken) {
				got = append(got, input.ClientToken)
				assert.Contains(t, want, input.ClientToken, "%s of %v", call, call.Created)
			}
		}
		assert.Len(t, got, len(want))
	})
}

func TestThePresetsDefaultsNeverChange(t *testing.T) {
	var want cluster.Spec
	require.NoError(t, json.Unmarshal([]byte(stored(t, "preset.json")), &want))
	one := cluster.Pool{Count: 1, Template: large}
	preset := cluster.Kubernetes{Name: "demo", Bastion: cluster.KubernetesBastion{Enabled: true}, ControlPlane: one, Workers: one}
	assert.JSONEq(t, string(must(json.Marshal(want))), string(must(json.Marshal(preset.Spec()))))
}

type countedFile struct {
	*scope.File
	saves int
}

func (f *countedFile) Save(ctx context.Context, status scope.Status) error {
	f.saves++
	return f.File.Save(ctx, status)
}

// description is a resource without what AWS chose for it.
type description struct {
	Tags   map[string]string `json:"tags"`
	Config map[string]string `json:"config,omitempty"`
}

// describe returns the owner's resources by label.
func describe(a *account, chosen choices) map[string]description {
	all := map[string]description{}
	for _, r := range a.Resources() {
		if label := labelOf(r); label != "" {
			require.NotContains(a.t, all, label)
			var d description
			require.NoError(a.t, json.Unmarshal([]byte(chosen.hide(string(must(json.Marshal(description{r.Tags, r.Config}))))), &d))
			all[label] = d
		}
	}
	return all
}

func labelOf(r awstest.Resource) string {
	if name := r.Tags["awsinfra:name"]; name != "" {
		return string(r.Kind) + " " + name
	}
	return ""
}

// choices maps each value that AWS chose to its placeholder.
type choices map[string]string

func chosenByAWS(a *account) choices {
	c := choices{}
	for _, r := range a.Resources() {
		label := labelOf(r)
		if label == "" {
			continue
		}
		if r.Kind != awstest.KindClassicLoadBalancer { // Its ID is its name, which the library chooses.
			c[r.ID] = "${" + label + "}"
		}
		if r.Kind == awstest.KindNATGateway || r.Kind == awstest.KindNetworkInterface {
			continue // Their addresses are those of an Elastic IP or an instance.
		}
		for key := range r.Config {
			if id, ok := strings.CutPrefix(key, "route pl-"); ok {
				c["pl-"+id] = "${prefix-list s3}"
			}
		}
		for key, value := range r.Generated {
			c[value] = "${" + label + " " + key + "}"
		}
	}
	for name, m := range cluster.Outputs(must(a.scope.Load(a.ctx))).Machines {
		in := must(a.console.DescribeInstances(a.ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{m.ID}})).Reservations[0].Instances[0]
		c[aws.ToString(in.PrivateDnsName)] = "${instance " + name + " privateDNSName}"
		c[aws.ToString(in.PublicDnsName)] = "${instance " + name + " publicDNSName}"
		for _, address := range in.NetworkInterfaces[0].Ipv6Addresses {
			c[*address.Ipv6Address] = "${instance " + name + " ipv6}"
		}
	}
	delete(c, "")

	// Amazon chooses the /56, and the library which /64 of it a subnet gets.
	vpc := must(a.console.DescribeVpcs(a.ctx, &ec2.DescribeVpcsInput{})).Vpcs[0]
	block := netip.MustParsePrefix(*vpc.Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock)
	c[block.String()] = "${ipv6}::/56"
	for n := range 256 {
		address := block.Addr().As16()
		address[7] = byte(n)
		c[netip.PrefixFrom(netip.AddrFrom16(address), 64).String()] = fmt.Sprintf("${ipv6}%02x::/64", n)
	}
	return c
}

// hide puts placeholders in place of values, trying the longest first since one address may begin another.
func (c choices) hide(text string) string {
	values := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i := range values {
		values[i] = regexp.QuoteMeta(values[i])
	}
	return regexp.MustCompile(`\b(`+strings.Join(values, "|")+`)\b`).ReplaceAllStringFunc(text, func(value string) string { return c[value] })
}

func (c choices) show(text string) string {
	var pairs []string
	for value, placeholder := range c {
		pairs = append(pairs, placeholder, value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
