package network

import (
	"context"
	"net/netip"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/tags"
	"github.com/awsinfra/awsinfra/plan"
)

func createVPC(cidr string, ipv6 bool, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.CreateVpcInput{CidrBlock: &cidr, TagSpecifications: tags.OnCreate(all, types.ResourceTypeVpc)}
		if ipv6 {
			in.AmazonProvidedIpv6CidrBlock = aws.Bool(true)
		}
		out, err := run.EC2.CreateVpc(ctx, in, awsapi.SendOnce)
		if err != nil {
			return err
		}
		vpc := awsapi.OrZero(out.Vpc)
		run.SawAccount(aws.ToString(vpc.OwnerId))
		return run.Created(aws.ToString(vpc.VpcId), engine.Attributes(attrCIDRs, cidr))
	}
}

// enableDNS makes a call for each attribute, as AWS asks, and hostnames need support.
func enableDNS(vpc plan.Reference, support, hostnames bool) engine.Action {
	return func(ctx context.Context, run *engine.Run) (err error) {
		id, on := run.ID(vpc), &types.AttributeBooleanValue{Value: aws.Bool(true)}
		if support {
			_, err = run.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &id, EnableDnsSupport: on})
		}
		if hostnames && err == nil {
			_, err = run.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: &id, EnableDnsHostnames: on})
		}
		return run.WaitOut(err, "InvalidParameterValue")
	}
}

func associateRange(vpc plan.Reference, cidr string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.EC2.AssociateVpcCidrBlock(ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: aws.String(run.ID(vpc)), CidrBlock: &cidr})
		run.Settling("is being associated")
		return run.WaitOut(err, "CidrConflict", "InvalidVpc.Range", "CidrLimitExceeded")
	}
}

func associateIPv6Range(vpcID string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.AssociateVpcCidrBlockInput{VpcId: &vpcID, AmazonProvidedIpv6CidrBlock: aws.Bool(true)}
		if _, err := run.EC2.AssociateVpcCidrBlock(ctx, in, awsapi.SendOnce); err != nil {
			return err
		}
		run.Settling("is being associated")
		return run.Created(vpcID, nil)
	}
}

func createSubnet(vpc plan.Reference, p *place, ipv6 netip.Prefix, all map[string]string) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		want := ObservedSubnet{ObservedResource: ObservedResource{VPCID: run.ID(vpc)}, Zone: p.zone, CIDR: p.cidr.String()}
		in := &ec2.CreateSubnetInput{
			VpcId: &want.VPCID, AvailabilityZone: &want.Zone, CidrBlock: &want.CIDR,
			TagSpecifications: tags.OnCreate(all, types.ResourceTypeSubnet),
		}
		if ipv6.IsValid() {
			want.IPv6CIDR = ipv6.String()
			in.Ipv6CidrBlock = &want.IPv6CIDR
		}
		out, err := run.EC2.CreateSubnet(ctx, in)
		if awsapi.HasCode(err, "InvalidSubnet.Conflict") {
			return run.Unconfirmed() // If the range is someone else's, the diff refuses once a read shows that.
		}
		if err != nil {
			return run.WaitOut(err, "InvalidSubnet.Range")
		}
		subnet := awsapi.OrZero(out.Subnet)
		run.SawAccount(aws.ToString(subnet.OwnerId))
		if subnetFrom(ObservedResource{}, subnet).IPv6Associating {
			run.Settling("its IPv6 range is being associated")
		}
		return run.Created(aws.ToString(subnet.SubnetId), subnetAttributes(want, p.tier))
	}
}

func associateSubnetRange(subnetID string, ipv6 netip.Prefix) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		in := &ec2.AssociateSubnetCidrBlockInput{SubnetId: &subnetID, Ipv6CidrBlock: aws.String(ipv6.String())}
		_, err := run.EC2.AssociateSubnetCidrBlock(ctx, in)
		run.Settling("is being associated")
		return run.WaitOut(err, "InvalidSubnet.Conflict", "InvalidSubnet.Range", "CidrLimitExceeded", "InvalidParameterValue")
	}
}

func mapPublicIPs(subnet plan.Reference, on bool) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.EC2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{
			SubnetId: aws.String(run.ID(subnet)), MapPublicIpOnLaunch: &types.AttributeBooleanValue{Value: &on},
		})
		return err
	}
}

func assignIPv6(subnet plan.Reference) engine.Action {
	return func(ctx context.Context, run *engine.Run) error {
		_, err := run.EC2.ModifySubnetAttribute(ctx, &ec2.ModifySubnetAttributeInput{
			SubnetId: aws.String(run.ID(subnet)), AssignIpv6AddressOnCreation: &types.AttributeBooleanValue{Value: aws.Bool(true)},
		})
		return run.WaitOut(err, "InvalidParameterValue")
	}
}
