package awstest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/awsinfra/awsinfra/awstest"
)

// CreateVpc takes no idempotency token, so when its reply is lost the SDK's own
// retry makes a second VPC.
func Example() {
	cloud := awstest.New()
	cloud.Inject(awstest.Fault{Action: "CreateVpc", Effect: awstest.Effect{LoseReply: true}})

	client := ec2.NewFromConfig(cloud.Config())
	_, err := client.CreateVpc(context.Background(), &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(cloud.Calls())
	for _, vpc := range cloud.Resources(awstest.KindVPC) {
		fmt.Println(vpc.Config["cidr"], vpc.State)
	}
	// Output:
	// [ec2:CreateVpc (unanswered) ec2:CreateVpc]
	// 10.0.0.0/16 available
	// 10.0.0.0/16 available
}
