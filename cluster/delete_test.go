package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func (a *account) deleteAllItCan(opts cluster.DeleteOptions) error {
	_, err := cluster.UntilReady(a.ctx, func(context.Context) (plan.Result, error) { return a.deletePass(opts)() }, cluster.RepeatOptions{})
	return err
}

func (a *account) allowFrom(groupID, peerID string) {
	must(a.console.AuthorizeSecurityGroupIngress(a.ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &groupID, IpPermissions: []types.IpPermission{
		{IpProtocol: aws.String("-1"), UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &peerID}}},
	}}))
}

// services makes what Kubernetes does for two Services and a node, and returns the IDs.
func (a *account) services(name string, net network.Output, key, value string) (group, balancer, classic, targetGroup, eni string) {
	subnets := net.SubnetIDs(network.Public)
	group = *must(a.console.CreateSecurityGroup(a.ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &net.VPCID, GroupName: aws.String("k8s-elb-" + name), Description: aws.String("for a Service"),
		TagSpecifications: ec2api.TagOnCreate(map[string]string{key: value}, types.ResourceTypeSecurityGroup),
	})).GroupId
	classic = name + "-classic"
	must(elb.NewFromConfig(a.AdminConfig()).CreateLoadBalancer(a.ctx, &elb.CreateLoadBalancerInput{
		LoadBalancerName: &classic, Subnets: subnets, SecurityGroups: []string{group}, Tags: []elbtypes.Tag{{Key: &key, Value: &value}},
		Listeners: []elbtypes.Listener{{Protocol: aws.String("TCP"), LoadBalancerPort: 80, InstancePort: aws.Int32(30080)}},
	}))
	v2, marks := elbv2.NewFromConfig(a.AdminConfig()), []v2types.Tag{{Key: &key, Value: &value}}
	balancer = *must(v2.CreateLoadBalancer(a.ctx, &elbv2.CreateLoadBalancerInput{
		Name: &name, Type: v2types.LoadBalancerTypeEnumNetwork, Subnets: subnets, Tags: marks,
	})).LoadBalancers[0].LoadBalancerArn
	targetGroup = *must(v2.CreateTargetGroup(a.ctx, &elbv2.CreateTargetGroupInput{
		Name: &name, VpcId: &net.VPCID, Protocol: v2types.ProtocolEnumTcp, Port: aws.Int32(30080), Tags: marks,
	})).TargetGroups[0].TargetGroupArn
	must(v2.CreateListener(a.ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: &balancer, Protocol: v2types.ProtocolEnumTcp, Port: aws.Int32(80),
		DefaultActions: []v2types.Action{{Type: v2types.ActionTypeEnumForward, TargetGroupArn: &targetGroup}},
	}))
	eni = *must(a.console.CreateNetworkInterface(a.ctx, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &net.SubnetIDs(network.Private)[0], Description: aws.String("aws-K8S-i-0123"),
	})).NetworkInterface.NetworkInterfaceId
	return group, balancer, classic, targetGroup, eni
}

func TestWhatKubernetesLeftBlocksUnlessOptedIn(t *testing.T) {
	for key, value := range map[string]string{clusterTag: "owned", "elbv2.k8s.aws/cluster": "demo"} {
		inAccount(t, func(t *testing.T, a *account) {
			a.services("elsewhere", a.usersNetwork(1), key, value)
			time.Sleep(time.Hour) // Until its balancer is active.
			before := a.Resources()
			spec, optIn := reference(1).Spec(), cluster.DeleteOptions{KubernetesCluster: "demo"}
			a.AllowOnly(must(cluster.IAMPolicy(owner, spec, cluster.PolicyOptions{Region: "us-east-1", Delete: optIn})).Actions()...)
			out := a.settle(spec)
			group, balancer, classic, targetGroup, eni := a.services("web", out.Network, key, value)
			a.allowFrom(out.SecurityGroups[cluster.CloudControllerGroup].ID, group)
			a.allowFrom(group, out.SecurityGroups[cluster.NodeGroup].ID)

			planned := must(a.service.PlanDelete(a.ctx, a.scope, optIn)).String()
			for _, id := range []string{group, balancer, classic, targetGroup, eni} {
				assert.Contains(t, planned, id)
			}
			for _, opts := range []cluster.DeleteOptions{{}, {KubernetesCluster: "another"}} {
				err := a.deleteAllItCan(opts)
				require.ErrorIs(t, err, awserrors.Blocked)
				for _, id := range []string{group, balancer, classic} {
					require.ErrorContains(t, err, id)
					a.resource(id)
				}
			}
			passtest.Ready(t, a.deletePass(optIn))
			assert.Equal(t, before, a.Resources())
		}, awstest.WithTimings(awstest.RealisticTimings()))
	}
}

func TestOptInClearsEverythingInOneGo(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		out := a.settle(reference(1).Spec())
		group, _, _, _, _ := a.services("web", out.Network, clusterTag, "owned")
		a.allowFrom(out.SecurityGroups[cluster.CloudControllerGroup].ID, group)
		a.allowFrom(group, out.SecurityGroups[cluster.NodeGroup].ID)
		passtest.Ready(t, a.deletePass(cluster.DeleteOptions{KubernetesCluster: "demo"}))
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestOptInClearsNothingFromTheUsersVPC(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		users := a.usersNetwork(1)
		a.services("web", users, clusterTag, "owned")
		before := a.Resources()
		k := reference(0)
		k.Network = byID(users, "public-1", "private-1")
		a.settle(k.Spec())
		passtest.Ready(t, a.deletePass(cluster.DeleteOptions{KubernetesCluster: "demo"}))
		assert.Equal(t, before, a.Resources())
	})
}

func TestOptInLeavesAnotherPersonsEndpointAndNamesIt(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		net := a.settle(reference(0).Spec()).Network
		a.services("web", net, clusterTag, "owned")
		endpoint := must(a.console.CreateVpcEndpoint(a.ctx, &ec2.CreateVpcEndpointInput{
			VpcId: &net.VPCID, ServiceName: aws.String("com.amazonaws.us-east-1.sts"), VpcEndpointType: types.VpcEndpointTypeInterface,
			SubnetIds: net.SubnetIDs(network.Private)[:1],
		})).VpcEndpoint.VpcEndpointId
		err := a.deleteAllItCan(cluster.DeleteOptions{KubernetesCluster: "demo"})
		require.ErrorIs(t, err, awserrors.Blocked)
		require.ErrorContains(t, err, "vpc-endpoint "+*endpoint+` ("com.amazonaws.us-east-1.sts")`)
		assert.Len(t, a.Resources(awstest.KindSubnet), 2, "its own, and that of its NAT gateway")
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestDeleteWaitsForWhatLingersWithoutBlockingOrFailing(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(reference(1).Spec())
		var waited []string
		passtest.Ready(t, func() (plan.Result, error) {
			start := time.Now()
			result, err := a.deletePass(cluster.DeleteOptions{})()
			assert.Zero(t, time.Since(start))
			for _, wait := range result.Waits {
				waited = append(waited, wait.Kind)
			}
			return result, err
		})
		assert.Subset(t, waited, []string{"instance", "nat-gateway", "security-group"})
		for _, call := range a.calls("ReleaseAddress") {
			assert.Empty(t, call.ErrorCode, "an address is released only once its gateway is gone")
		}
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestDeleteRespectsProtectionAndRemovesTheRest(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := reference(1).Spec()
		spec.LoadBalancers[0].DeletionProtection = true
		protected := a.settle(spec).Machines["worker-0"].ID
		must(a.console.ModifyInstanceAttribute(a.ctx, &ec2.ModifyInstanceAttributeInput{
			InstanceId: &protected, DisableApiTermination: &types.AttributeBooleanValue{Value: aws.Bool(true)},
		}))
		err := a.deleteAllItCan(cluster.DeleteOptions{})
		require.ErrorIs(t, err, awserrors.Blocked)
		require.ErrorContains(t, err, protected+" has termination protection")
		require.ErrorContains(t, err, "has deletion protection")
		assert.Len(t, a.Resources(awstest.KindInstance, awstest.KindLoadBalancer), 2)
		assert.Len(t, a.Resources(awstest.KindNATGateway), 1, "the protected worker keeps its way out")
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestDeleteSpansPartsAndPruneDoesNot(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		k := reference(0)
		spec := k.Spec()
		a.settle(spec)
		machine := k.WorkerMachine("m", large).Instance
		machine.Subnet.Name = "private-2"
		machines, part := instance.New(a.Config()), scope.NewMemory(scope.Owner{Name: owner.Name, Part: "m"})
		passtest.Ready(t, func() (plan.Result, error) {
			return machines.Reconcile(a.ctx, part, instance.Spec{Instances: []instance.Instance{machine}})
		})
		spec.Prune = true
		a.settle(spec)
		assert.Len(t, a.Resources(awstest.KindInstance), 5)
		a.delete()
		assert.Empty(t, a.Resources())
	})
}

func TestDefaultGroupsReferenceIsRevokedAsPlanned(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		out := a.settle(reference(0).Spec())
		found := must(a.console.DescribeSecurityGroups(a.ctx, &ec2.DescribeSecurityGroupsInput{
			Filters: []types.Filter{{Name: aws.String("group-name"), Values: []string{"default"}}},
		})).SecurityGroups[0].GroupId
		a.allowFrom(*found, out.SecurityGroups[cluster.NodeGroup].ID)
		assert.Contains(t, must(a.service.PlanDelete(a.ctx, a.scope, cluster.DeleteOptions{})).String(), *found)
		a.delete()
		assert.Empty(t, a.Resources())
	})
}

func TestPruneRefusesToStrandAListedMachine(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		k := reference(0)
		a.settle(k.Spec())
		before := a.Resources()

		k.Network.ZoneCount = 2
		spec := k.Spec()
		spec.Prune = true
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Invalid)
		require.ErrorContains(t, err, "machines[3]: control-plane-2 is in the subnet private-3, which prune would delete")
		assert.Equal(t, before, a.Resources())

		spec.Machines = spec.Machines[:3]
		assert.Len(t, a.settle(spec).Network.Subnets, 4)
	})
}
