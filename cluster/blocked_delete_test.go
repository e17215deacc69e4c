package cluster_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/network"
)

// launchByHand launches an instance that is nobody's.
func (a *account) launchByHand(subnetID string) (id string) {
	return *must(a.console.RunInstances(a.ctx, &ec2.RunInstancesInput{
		ImageId: aws.String(awstest.ImageAMD64), InstanceType: types.InstanceTypeT3Large, SubnetId: &subnetID, MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
	})).Instances[0].InstanceId
}

func TestABlockedDeleteLeavesAnInstanceItsNetwork(t *testing.T) {
	stayers := map[string]func(r running) (id string){
		"a stranger's": func(r running) string { return r.launchByHand(r.out.Network.Subnets["private-1"].ID) },
		"a protected one": func(r running) string {
			id := r.out.Machines["app"].ID
			must(r.console.ModifyInstanceAttribute(r.ctx, &ec2.ModifyInstanceAttributeInput{
				InstanceId: &id, DisableApiTermination: &types.AttributeBooleanValue{Value: aws.Bool(true)},
			}))
			return id
		},
	}
	for name, stay := range stayers {
		t.Run(name, func(t *testing.T) {
			spec := withExtras()
			spec.Network.ZoneCount, spec.Network.NAT, spec.Network.VPC.IPv6 = 3, network.NAT{}, true
			spec.Network.Endpoints = []network.Endpoint{{Service: "s3"}, {Service: "sts", Subnets: []string{"private-2"}}}
			spec.Machines = []cluster.Machine{{Instance: large}}
			spec.Machines[0].Name, spec.Machines[0].Subnet.Name = "app", "private-1"
			withRunning(t, spec, func(t *testing.T, r running) {
				id, net := stay(r), r.out.Network
				private, public, nat := net.Subnets["private-1"], net.Subnets["public-1"], net.NATGateways["us-east-1a"]
				needed := func() (all []awstest.Resource) {
					for _, id := range []string{
						private.ID, private.RouteTableID, public.ID, public.RouteTableID, nat.ID, nat.AllocationID, net.InternetGatewayID,
						net.EgressOnlyGatewayID, net.NetworkACLIDs["inner"], net.FlowLogIDs["audit"], net.Endpoints["sts"].ID,
					} {
						all = append(all, r.resource(id))
					}
					return all
				}
				before := needed()

				r.restart()
				err := r.deleteAllItCan(cluster.DeleteOptions{})
				require.ErrorIs(t, err, awserrors.Blocked)
				require.ErrorContains(t, err, id)
				assert.Equal(t, before, needed())
				assert.Len(t, r.Resources(awstest.KindNATGateway), 2, "that of the zone with neither instance nor endpoint goes")

				require.NoError(t, r.KillInstance(id, "Client.UserInitiatedShutdown"))
				r.delete()
				assert.Empty(t, r.Resources())
			})
		})
	}
}

func TestAPruneThatCannotSeeIntoASubnetRemovesNothing(t *testing.T) {
	spec := cluster.Spec{Network: network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 2}, Prune: true}
	withRunning(t, spec, func(t *testing.T, r running) {
		r.launchByHand(r.out.Network.Subnets["private-2"].ID)
		r.Inject(awstest.Fault{Action: "DescribeNetworkInterfaces", Count: awstest.Always, Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
		spec.Network.ZoneCount = 1
		_, err := r.pass(spec)()
		require.ErrorIs(t, err, awserrors.Denied)
		assert.Empty(t, r.Writes())
	})
}
