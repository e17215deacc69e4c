package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
)

// inRegion gives the world an account that lacks the zones with some letters.
func inRegion(t *testing.T, region, lacks string, test func(w *world)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.cloud = awstest.New(awstest.WithRegion(region))
		w.cloud.AddImage(awstest.Image{Name: "capa-ami-ubuntu-24.04-v1.31.4-1", OwnerID: "819546954734"})
		for _, letter := range lacks {
			w.cloud.AddZone(awstest.Zone{Name: region + string(letter), State: "unavailable"})
		}
		test(w)
	})
}

func testdata(t *testing.T, name string, oldAndNew ...string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".yaml")
	require.NoError(t, err)
	return strings.NewReplacer(oldAndNew...).Replace(string(data))
}

// placements counts the instances by their zone's letter, their subnet's tier or "use" tag, and their public address.
func (w *world) placements() map[string]int {
	client := ec2.NewFromConfig(w.cloud.AdminConfig())
	subnets, err := client.DescribeSubnets(w.ctx, &ec2.DescribeSubnetsInput{})
	require.NoError(w, err)
	places := map[string]string{}
	for _, s := range subnets.Subnets {
		use := "private"
		if slices.ContainsFunc(s.Tags, func(tag types.Tag) bool { return *tag.Key == "kubernetes.io/role/elb" }) {
			use = "public"
		}
		if i := slices.IndexFunc(s.Tags, func(tag types.Tag) bool { return *tag.Key == "use" }); i >= 0 {
			use = *s.Tags[i].Value
		}
		places[*s.SubnetId] = (*s.AvailabilityZone)[len(*s.AvailabilityZone)-1:] + " " + use
	}
	instances, err := client.DescribeInstances(w.ctx, &ec2.DescribeInstancesInput{})
	require.NoError(w, err)
	counts := map[string]int{}
	for _, reservation := range instances.Reservations {
		for _, in := range reservation.Instances {
			place := places[aws.ToString(in.SubnetId)]
			if in.PublicIpAddress != nil {
				place += " with address"
			}
			counts[place]++
		}
	}
	return counts
}

// workers are a pool of two with some fields, and a deployment of two with some. Empty fields leave either out.
func workers(network, pool, deployment, machine string) string {
	const infrastructure, core = "\n---\napiVersion: infrastructure.cluster.x-k8s.io/v1beta2\n", "\n---\napiVersion: cluster.x-k8s.io/v1beta1\n"
	const holder = core + "kind: %s\nmetadata: {name: %s}\nspec: {replicas: 2, template: {spec: {version: v1.31.4, infrastructureRef: {name: t}, %s}}}"
	text := infrastructure + "kind: AWSCluster\nmetadata: {name: shop}\nspec: {region: us-east-1, network: {" + network + "}}"
	if pool != "" {
		text += fmt.Sprintf(holder, "MachinePool", "pool", "") +
			infrastructure + "kind: AWSMachinePool\nmetadata: {name: t}\nspec: {awsLaunchTemplate: {instanceType: t3.large}, " + pool + "}"
	}
	if deployment+machine != "" {
		text += fmt.Sprintf(holder, "MachineDeployment", "md", deployment) +
			infrastructure + "kind: AWSMachineTemplate\nmetadata: {name: t}\nspec: {template: {spec: {instanceType: t3.large, " + machine + "}}}"
	}
	return text
}

func TestManifestsPlaceMachinesInANewVPCAsClusterAPIDoes(t *testing.T) {
	const listed = `subnets: [{id: edge, availabilityZone: us-east-1a, cidrBlock: 10.0.0.0/24, isPublic: true},
  {id: one, availabilityZone: us-east-1a, cidrBlock: 10.0.1.0/24, tags: {use: first}},
  {id: two, availabilityZone: us-east-1a, cidrBlock: 10.0.2.0/24, tags: {use: second}},
  {id: pods, availabilityZone: us-east-1a, cidrBlock: 10.0.3.0/24, tags: {use: pods, sigs.k8s.io/cluster-api-provider-aws/association: secondary}}]`
	type counts = map[string]int
	both := counts{"a first": 1, "a second": 1}
	for name, c := range map[string]struct {
		text string
		want counts
	}{
		"a filter that matches both tiers":  {testdata(t, "filter-picks-public"), counts{"a private": 3}},
		"a public pool":                     {testdata(t, "pool-public"), counts{"a public with address": 3}},
		"a wildcard in a tag's key":         {testdata(t, "filter-tag-key-wildcard"), counts{"b private": 3}},
		"an autoscaler's minimum":           {testdata(t, "deployment-autoscaled"), counts{"a private": 2, "b private": 1, "c private": 1}},
		"a pool in a zone of two subnets":   {workers(listed, "availabilityZones: [us-east-1a]", "", ""), both},
		"a pool's filter with two matches":  {workers(listed, "subnets: [{filters: [{name: tag-key, values: ['us?']}]}]", "", ""), both},
		"machines in a zone of two subnets": {workers(listed, "", "failureDomain: us-east-1a", ""), counts{"a first": 2}},
		"a public subnet by its id": {
			workers(listed, "subnets: [{id: edge}]", "", "subnet: {id: edge}"), counts{"a public with address": 4},
		},
		"a filter that matches a public subnet": {
			workers("", "", "", `subnet: {filters: [{name: "tag:Name", values: ["shop-subnet-public-*b"]}]}`), counts{"b public with address": 2},
		},
		"a pool's filters all apply": {
			workers("", `subnets: [{filters: [{name: availability-zone, values: ["*c"]}]}, {filters: [{name: tag-key, values: ["*/internal-elb"]}]}]`, "", ""),
			counts{"c private": 2},
		},
		"a subnet type without zones": {
			workers("vpc: {availabilityZoneUsageLimit: 1}", "availabilityZoneSubnetType: public", "", ""), counts{"a private": 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRegion(t, "us-east-1", "", func(w *world) {
				w.run(exitOK, "apply", "-f", w.file(c.text), "--yes")
				assert.Equal(w, c.want, w.placements())
			})
		})
	}
}

func TestAPoolIsInItsZoneWhateverLettersTheAccountHas(t *testing.T) {
	for _, lacks := range []string{"", "a", "b"} {
		inRegion(t, "ap-northeast-1", lacks, func(w *world) {
			w.run(exitOK, "convert", "-f", "testdata/pool-zone-letters.yaml")
			w.run(exitOK, "apply", "-f", w.file(w.stdout), "--yes")
			assert.Equal(w, map[string]int{"c private": 3}, w.placements())
		})
	}
	inRegion(t, "ap-northeast-1", "c", func(w *world) {
		w.run(exitFailed, "apply", "-f", "testdata/pool-zone-letters.yaml", "--yes")
		assert.Contains(w, w.stderr, "spec.availabilityZones: the network has no private subnet in ap-northeast-1c")
		assert.Empty(w, w.cloud.Writes())
	})
}

func TestManifestsPlaceMachinesInTheUsersVPCAsClusterAPIDoes(t *testing.T) {
	const vpc = `owner: {name: platform}
spec:
  network:
    vpc: {cidr: 10.0.0.0/16}
    subnets:
    - {name: open, tier: public, zone: us-east-1a, cidr: 10.0.0.0/24, tags: {use: open}, mapPublicIPs: true}
    - {name: shut, tier: public, zone: us-east-1b, cidr: 10.0.1.0/24, tags: {use: shut}}
    - {name: app, tier: private, zone: us-east-1a, cidr: 10.0.2.0/24, tags: {use: app}}
    - {name: one, tier: private, zone: us-east-1b, cidr: 10.0.3.0/24, tags: {use: one}}
    - {name: two, tier: private, zone: us-east-1b, cidr: 10.0.4.0/24, tags: {use: two}}
`
	using := func(values string) string { return `{filters: [{name: "tag:use", values: [` + values + `]}]}` }
	type counts = map[string]int
	for name, c := range map[string]struct {
		pool, deployment, machine string
		want                      counts
		refusal                   string
	}{
		"a pool's zone":                 {pool: "availabilityZones: [us-east-1b]", want: counts{"b one": 1, "b two": 1}},
		"a pool's filter":               {pool: "subnets: [" + using("shut, one, two") + "]", want: counts{"b one": 1, "b two": 1}},
		"a failure domain":              {deployment: "failureDomain: us-east-1b", want: counts{"b two": 2}},
		"a filter of both tiers":        {machine: "subnet: " + using("open, one"), want: counts{"b one": 2}},
		"a filter and a public address": {machine: "publicIP: true, subnet: " + using("app, shut"), want: counts{"b shut with address": 2}},
		"a subnet that gives addresses": {machine: "subnet: {id: OPEN}", want: counts{"a open with address": 2}},
		"a subnet that gives none":      {machine: "subnet: {id: SHUT}", refusal: "is public and assigns no public addresses"},
		"a public pool with no address": {
			pool: "availabilityZones: [us-east-1b], availabilityZoneSubnetType: public", refusal: "is public and assigns no public addresses",
		},
		"an address in a private subnet": {machine: "publicIP: true, subnet: {id: APP}", refusal: "publicIP: needs a public subnet"},
		"a filter with no match":         {machine: "subnet: " + using("none"), refusal: "subnet.filters: match no subnet"},
		"a zone with no subnet":          {pool: "availabilityZones: [us-east-1b, us-east-1c]", refusal: "no private subnet in us-east-1c"},
	} {
		t.Run(name, func(t *testing.T) {
			inRegion(t, "us-east-1", "", func(w *world) {
				w.run(exitOK, "apply", "-f", w.file(vpc), "--yes", "-o", "json")
				built := decode[outcome](w).Outputs.Network
				ids := []string{"VPC", built.VPCID}
				for _, name := range []string{"open", "shut", "app", "one", "two"} {
					ids = append(ids, strings.ToUpper(name), built.Subnets[name].ID)
				}
				const network = "vpc: {id: VPC}, subnets: [{id: OPEN}, {id: SHUT}, {id: APP}, {id: TWO}, {id: ONE, availabilityZone: us-east-1c}]"
				file := w.file(strings.NewReplacer(ids...).Replace(workers(network, c.pool, c.deployment, c.machine)))
				if c.refusal != "" {
					w.run(exitFailed, "apply", "-f", file, "--yes")
					assert.Contains(w, w.stderr, c.refusal)
					assert.Empty(w, w.cloud.Writes())
					return
				}
				w.run(exitOK, "policy", "-f", file)
				require.NoError(w, w.cloud.SetPolicies([]byte(w.stdout)))
				w.run(exitOK, "apply", "-f", file, "--yes")
				assert.Equal(w, c.want, w.placements())
			})
		})
	}
}

func TestASimulatedPoolGetsTheSubnetThatTheManifestShowsInItsZone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutAWS()
		w.run(exitOK, "plan", "-f", "testdata/pool-zone-existing-vpc.yaml", "--simulate", "--strict")
		_, group, _ := strings.Cut(w.stdout, "+ scaling-group pool")
		assert.Contains(w, group, "subnet-0bbb")
		assert.NotContains(w, group, "subnet-0aaa")
	})
}

func TestASimulatedRegionHasItsUsualZones(t *testing.T) {
	for region, want := range map[string]string{"ap-northeast-1": "acd", "ca-central-1": "abd", "eu-west-1": "abc"} {
		inWorld(t, func(w *world) {
			w.withoutAWS()
			definition := "owner: {name: c}\nregion: " + region + "\nspec: {network: {vpc: {cidr: 10.0.0.0/16}, %s}}"
			w.run(exitOK, "outputs", "-f", w.file(fmt.Sprintf(definition, "zoneCount: 3")), "--simulate", "-o", "json")
			for i, letter := range want {
				assert.Equal(w, region+string(letter), decode[cluster.Output](w).Network.Subnets[fmt.Sprint("private-", i+1)].Zone)
			}
			assert.Empty(w, w.stderr)

			w.run(exitOK, "apply", "-f", w.file(fmt.Sprintf(definition, "zones: ["+region+"e, abc1-az1]")), "--simulate", "--yes")
			assert.Contains(w, w.stderr, "most accounts have no zone "+region+"e")
		})
	}
}

func TestAFilterThatCannotBeLookedUpIsAnError(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutAWS()
		file := w.file(workers("vpc: {id: vpc-1}, subnets: [{id: subnet-1}]", "", "", "subnet: {filters: [{name: tag-key, values: [a]}]}"))
		for _, command := range []string{"convert", "policy"} {
			w.run(exitFailed, command, "-f", file)
			assert.Contains(w, w.stderr, "subnet.filters: cannot be evaluated")
		}
	})
}
