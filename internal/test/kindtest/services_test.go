package kindtest

import (
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/kind"
)

var (
	copyName = aws.String("copy")
	forbid   = []elbtypes.Action{{
		Type: elbtypes.ActionTypeEnumFixedResponse, FixedResponseConfig: &elbtypes.FixedResponseActionConfig{StatusCode: aws.String("403")},
	}}
)

func anotherBalancer(c *Console, _ string) string {
	in := &elbv2.CreateLoadBalancerInput{Name: copyName, Scheme: elbtypes.LoadBalancerSchemeEnumInternal}
	for _, subnet := range c.Cloud.Resources(awstest.KindSubnet) {
		in.Subnets = append(in.Subnets, subnet.ID)
	}
	return *must(c.ELB.CreateLoadBalancer(c.Ctx, in)).LoadBalancers[0].LoadBalancerArn
}

func deleteBalancer(c *Console, arn string) {
	must(c.ELB.DeleteLoadBalancer(c.Ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &arn}))
}

func anotherClassic(c *Console, _ string) string {
	must(c.Classic.CreateLoadBalancer(c.Ctx, &classic.CreateLoadBalancerInput{
		LoadBalancerName: copyName, Scheme: aws.String("internal"), Subnets: []string{c.ID(kind.Subnet)},
		Listeners: []classictypes.Listener{{Protocol: aws.String("TCP"), LoadBalancerPort: 80, InstancePort: aws.Int32(80)}},
	}))
	return *copyName
}

func deleteClassic(c *Console, name string) {
	must(c.Classic.DeleteLoadBalancer(c.Ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &name}))
}

func anotherTargetGroup(c *Console, _ string) string {
	in := &elbv2.CreateTargetGroupInput{Name: copyName, VpcId: vpcID(c), Protocol: elbtypes.ProtocolEnumHttp, Port: aws.Int32(80)}
	return *must(c.ELB.CreateTargetGroup(c.Ctx, in)).TargetGroups[0].TargetGroupArn
}

func deleteTargetGroup(c *Console, arn string) {
	deleteListener(c, c.ID(kind.Listener))
	must(c.ELB.DeleteTargetGroup(c.Ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &arn}))
}

func anotherListener(c *Console, _ string) string {
	return *must(c.ELB.CreateListener(c.Ctx, &elbv2.CreateListenerInput{
		LoadBalancerArn: aws.String(c.ID(kind.LoadBalancer)), Protocol: elbtypes.ProtocolEnumHttp, Port: aws.Int32(81), DefaultActions: forbid,
	})).Listeners[0].ListenerArn
}

func deleteListener(c *Console, arn string) {
	must(c.ELB.DeleteListener(c.Ctx, &elbv2.DeleteListenerInput{ListenerArn: &arn}))
}

func anotherListenerRule(c *Console, _ string) string {
	return *must(c.ELB.CreateRule(c.Ctx, &elbv2.CreateRuleInput{
		ListenerArn: aws.String(c.ID(kind.Listener)), Priority: aws.Int32(7), Actions: forbid,
		Conditions: []elbtypes.RuleCondition{{Field: aws.String("path-pattern"), Values: []string{"/copy"}}},
	})).Rules[0].RuleArn
}

func deleteListenerRule(c *Console, arn string) {
	must(c.ELB.DeleteRule(c.Ctx, &elbv2.DeleteRuleInput{RuleArn: &arn}))
}

func anotherInstance(c *Console, _ string) string {
	return *must(c.EC2.RunInstances(c.Ctx, &ec2.RunInstancesInput{
		ImageId: aws.String(awstest.ImageAMD64), InstanceType: ec2types.InstanceTypeT3Micro,
		MinCount: aws.Int32(1), MaxCount: aws.Int32(1), SubnetId: aws.String(c.ID(kind.Subnet)),
	})).Instances[0].InstanceId
}

func terminate(c *Console, id string) {
	must(c.EC2.TerminateInstances(c.Ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}}))
}

func anotherPool(c *Console, _ string) string {
	must(c.Scaling.CreateAutoScalingGroup(c.Ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: copyName, MinSize: aws.Int32(1), MaxSize: aws.Int32(1), VPCZoneIdentifier: aws.String(c.ID(kind.Subnet)),
		LaunchTemplate: &scalingtypes.LaunchTemplateSpecification{LaunchTemplateId: aws.String(anotherTemplate(c, "")), Version: aws.String("1")},
	}))
	return *copyName
}

func deletePool(c *Console, name string) {
	in := &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &name, ForceDelete: aws.Bool(true)}
	must(c.Scaling.DeleteAutoScalingGroup(c.Ctx, in))
}

func anotherTemplate(c *Console, _ string) string {
	data := &ec2types.RequestLaunchTemplateData{ImageId: aws.String(awstest.ImageAMD64), InstanceType: ec2types.InstanceTypeT3Micro}
	in := &ec2.CreateLaunchTemplateInput{LaunchTemplateName: copyName, LaunchTemplateData: data}
	return *must(c.EC2.CreateLaunchTemplate(c.Ctx, in)).LaunchTemplate.LaunchTemplateId
}

func deleteTemplate(c *Console, id string) {
	must(c.EC2.DeleteLaunchTemplate(c.Ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id}))
}

func anotherRole(c *Console, name string) string {
	const trustEC2 = `{"Version": "2012-10-17", "Statement": [` +
		`{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]}`
	original := must(c.IAM.GetRole(c.Ctx, &iam.GetRoleInput{RoleName: &name})).Role
	must(c.IAM.CreateRole(c.Ctx, &iam.CreateRoleInput{RoleName: copyName, Path: original.Path, AssumeRolePolicyDocument: aws.String(trustEC2)}))
	return *copyName
}

func deleteRole(c *Console, name string) {
	in := &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: nameIn(c.ID(kind.InstanceProfile)), RoleName: &name}
	must(c.IAM.RemoveRoleFromInstanceProfile(c.Ctx, in))
	must(c.IAM.DeleteRole(c.Ctx, &iam.DeleteRoleInput{RoleName: &name}))
}

func anotherProfile(c *Console, arn string) string {
	original := must(c.IAM.GetInstanceProfile(c.Ctx, &iam.GetInstanceProfileInput{InstanceProfileName: nameIn(arn)})).InstanceProfile
	in := &iam.CreateInstanceProfileInput{InstanceProfileName: copyName, Path: original.Path}
	return *must(c.IAM.CreateInstanceProfile(c.Ctx, in)).InstanceProfile.Arn
}

func deleteProfiles(c *Console) {
	for _, profile := range must(c.IAM.ListInstanceProfiles(c.Ctx, &iam.ListInstanceProfilesInput{})).InstanceProfiles {
		name := profile.InstanceProfileName
		for _, role := range profile.Roles {
			in := &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: name, RoleName: role.RoleName}
			must(c.IAM.RemoveRoleFromInstanceProfile(c.Ctx, in))
		}
		must(c.IAM.DeleteInstanceProfile(c.Ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: name}))
	}
}

func publicZone(c *Console) string {
	in := &route53.CreateHostedZoneInput{Name: aws.String("example.com"), CallerReference: aws.String("given")}
	return path.Base(*must(c.DNS.CreateHostedZone(c.Ctx, in)).HostedZone.Id)
}

// anotherZone has the same domain, and so another VPC.
func anotherZone(c *Console, _ string) string {
	return path.Base(*must(c.DNS.CreateHostedZone(c.Ctx, &route53.CreateHostedZoneInput{
		Name: aws.String("shop.internal"), CallerReference: copyName,
		VPC: &dnstypes.VPC{VPCId: aws.String(anotherVPC(c, "")), VPCRegion: awstest.DefaultRegion},
	})).HostedZone.Id)
}

func deleteZone(c *Console, id string) {
	must(c.DNS.DeleteHostedZone(c.Ctx, &route53.DeleteHostedZoneInput{Id: &id}))
}

func anotherRecord(c *Console, id string) string {
	other := strings.Replace(id, "/db.", "/copy.", 1)
	writeRecord(c, other, "10.0.9.8")
	return other
}

// readRecord takes an ID of the form ZONE/NAME/TYPE. It returns a zero value for a record that does not exist.
func readRecord(c *Console, id string) dnstypes.ResourceRecordSet {
	parts := strings.Split(id, "/")
	for _, set := range must(c.DNS.ListResourceRecordSets(c.Ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &parts[0]})).ResourceRecordSets {
		if *set.Name == parts[1]+"." && string(set.Type) == parts[2] {
			return set
		}
	}
	return dnstypes.ResourceRecordSet{}
}

func writeRecord(c *Console, id string, values ...string) {
	parts := strings.Split(id, "/")
	set := dnstypes.ResourceRecordSet{Name: &parts[1], Type: dnstypes.RRType(parts[2]), TTL: aws.Int64(300)}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, dnstypes.ResourceRecord{Value: &value})
	}
	changeRecord(c, id, dnstypes.ChangeActionUpsert, set)
}

func deleteRecord(c *Console, id string) {
	changeRecord(c, id, dnstypes.ChangeActionDelete, readRecord(c, id))
}

func changeRecord(c *Console, id string, action dnstypes.ChangeAction, set dnstypes.ResourceRecordSet) {
	zoneID, _, _ := strings.Cut(id, "/")
	batch := &dnstypes.ChangeBatch{Changes: []dnstypes.Change{{Action: action, ResourceRecordSet: &set}}}
	must(c.DNS.ChangeResourceRecordSets(c.Ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &zoneID, ChangeBatch: batch}))
}
