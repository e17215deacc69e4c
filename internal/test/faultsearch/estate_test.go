package faultsearch

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/securitygroup"
	"github.com/awsinfra/awsinfra/throttle"
)

// importEstate builds what another tool would, and returns the spec that adopts it.
func importEstate(cloud *awstest.Cloud) cluster.Spec {
	service := cluster.New(cloud.AdminConfig(), cluster.WithLimiter(throttle.Unlimited()))
	ids := estatetest.Build(cloud)
	addWorkers(cloud, ids["app-a"])
	return must(service.Import(context.Background(), owner, cluster.ImportOptions{VPCID: ids["shop"]})).Spec
}

// addWorkers builds a scaling group with user data, which no spec has.
func addWorkers(cloud *awstest.Cloud, subnetID string) {
	ctx, name := context.Background(), aws.String("workers")
	must(ec2.NewFromConfig(cloud.AdminConfig()).CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: name,
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: aws.String(awstest.ImageAMD64), InstanceType: "t3.large", UserData: aws.String("am9pbg==")},
	}))
	must(autoscaling.NewFromConfig(cloud.AdminConfig()).CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: name, MinSize: aws.Int32(0), MaxSize: aws.Int32(2), VPCZoneIdentifier: &subnetID,
		LaunchTemplate: &scalingtypes.LaunchTemplateSpecification{LaunchTemplateName: name, Version: aws.String("$Latest")},
	}))
}

// editEstate ends adopted resources of every package while their entries stay: some for good, and some for a successor.
func editEstate(imported cluster.Spec) cluster.Spec {
	spec := *imported.DeepCopy()
	spec.Prune = true
	spec.Network.NAT.Gateways = []network.NATGateway{{Name: "new", Subnet: "public-a"}}
	spec.Network.Endpoints, spec.Network.Subnets[0].RouteTable = nil, ""
	spec.SecurityGroups[0].Ingress[0].CIDRs = []string{"172.20.0.0/17"}
	spec.LoadBalancers = slices.DeleteFunc(spec.LoadBalancers, func(lb loadbalancer.LoadBalancer) bool { return lb.Name != "shop-web" })
	spec.LoadBalancers[0].Listeners[0].TargetPort = 8080
	spec.SecurityGroups[0].Ingress = append(spec.SecurityGroups[0].Ingress, securitygroup.Rule{Protocol: securitygroup.TCP, Port: 8080, VPCRanges: true})
	for i := range spec.Machines {
		spec.Machines[i].LoadBalancers = []string{"shop-web"}
	}
	spec.Machines[0].UID, spec.Machines[0].LaunchedID = "v2", ""
	spec.ScalingGroups[0].Metadata.AllowIMDSv1 = false
	return spec
}
