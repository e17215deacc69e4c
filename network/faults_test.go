package network_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/ec2api"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

type unsavable struct{ scope.Scope }

func (unsavable) Save(context.Context, scope.Status) error {
	return errors.New("no status subresource")
}

func TestOneVPCWhenNoStatusCanBeSaved(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		for range 5 {
			a.restart()
			a.scope = unsavable{a.scope}
			_, err := a.pass(zones(2))()
			require.ErrorIs(t, err, awserrors.Unsaved)
		}
		assert.Equal(t, 1, a.calls("CreateVpc"))
		assert.Equal(t, 2, a.count(awstest.KindNATGateway))
	})
}

func TestOneVPCWhenItsAttributeCallIsDenied(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		allow := a.Inject(awstest.Fault{Action: "ModifyVpcAttribute", Count: awstest.Always, Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
		for range 3 {
			_, err := passtest.Run(t, a.pass(zones(1)))
			require.ErrorIs(t, err, awserrors.Denied)
			require.ErrorContains(t, err, "ec2:ModifyVpcAttribute")
		}
		allow()
		id := a.settle(zones(1)).VPCID
		attribute := must(a.console.DescribeVpcAttribute(a.ctx, &ec2.DescribeVpcAttributeInput{VpcId: &id, Attribute: types.VpcAttributeNameEnableDnsHostnames}))
		assert.True(t, *attribute.EnableDnsHostnames.Value)
		assert.Equal(t, 1, a.calls("CreateVpc"))
	})
}

func TestCreatesEachOnceWhileReadsLag(t *testing.T) {
	for seed := range uint64(10) {
		inAccount(t, func(t *testing.T, a *account) {
			a.SetLag(awstest.Lag{For: 40 * time.Second})
			spec := everything(a)
			passtest.Ready(t, a.pass(spec))
			time.Sleep(time.Minute)
			passtest.Ready(t, a.pass(spec))
			created := map[string]int{}
			for _, call := range a.Writes() {
				created[call.Action] += min(len(call.Created), 1)
			}
			for action, want := range map[string]int{
				"CreateVpc": 1, "CreateInternetGateway": 1, "AllocateAddress": 2, "CreateNatGateway": 2, "CreateRouteTable": 5, "CreateVpcEndpoint": 2,
			} {
				assert.Equal(t, want, created[action], "%s, seed %d", action, seed)
			}
		}, awstest.WithSeed(seed))
	}
}

func TestLostReplyMakesNoDuplicate(t *testing.T) {
	for _, action := range []string{"CreateVpc", "CreateInternetGateway", "AllocateAddress", "CreateNatGateway", "CreateRouteTable", "CreateSubnet"} {
		t.Run(action, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				a.Inject(awstest.Fault{Action: action, Effect: awstest.Effect{LoseReply: true, Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
				_, _ = a.pass(zones(1))() // It may or may not fail.
				a.service = network.New(a.Config())
				a.settle(zones(1))
				for _, call := range a.Writes() {
					assert.Empty(t, call.Deleted, "a duplicate was swept by %s", call)
				}
				assert.Len(t, a.Resources(awstest.KindVPC, awstest.KindInternetGateway, awstest.KindAddress, awstest.KindNATGateway), 4)
			})
		})
	}
}

func (a *account) duplicateVPC() string {
	all := tags.Identify(owner).For("main")
	return *must(a.console.CreateVpc(a.ctx, &ec2.CreateVpcInput{
		CidrBlock: aws.String("10.0.0.0/16"), TagSpecifications: ec2api.TagOnCreate(all, types.ResourceTypeVpc),
	})).Vpc.VpcId
}

func TestSweepsUnusedDuplicates(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		out := a.settle(zones(1))
		before := a.Resources()
		for range 3 {
			a.duplicateVPC()
			must(a.console.CreateInternetGateway(a.ctx, &ec2.CreateInternetGatewayInput{
				TagSpecifications: ec2api.TagOnCreate(tags.Identify(owner).For("main"), types.ResourceTypeInternetGateway),
			}))
			must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{
				TagSpecifications: ec2api.TagOnCreate(tags.Identify(owner).For("us-east-1a"), types.ResourceTypeElasticIp),
			}))
		}
		a.restart()
		assert.Equal(t, out, a.settle(zones(1)))
		assert.Equal(t, before, a.Resources())
	})
}

func TestTwoVPCsInUseAreAConflictThatDeleteClears(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		first, second := a.settle(zones(1)).VPCID, a.duplicateVPC()
		must(a.console.CreateSubnet(a.ctx, &ec2.CreateSubnetInput{
			VpcId: &second, CidrBlock: aws.String("10.0.0.0/22"), TagSpecifications: ec2api.TagOnCreate(tags.Identify(owner).For("public-1"), types.ResourceTypeSubnet),
		}))
		a.ResetCalls()
		_, err := a.pass(zones(1))()
		require.ErrorIs(t, err, awserrors.Conflict)
		require.ErrorContains(t, err, first)
		require.ErrorContains(t, err, second)
		assert.Empty(t, a.Writes())
		a.delete()
		assert.Empty(t, a.Resources())
	})
}

func TestFailedNATGatewayIsReportedAndReplaced(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.FailNextNATGateway("InternalError")
		_, err := passtest.Run(t, a.pass(zones(3)))
		require.ErrorContains(t, err, "InternalError")
		assert.False(t, awserrors.Permanent(err) || awserrors.NeedsPerson(err))

		out := a.settle(zones(3))
		assert.Equal(t, 4, a.calls("CreateNatGateway"))
		assert.Equal(t, 3, a.calls("AllocateAddress"))
		for _, name := range []string{"private-1", "private-2", "private-3"} {
			subnet := out.Subnets[name]
			gateway := out.NATGateways[subnet.Zone]
			assert.Equal(t, subnet.Zone, a.tagsOf(gateway.AllocationID)[tags.NameKey])
			assert.Equal(t, gateway.ID, a.routes(subnet.RouteTableID)["0.0.0.0/0"])
		}
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestDeleteWaitsForGatewaysWithoutBlockingOrFailing(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.settle(zones(1))
		start := time.Now()
		result, err := a.deletePass()
		require.NoError(t, err)
		assert.Zero(t, time.Since(start))
		assert.False(t, result.Ready)
		assert.Positive(t, result.RequeueAfter)
		assert.Equal(t, "nat-gateway", result.Waits[0].Kind)
		assert.Zero(t, a.calls("ReleaseAddress"))

		a.delete()
		assert.Equal(t, 1, a.calls("ReleaseAddress"))
		assert.Empty(t, a.Resources())
	}, awstest.WithTimings(awstest.RealisticTimings()))
}

func TestDeleteWaitsOutAnUnansweredCreate(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.Inject(awstest.Fault{Action: "CreateVpc", Effect: awstest.Effect{LoseReply: true, Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
		_, err := a.pass(zones(1))()
		require.Error(t, err)
		a.service = network.New(a.Config())
		a.delete()
		assert.Empty(t, a.Resources())
	})
}

func TestDeleteNamesWhatBlocksItAndRemovesTheRest(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		out := a.settle(zones(2))
		eni := must(a.console.CreateNetworkInterface(a.ctx, &ec2.CreateNetworkInterfaceInput{
			SubnetId: aws.String(out.Subnets["private-1"].ID), Description: aws.String("aws-K8S-i-0123"),
		})).NetworkInterface.NetworkInterfaceId
		endpoint := must(a.console.CreateVpcEndpoint(a.ctx, &ec2.CreateVpcEndpointInput{
			VpcId: &out.VPCID, ServiceName: aws.String("com.amazonaws.us-east-1.s3"),
		})).VpcEndpoint.VpcEndpointId

		var err error
		for range 3 {
			_, err = a.deletePass()
		}
		require.ErrorIs(t, err, awserrors.Blocked)
		require.ErrorContains(t, err, "network-interface "+*eni+` ("aws-K8S-i-0123")`)
		require.ErrorContains(t, err, "vpc-endpoint "+*endpoint+` ("com.amazonaws.us-east-1.s3")`)
		assert.Len(t, awserrors.Split(err), 2)
		assert.Equal(t, 2, a.count(awstest.KindSubnet), "the interface's, and its NAT gateway's")
		assert.Len(t, a.Resources(awstest.KindNATGateway, awstest.KindAddress, awstest.KindInternetGateway), 3)
	})
}

// EC2 says that a gateway does not exist until someone has attached it to the VPC.
func TestRouteToAnUnattachedGatewayWaitsForAPerson(t *testing.T) {
	refusals := map[string]awstest.Effect{
		"tgw-0a1": {Code: "InvalidTransitGatewayID.NotFound"},
		"pcx-0a1": {Code: "InvalidVpcPeeringConnectionID.NotFound"},
		"vgw-0a1": {Code: "InvalidGatewayID.NotFound"},
		"vgw-0a2": {Code: "InvalidParameterValue", Message: "route table rtb-1 and network gateway vgw-0a2 belong to different networks"},
	}
	for target, refusal := range refusals {
		for _, action := range []string{"CreateRoute", "ReplaceRoute"} {
			inAccount(t, func(t *testing.T, a *account) {
				spec := zones(1)
				if action == "ReplaceRoute" {
					spec.Private.Routes = []network.Route{{Destination: "172.16.0.0/12", Target: a.AddTransitGateway()}}
				}
				a.settle(spec)
				a.Inject(awstest.Fault{Action: action, Count: awstest.Always, Effect: refusal})
				spec.Private.Routes = []network.Route{{Destination: "172.16.0.0/12", Target: target}}
				result, err := a.pass(spec)()
				require.ErrorIs(t, err, awserrors.Conflict, target)
				require.ErrorContains(t, err, target+" must exist and be attached to the VPC")
				assert.Positive(t, result.RequeueAfter)
			})
		}
	}
}

func TestRouteThatIsDroppedWhileReadsHideItIsStillDeleted(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		table := a.settle(spec).Subnets["private-1"].RouteTableID
		a.Inject(awstest.Fault{Action: "CreateRoute", Effect: awstest.Effect{Lag: awstest.Lag{For: 4 * time.Minute, Hidden: true}}})
		spec.Private.Routes = []network.Route{{Destination: "172.16.0.0/12", Target: a.AddTransitGateway()}}
		passtest.Ready(t, a.pass(spec))
		require.Len(t, a.routes(table), 2)

		a.restart()
		a.settle(zones(1))
		assert.Len(t, a.routes(table), 1)
	})
}

func TestSingleGatewayComesBackOnItsAddress(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(2)
		first := a.settle(spec).NATGateways["us-east-1a"]
		must(a.console.DeleteNatGateway(a.ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &first.ID}))
		a.restart()
		spec.NAT.Mode = network.NATSingle
		assert.Equal(t, first.PublicIP, a.settle(spec).NATGateways["us-east-1a"].PublicIP)
	})
}
