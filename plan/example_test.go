package plan_test

import (
	"fmt"

	"github.com/awsinfra/awsinfra/plan"
)

func ExamplePlan_String() {
	fmt.Println(plan.Plan{
		Changes: []plan.Change{
			{Action: plan.Create, Kind: "subnet", Name: "private-a", Fields: []plan.Field{
				{Name: "cidr", To: "10.0.1.0/24"},
				{Name: "vpc", To: "main", Unknown: true},
			}},
			{Action: plan.Update, Kind: "instance", Name: "worker", ID: "i-1", Fields: []plan.Field{
				{Name: "tags.new", To: "a"},
				{Name: "tags.old", From: "b"},
				{Name: "tags.team", From: "red", To: "blue"},
			}},
			{Action: plan.Delete, Kind: "security-group-rule", Name: "ssh", Fields: []plan.Field{{Name: "peer", From: "0.0.0.0/0"}}},
		},
		Waits:    []plan.Note{{Kind: "nat-gateway", Name: "a", ID: "nat-1", Message: "is pending"}},
		Drift:    []plan.Note{{Kind: "subnet", Name: "old", ID: "subnet-1", Message: "is not in the spec"}},
		Warnings: []plan.Note{{Kind: "security-group", Name: "web", Message: "opens every port"}},
	})
	// Output:
	// + subnet private-a
	//     cidr  10.0.1.0/24
	//     vpc   main (known later)
	// ~ instance worker (i-1)
	//     tags.new   (none) -> a
	//     tags.old   b -> (none)
	//     tags.team  red -> blue
	// - security-group-rule ssh
	//     peer  0.0.0.0/0
	//
	// Waiting for:
	//   nat-gateway a (nat-1): is pending
	//
	// Left alone:
	//   subnet old (subnet-1): is not in the spec
	//
	// Warnings:
	//   security-group web: opens every port
	//
	// Plan: 1 to create, 1 to update, 1 to delete.
}
