package network

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

func createInternetGateway(all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.CreateInternetGatewayInput{TagSpecifications: tags.OnCreate(all, types.ResourceTypeInternetGateway)}
		out, err := run.EC2.CreateInternetGateway(ctx, in, awsapi.SendOnce)
		if err != nil {
			return err
		}
		return run.Created(aws.ToString(awsapi.OrZero(out.InternetGateway).InternetGatewayId), nil)
	}
}

func attachInternetGateway(gateway, vpc plan.Reference) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.EC2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{
			InternetGatewayId: aws.String(run.ID(gateway)), VpcId: aws.String(run.ID(vpc)),
		})
		return run.WaitOut(err, "Resource.AlreadyAssociated", "InvalidParameterValue")
	}
}

func createEgressOnlyGateway(t token, vpc plan.Reference, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		vpcID := run.ID(vpc)
		_, err := t.send(run, vpcID, func(clientToken *string) (id, state string, err error) {
			out, err := run.EC2.CreateEgressOnlyInternetGateway(ctx, &ec2.CreateEgressOnlyInternetGatewayInput{
				ClientToken: clientToken, VpcId: &vpcID,
				TagSpecifications: tags.OnCreate(all, types.ResourceTypeEgressOnlyInternetGateway),
			})
			return aws.ToString(awsapi.OrZero(awsapi.OrZero(out).EgressOnlyInternetGateway).EgressOnlyInternetGatewayId), "", err
		})
		// AWS does not say how it refuses a VPC's second one.
		return run.WaitOut(err, "Resource.AlreadyAssociated", "InvalidParameterValue", "ResourceLimitExceeded")
	}
}

func allocateAddress(all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.AllocateAddressInput{Domain: types.DomainTypeVpc, TagSpecifications: tags.OnCreate(all, types.ResourceTypeElasticIp)}
		out, err := run.EC2.AllocateAddress(ctx, in, awsapi.SendOnce)
		if err != nil {
			return err
		}
		return run.Created(aws.ToString(out.AllocationId), addressAttributes(aws.ToString(out.PublicIp)))
	}
}

func createNATGateway(t token, subnet, address plan.Reference, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		subnetID, allocationID := run.ID(subnet), run.ID(address)
		t.facts = engine.Attributes(attrAllocation, allocationID)
		state, err := t.send(run, subnetID, func(clientToken *string) (id, state string, err error) {
			out, err := run.EC2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{
				ClientToken: clientToken, SubnetId: &subnetID, AllocationId: &allocationID,
				TagSpecifications: tags.OnCreate(all, types.ResourceTypeNatgateway),
			})
			gateway := awsapi.OrZero(awsapi.OrZero(out).NatGateway)
			return aws.ToString(gateway.NatGatewayId), string(gateway.State), err
		})
		if state != stateAvailable {
			run.Settling("is pending")
		}
		return err
	}
}

func createEndpoint(t token, vpc plan.Reference, want endpointWanted, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := ec2.CreateVpcEndpointInput{
			VpcId: aws.String(run.ID(vpc)), ServiceName: &want.service, VpcEndpointType: types.VpcEndpointTypeGateway,
			RouteTableIds: sortedIDs(run, want.tables), SubnetIds: sortedIDs(run, want.subnets), SecurityGroupIds: sortedIDs(run, want.groups),
			TagSpecifications: tags.OnCreate(all, types.ResourceTypeVpcEndpoint),
		}
		if want.endpointType == InterfaceEndpoint {
			in.VpcEndpointType, in.PrivateDnsEnabled = types.VpcEndpointTypeInterface, &want.privateDNS
			in.DnsOptions = want.dnsOptions()
		}
		state, err := t.send(run, *in.VpcId, func(clientToken *string) (id, state string, err error) {
			in.ClientToken = clientToken
			out, err := run.EC2.CreateVpcEndpoint(ctx, &in)
			endpoint := awsapi.OrZero(awsapi.OrZero(out).VpcEndpoint)
			return aws.ToString(endpoint.VpcEndpointId), strings.ToLower(string(endpoint.State)), err
		})
		if state != stateAvailable {
			run.Settling("is pending")
		}
		return run.WaitOut(err, "RouteAlreadyExists", "InvalidParameter")
	}
}

// dnsOptions makes S3's private DNS serve the VPC. By default it serves only a
// resolver's inbound endpoint, and is refused where there is no gateway endpoint.
func (w endpointWanted) dnsOptions() *types.DnsOptionsSpecification {
	if !w.privateDNS || !strings.HasSuffix(w.service, ".s3") {
		return nil
	}
	return &types.DnsOptionsSpecification{PrivateDnsOnlyForInboundResolverEndpoint: aws.Bool(false)}
}

func modifyEndpoint(id string, want endpointWanted, edit endpointEdit) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.ModifyVpcEndpointInput{
			VpcEndpointId: &id, PrivateDnsEnabled: edit.privateDNS,
			AddRouteTableIds: sortedIDs(run, edit.tables.add), RemoveRouteTableIds: edit.tables.remove,
			AddSubnetIds: sortedIDs(run, edit.subnets.add), RemoveSubnetIds: edit.subnets.remove,
			AddSecurityGroupIds: sortedIDs(run, edit.groups.add), RemoveSecurityGroupIds: edit.groups.remove,
		}
		if edit.privateDNS != nil {
			in.DnsOptions = want.dnsOptions()
		}
		_, err := run.EC2.ModifyVpcEndpoint(ctx, in)
		return run.WaitOut(err, "RouteAlreadyExists", "DuplicateSubnetsInSameZone", "InvalidParameter", "InvalidParameterValue")
	}
}

// sortedIDs returns nil for no references, which the SDK leaves out of a request.
func sortedIDs(run *engine.Run, refs []plan.Reference) []string {
	return slices.Sorted(slices.Values(run.IDs(refs)))
}
