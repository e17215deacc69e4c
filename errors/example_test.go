package errors_test

import (
	"errors"
	"fmt"

	"github.com/aws/smithy-go"

	awserrors "github.com/awsinfra/awsinfra/errors"
)

func Example() {
	// A pass returns errors like this one. Classify does the same for your own SDK calls.
	err := awserrors.Classify(&smithy.OperationError{
		ServiceID: "EC2", OperationName: "CreateVpc",
		Err: &smithy.GenericAPIError{Code: "VpcLimitExceeded", Message: "The maximum number of VPCs has been reached."},
	})

	switch {
	case err == nil:
	case awserrors.Permanent(err):
		fmt.Println("change the spec:", err)
	case awserrors.NeedsPerson(err):
		fmt.Println("tell someone:", err)
	default:
		fmt.Println("try again:", err)
	}
	fmt.Println(errors.Is(err, awserrors.Quota))
	// Output:
	// tell someone: ec2:CreateVpc: VpcLimitExceeded: The maximum number of VPCs has been reached.
	// true
}

func ExampleSplit() {
	err := errors.Join(
		&awserrors.Error{Kind: awserrors.Invalid, Field: "subnets[2].cidr", Err: errors.New("overlaps subnets[0]")},
		awserrors.Unsaved.Errorf("the status could not be saved"),
	)
	for _, failure := range awserrors.Split(err) {
		fmt.Printf("%s %q\n", failure.Kind, failure.Field)
	}
	// Output:
	// invalid "subnets[2].cidr"
	// unsaved ""
}
