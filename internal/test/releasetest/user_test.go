package releasetest

import (
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/awsinfra/awsinfra/awstest"
)

// user makes a scenario's resources through the plain SDK. A Name tag gives each its placeholder.
type user struct {
	t   *testing.T
	cfg aws.Config
	ec2 *ec2.Client
	dns *route53.Client
}

func newUser(t *testing.T, cloud *awstest.Cloud) user {
	cfg := cloud.Config()
	return user{t: t, cfg: cfg, ec2: ec2.NewFromConfig(cfg), dns: route53.NewFromConfig(cfg)}
}

func named(kind types.ResourceType, name string) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: aws.String("Name"), Value: &name}}}}
}

func (u user) vpc(name string) (id string) {
	id = *must(u.ec2.CreateVpc(u.t.Context(), &ec2.CreateVpcInput{
		CidrBlock: aws.String("10.0.0.0/16"), TagSpecifications: named(types.ResourceTypeVpc, name),
	})).Vpc.VpcId
	must(u.ec2.ModifyVpcAttribute(u.t.Context(), &ec2.ModifyVpcAttributeInput{
		VpcId: &id, EnableDnsHostnames: &types.AttributeBooleanValue{Value: aws.Bool(true)},
	}))
	return id
}

func (u user) subnet(name, vpcID, cidr, zone string) (id string) {
	return *must(u.ec2.CreateSubnet(u.t.Context(), &ec2.CreateSubnetInput{
		VpcId: &vpcID, CidrBlock: &cidr, AvailabilityZone: &zone, TagSpecifications: named(types.ResourceTypeSubnet, name),
	})).Subnet.SubnetId
}

func (u user) routeTable(name, vpcID string, subnetIDs ...string) (id string) {
	id = *must(u.ec2.CreateRouteTable(u.t.Context(), &ec2.CreateRouteTableInput{
		VpcId: &vpcID, ClientToken: &name, TagSpecifications: named(types.ResourceTypeRouteTable, name),
	})).RouteTable.RouteTableId
	for _, subnetID := range subnetIDs {
		must(u.ec2.AssociateRouteTable(u.t.Context(), &ec2.AssociateRouteTableInput{RouteTableId: &id, SubnetId: &subnetID}))
	}
	return id
}

func (u user) routeToInternet(vpcID, tableID string) {
	gatewayID := must(u.ec2.CreateInternetGateway(u.t.Context(), &ec2.CreateInternetGatewayInput{
		TagSpecifications: named(types.ResourceTypeInternetGateway, "main"),
	})).InternetGateway.InternetGatewayId
	must(u.ec2.AttachInternetGateway(u.t.Context(), &ec2.AttachInternetGatewayInput{
		InternetGatewayId: gatewayID, VpcId: &vpcID,
	}))
	must(u.ec2.CreateRoute(u.t.Context(), &ec2.CreateRouteInput{
		RouteTableId: &tableID, DestinationCidrBlock: aws.String("0.0.0.0/0"), GatewayId: gatewayID,
	}))
}

// webSecurityGroup admits everyone on port 80.
func (u user) webSecurityGroup(name, vpcID string) (id string) {
	id = *must(u.ec2.CreateSecurityGroup(u.t.Context(), &ec2.CreateSecurityGroupInput{
		GroupName: &name, Description: &name, VpcId: &vpcID, TagSpecifications: named(types.ResourceTypeSecurityGroup, name),
	})).GroupId
	must(u.ec2.AuthorizeSecurityGroupIngress(u.t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId: &id,
		IpPermissions: []types.IpPermission{{
			IpProtocol: aws.String("tcp"), FromPort: aws.Int32(80), ToPort: aws.Int32(80),
			IpRanges: []types.IpRange{{CidrIp: aws.String("0.0.0.0/0")}},
		}},
	}))
	return id
}

func (u user) instance(name, subnetID, groupID string) (id string) {
	return *must(u.ec2.RunInstances(u.t.Context(), &ec2.RunInstancesInput{
		ImageId: aws.String(awstest.ImageAMD64), InstanceType: types.InstanceTypeT3Micro,
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: &subnetID, SecurityGroupIds: []string{groupID},
		ClientToken: &name, TagSpecifications: named(types.ResourceTypeInstance, name),
	})).Instances[0].InstanceId
}

// loadBalancer forwards port 80 to an instance, and has one rule.
func (u user) loadBalancer(name, vpcID string, subnetIDs []string, groupID, instanceID string) {
	ctx, client := u.t.Context(), elbv2.NewFromConfig(u.cfg)
	tags := []elbtypes.Tag{{Key: aws.String("Name"), Value: &name}}
	balancerARN := must(client.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name: &name, Subnets: subnetIDs, SecurityGroups: []string{groupID}, Tags: tags,
	})).LoadBalancers[0].LoadBalancerArn
	groupARN := must(client.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
		Name: &name, VpcId: &vpcID, Protocol: elbtypes.ProtocolEnumHttp, Port: aws.Int32(80), Tags: tags,
	})).TargetGroups[0].TargetGroupArn
	must(client.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{
		TargetGroupArn: groupARN, Targets: []elbtypes.TargetDescription{{Id: &instanceID}},
	}))
	listenerARN := must(client.CreateListener(ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: balancerARN, Protocol: elbtypes.ProtocolEnumHttp, Port: aws.Int32(80),
		DefaultActions: []elbtypes.Action{{Type: elbtypes.ActionTypeEnumForward, TargetGroupArn: groupARN}},
	})).Listeners[0].ListenerArn
	must(client.CreateRule(ctx, &elbv2.CreateRuleInput{
		ListenerArn: listenerARN, Priority: aws.Int32(10),
		Conditions: []elbtypes.RuleCondition{{Field: aws.String("path-pattern"), Values: []string{"/admin/*"}}},
		Actions: []elbtypes.Action{{
			Type:                elbtypes.ActionTypeEnumFixedResponse,
			FixedResponseConfig: &elbtypes.FixedResponseActionConfig{StatusCode: aws.String("403")},
		}},
	}))
}

// scalingGroup has one member, and a launch template that stays the user's after an adoption.
func (u user) scalingGroup(name, subnetID, groupID string) {
	templateID := must(u.ec2.CreateLaunchTemplate(u.t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, ClientToken: &name, TagSpecifications: named(types.ResourceTypeLaunchTemplate, name),
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId: aws.String(awstest.ImageAMD64), InstanceType: types.InstanceTypeT3Micro,
			SecurityGroupIds: []string{groupID},
		},
	})).LaunchTemplate.LaunchTemplateId
	must(autoscaling.NewFromConfig(u.cfg).CreateAutoScalingGroup(u.t.Context(), &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, MinSize: aws.Int32(1), MaxSize: aws.Int32(1), VPCZoneIdentifier: &subnetID,
		LaunchTemplate: &scalingtypes.LaunchTemplateSpecification{LaunchTemplateId: templateID, Version: aws.String("1")},
	}))
}

func (u user) role(name string) {
	const trustEC2 = `{"Version": "2012-10-17", "Statement": [` +
		`{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]}`
	must(iam.NewFromConfig(u.cfg).CreateRole(u.t.Context(), &iam.CreateRoleInput{
		RoleName: &name, AssumeRolePolicyDocument: aws.String(trustEC2),
	}))
}

func (u user) publicZone(domain string) (id string) { return u.zone(domain, nil) }

func (u user) privateZone(domain, vpcID string) (id string) {
	return u.zone(domain, &dnstypes.VPC{VPCId: &vpcID, VPCRegion: awstest.DefaultRegion})
}

func (u user) zone(domain string, vpc *dnstypes.VPC) (id string) {
	return path.Base(*must(u.dns.CreateHostedZone(u.t.Context(), &route53.CreateHostedZoneInput{
		Name: &domain, CallerReference: &domain, VPC: vpc,
	})).HostedZone.Id)
}

func (u user) record(zoneID, name, address string) {
	record := dnstypes.ResourceRecordSet{
		Name: &name, Type: dnstypes.RRTypeA, TTL: aws.Int64(300),
		ResourceRecords: []dnstypes.ResourceRecord{{Value: &address}},
	}
	must(u.dns.ChangeResourceRecordSets(u.t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zoneID,
		ChangeBatch: &dnstypes.ChangeBatch{
			Changes: []dnstypes.Change{{Action: dnstypes.ChangeActionCreate, ResourceRecordSet: &record}},
		},
	}))
}
