package cluster_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

// The files in testdata/v1-service are to a production service what those in testdata/v1 are to a plain
// cluster: rules, flow logs, a scaling group that has had one rollout, a role and DNS names.

func storedService(name string) string {
	return string(must(os.ReadFile(filepath.Join("testdata", "v1-service", name))))
}

func withStoredService(t *testing.T, test func(t *testing.T, a *account, spec cluster.Spec, statePath string)) {
	t.Helper()
	var spec cluster.Spec
	decoder := json.NewDecoder(strings.NewReader(storedService("spec.json")))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&spec))
	inAccount(t, func(t *testing.T, a *account) {
		path := filepath.Join(t.TempDir(), "state.json")
		a.scope = scope.NewFile(owner, path)
		out := a.settle(spec)
		admitToDefaultGroup(a, out.Network.VPCID, out.SecurityGroups["web"].ID)
		spec.ScalingGroups[0].Rollout.Revision = "second"
		a.settle(spec)
		time.Sleep(10 * time.Minute)
		a.settle(spec)
		test(t, a, spec, path)
	})
}

// admitToDefaultGroup lets the load balancer check the members, to which the stored spec gives no group.
func admitToDefaultGroup(a *account, vpcID, peerID string) {
	group := must(a.console.DescribeSecurityGroups(a.ctx, &ec2.DescribeSecurityGroupsInput{Filters: []types.Filter{
		{Name: aws.String("vpc-id"), Values: []string{vpcID}}, {Name: aws.String("group-name"), Values: []string{"default"}},
	}})).SecurityGroups[0]
	must(a.console.AuthorizeSecurityGroupIngress(a.ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: []types.IpPermission{{
		IpProtocol: aws.String("tcp"), FromPort: aws.Int32(80), ToPort: aws.Int32(80), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &peerID}},
	}}}))
}

// chosenForService adds to chosenByAWS what only a service has.
func chosenForService(a *account) choices {
	chosen, out := chosenByAWS(a), cluster.Outputs(must(a.scope.Load(a.ctx)))
	maps.DeleteFunc(chosen, func(value, _ string) bool { return value == "2" }) // The template's version is no choice.
	for name, arn := range out.LoadBalancers["front"].RuleARNs {
		chosen[arn] = "${rule " + name + "}"
	}
	for _, r := range a.Resources(awstest.KindInstance) {
		if r.Tags["awsinfra:member-of"] != "" {
			chosen[r.ID] = "${member}"
		}
	}
	// An Elastic IP is also its machine's address.
	chosen[out.Network.ElasticIPs["gate"].PublicIP] = "${address gate publicIP}"
	return chosen
}

func TestAStoredServiceIsBuiltAsItWas(t *testing.T) {
	withStoredService(t, func(t *testing.T, a *account, _ cluster.Spec, statePath string) {
		chosen := chosenForService(a)
		// The note that a group has served is kept only while traffic moves to it.
		state := strings.Replace(storedService("state.json"), `"attached": "true",`+"\n          ", "", 1)
		assert.Equal(t, state, chosen.hide(string(must(os.ReadFile(statePath)))))

		got := describe(a, chosen)
		// This digest has a hash of an ARN that AWS chose.
		group, arn := got["scaling-group web"], a.Resources(awstest.KindTargetGroup)[0].ID
		added := tags.Digest(group.Tags["awsinfra:added"])
		assert.True(t, added.Has(arn))
		group.Tags["awsinfra:added"] = string(added.Without(arn))

		var want map[string]description
		require.NoError(t, json.Unmarshal([]byte(storedService("resources.json")), &want))
		// The recording has no marks.
		for label, d := range want {
			switch {
			case label == "instance gate":
				d.Tags["awsinfra:launch"] += "." + string(tags.DigestOf("sourceDestCheck", "elasticIP"))
			case label == "address gate":
				d.Tags["awsinfra:id"] = "${address gate}"
			case strings.HasSuffix(label, " gate") && d.Tags["awsinfra:launch"] != "":
				d.Tags["awsinfra:launch"] += "." + string(tags.DigestOf("elasticIP"))
			}
		}
		require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
		for label := range want {
			assert.Equal(t, want[label].Tags, got[label].Tags, label)
			assert.Subset(t, got[label].Config, want[label].Config, label)
		}
	})
}

// nameField matches what a create calls its resource. A zone's caller reference ends in the time, which is left out.
var nameField = regexp.MustCompile(`"(Name|\w+(?:Group|Template|Role|Profile|Hook|Policy)Name|VersionDescription|CallerReference)":"([^"]*?)(?:-\d{18,})?"`)

func TestAStoredServicesNamesNeverChange(t *testing.T) {
	withStoredService(t, func(t *testing.T, a *account, _ cluster.Spec, _ string) {
		var got []string
		for _, call := range a.Writes() {
			if strings.HasPrefix(call.Action, "Create") {
				for _, field := range nameField.FindAllStringSubmatch(string(must(json.Marshal(call.Input))), -1) {
					got = append(got, call.Action+" "+field[1]+" "+field[2])
				}
			}
		}
		slices.Sort(got)
		assert.Equal(t, storedService("names.txt"), strings.Join(slices.Compact(got), "\n")+"\n")
	})
}

func TestAStoredServicesStateFileSettles(t *testing.T) {
	withStoredService(t, func(t *testing.T, a *account, spec cluster.Spec, path string) {
		require.NoError(t, os.WriteFile(path, []byte(chosenForService(a).show(storedService("state.json"))), 0o600))
		file := &countedFile{File: scope.NewFile(owner, path)}
		a.ResetCalls()
		assert.True(t, must(cluster.New(a.Config()).Reconcile(a.ctx, file, spec)).Ready)
		assert.Empty(t, a.Writes())
		assert.Zero(t, file.saves)
	})
}

func TestTheUsersRouteTableIsMarkedAsItWas(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		users := a.usersNetwork(1)
		table := users.Subnets["private-1"].RouteTableID
		before := a.resource(table).Tags
		a.settle(cluster.Spec{Network: network.Spec{
			VPC: network.VPC{ID: users.VPCID}, Subnets: []network.Subnet{{ID: users.Subnets["private-1"].ID}},
			RouteTables: []network.RouteTable{{ID: table, Routes: []network.Route{{Destination: "192.0.2.0/24", Target: a.AddTransitGateway()}}}},
			Endpoints:   []network.Endpoint{{Service: "s3", RouteTables: []string{table}}},
		}})
		assert.Equal(t, tags.Merge(before, map[string]string{"awsinfra:mark:77a4b08e863d2c3a": "7hf6iOkiUE 9K4fL"}), a.resource(table).Tags)
		assert.Equal(t, string(tags.DigestOf(table)), a.Resources(awstest.KindEndpoint)[0].Tags["awsinfra:tables"])
	})
}
