// Quickstart builds, repairs and deletes a Kubernetes cluster's infrastructure
// on a simulated AWS. It needs no credentials and no network.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func main() {
	if err := run(context.Background(), log.New(os.Stdout, "", 0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out *log.Logger) error {
	image := ami.Selector{ID: awstest.ImageAMD64}
	large := instance.Instance{Type: "t3.large", Image: image}
	spec := cluster.Kubernetes{
		Name:         "demo",
		Bastion:      cluster.KubernetesBastion{Enabled: true, AllowedCIDRs: []string{"198.51.100.0/24"}, Template: instance.Instance{Image: image}},
		ControlPlane: cluster.Pool{Count: 3, Template: large},
		Workers:      cluster.Pool{Count: 3, Template: large},
	}.Spec()

	cloud := awstest.New() // For real AWS, use config.LoadDefaultConfig instead.
	service := cluster.New(cloud.Config())
	sc := scope.NewMemory(scope.Owner{Name: "demo"})
	reconcile := func(ctx context.Context) (plan.Result, error) { return service.Reconcile(ctx, sc, spec) }
	remove := func(ctx context.Context) (plan.Result, error) {
		return service.Delete(ctx, sc, cluster.DeleteOptions{})
	}
	repeat := cluster.RepeatOptions{MaxPause: 100 * time.Millisecond, Progress: func(r plan.Result, _ error) {
		out.Printf("   pass: %d changes, %d waits", len(r.Changes), len(r.Waits))
	}}

	planned, err := service.Plan(ctx, sc, spec)
	if err != nil {
		return err
	}
	out.Printf("1. Plan\n%s\n\n2. Build", planned)
	result, err := cluster.UntilReady(ctx, reconcile, repeat)
	if err != nil {
		return err
	}
	built := cluster.Outputs(result.Status)
	out.Printf("   the API server is at %s", built.LoadBalancers[cluster.APIBalancer].DNSName)

	cloud.ResetCalls()
	if _, err := reconcile(ctx); err != nil {
		return err
	}
	out.Printf("3. Reconcile again\n   %d reads, %d writes", len(cloud.Calls())-len(cloud.Writes()), len(cloud.Writes()))

	out.Print("4. Remove the bastion's SSH rule by hand, and reconcile")
	if _, err := ec2.NewFromConfig(cloud.Config()).RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{
		GroupId:    aws.String(built.SecurityGroups[cluster.Bastion].ID),
		IpProtocol: aws.String("tcp"), FromPort: aws.Int32(22), ToPort: aws.Int32(22), CidrIp: aws.String("198.51.100.0/24"),
	}); err != nil {
		return err
	}
	if result, err = reconcile(ctx); err != nil {
		return err
	}
	out.Printf("%s\n5. Delete", result.Plan)
	if _, err := cluster.UntilReady(ctx, remove, repeat); err != nil {
		return err
	}
	out.Printf("   %d resources left", len(cloud.Resources()))
	return nil
}
