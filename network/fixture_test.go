package network_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

var owner = scope.Owner{Name: "demo"}

// account is a simulated account with one controller, and a person at the console.
type account struct {
	*awstest.Cloud
	t       passtest.T
	ctx     context.Context
	service *network.Service
	scope   scope.Scope
	console *ec2.Client
}

func newAccount(t passtest.T, opts ...awstest.Option) *account {
	cloud := awstest.New(opts...)
	a := &account{Cloud: cloud, t: t, ctx: context.Background(), console: ec2.NewFromConfig(cloud.AdminConfig())}
	a.restart()
	return a
}

// inAccount runs a test in simulated time.
func inAccount(t *testing.T, test func(t *testing.T, a *account), opts ...awstest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newAccount(t, opts...)) })
}

// restart starts a new process with no status.
func (a *account) restart() {
	a.service, a.scope = network.New(a.Config()), scope.NewMemory(owner)
}

func (a *account) pass(spec network.Spec) passtest.Pass {
	return func() (plan.Result, error) { return a.service.Reconcile(a.ctx, a.scope, spec) }
}

func (a *account) settle(spec network.Spec) network.Output {
	a.t.Helper()
	return network.Outputs(passtest.Settle(a.t, a.pass(spec)).Status)
}

func (a *account) deletePass() (plan.Result, error) {
	return a.service.Delete(a.ctx, a.scope, network.DeleteOptions{})
}

func (a *account) delete() {
	a.t.Helper()
	require.Empty(a.t, passtest.Ready(a.t, a.deletePass).Status.Resources)
}

func (a *account) count(kind awstest.Kind) int { return len(a.Resources(kind)) }

func (a *account) calls(action string) (n int) {
	for _, call := range a.Calls() {
		if call.Action == action {
			n++
		}
	}
	return n
}

func (a *account) tagsOf(id string) map[string]string {
	for _, resource := range a.Resources() {
		if resource.ID == id {
			return resource.Tags
		}
	}
	require.Fail(a.t, "no resource "+id)
	return nil
}

// routes maps the destinations of a table's routes, local ones aside, to their targets.
func (a *account) routes(tableID string) map[string]string {
	out := must(a.console.DescribeRouteTables(a.ctx, &ec2.DescribeRouteTablesInput{RouteTableIds: []string{tableID}}))
	routes := map[string]string{}
	for _, r := range out.RouteTables[0].Routes {
		target := aws.ToString(r.GatewayId) + aws.ToString(r.NatGatewayId) + aws.ToString(r.TransitGatewayId) +
			aws.ToString(r.EgressOnlyInternetGatewayId) + aws.ToString(r.VpcPeeringConnectionId)
		if target != "local" {
			routes[aws.ToString(r.DestinationCidrBlock)+aws.ToString(r.DestinationIpv6CidrBlock)+aws.ToString(r.DestinationPrefixListId)] = target
		}
	}
	return routes
}

func (a *account) tag(id, key, value string) {
	must(a.console.CreateTags(a.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: &key, Value: &value}}}))
}

// openDefaultGroup lets anything in the one VPC connect to the endpoints that list no group.
func (a *account) openDefaultGroup() {
	must(a.console.AuthorizeSecurityGroupIngress(a.ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       must(a.console.DescribeSecurityGroups(a.ctx, nil)).SecurityGroups[0].GroupId,
		IpPermissions: []types.IpPermission{{IpProtocol: aws.String("-1"), IpRanges: []types.IpRange{{CidrIp: aws.String("10.0.0.0/8")}}}},
	}))
}

// usersNetwork builds a network of someone else's, with a NAT gateway, in the given range.
func (a *account) usersNetwork(spec network.Spec) network.Output {
	service, sc := network.New(a.AdminConfig()), scope.NewMemory(scope.Owner{Name: "platform-team"})
	result := passtest.Ready(a.t, func() (plan.Result, error) { return service.Reconcile(a.ctx, sc, spec) })
	return network.Outputs(result.Status)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func zones(count int32) network.Spec {
	return network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: count}
}

func byID(out network.Output, names ...string) network.Spec {
	spec := network.Spec{VPC: network.VPC{ID: out.VPCID}}
	for _, name := range names {
		spec.Subnets = append(spec.Subnets, network.Subnet{ID: out.Subnets[name].ID})
	}
	return spec
}
