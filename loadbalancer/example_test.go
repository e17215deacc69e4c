package loadbalancer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/scope"
)

// An internal network balancer in an existing subnet, with one target.
func Example() {
	ctx, cloud := context.Background(), awstest.New()
	subnetID, groupID := existingNetwork(ctx, cloud)

	service := loadbalancer.New(cloud.Config())
	sc := scope.NewMemory(scope.Owner{Name: "shop"})
	spec := loadbalancer.Spec{LoadBalancers: []loadbalancer.LoadBalancer{{
		Name:           "db",
		Scheme:         loadbalancer.Internal,
		Subnets:        []scope.Ref{{ID: subnetID}},
		SecurityGroups: []scope.Ref{{ID: groupID}},
		Listeners:      []loadbalancer.Listener{{Port: 5432, TargetType: loadbalancer.IPTargets}},
	}}}
	for ready := false; !ready; { // Against AWS, pause for result.RequeueAfter.
		result, err := service.Reconcile(ctx, sc, spec)
		if err != nil {
			log.Fatal(err)
		}
		for _, change := range result.Changes {
			fmt.Println(change.Action, change.Kind, change.Name)
		}
		if ready = result.Ready; ready {
			fmt.Println("type:", loadbalancer.Outputs(result.Status).LoadBalancers["db"].Type)
		}
	}

	for ready := false; !ready; {
		result, err := service.Register(ctx, sc, scope.Ref{Name: "db"}, "10.0.0.10")
		if err != nil {
			log.Fatal(err)
		}
		ready = result.Ready
	}
	fmt.Println("registered")
	// Output:
	// create load-balancer db
	// create target-group db/5432/tcp:5432/ip
	// create listener db/5432
	// type: network
	// registered
}

func existingNetwork(ctx context.Context, cloud *awstest.Cloud) (subnetID, groupID string) {
	vpcID, subnetIDs, err := cloud.AddSharedVPC(awstest.SharedVPC{
		OwnerID: "210987654321", CIDR: "10.0.0.0/16", Subnets: []awstest.SharedSubnet{{Zone: "us-east-1a", CIDR: "10.0.0.0/24"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	group, err := ec2.NewFromConfig(cloud.Config()).CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &vpcID, GroupName: aws.String("db"), Description: aws.String("db"),
	})
	if err != nil {
		log.Fatal(err)
	}
	return subnetIDs[0], *group.GroupId
}
