// Package unittest stands for a team's own code. Its tests show the two ways to
// test it: on awstest for what happens in AWS, and with gomock for its own decisions.
package unittest

import (
	"context"
	"time"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

//go:generate go run github.com/golang/mock/mockgen@v1.6.0 -source tenant.go -destination mock_test.go -package unittest -write_package_comment=false

// Networks is what this code needs of a [network.Service].
type Networks interface {
	Reconcile(ctx context.Context, sc scope.Scope, spec network.Spec) (plan.Result, error)
}

// Provision gives a tenant a network, and returns the ID of its VPC.
func Provision(ctx context.Context, networks Networks, tenant string) (string, error) {
	sc := scope.NewMemory(scope.Owner{Namespace: "tenants", Name: tenant})
	spec := network.Spec{VPC: network.VPC{CIDR: "10.0.0.0/16"}, ZoneCount: 2}
	for {
		result, err := networks.Reconcile(ctx, sc, spec)
		if result.Ready || awserrors.Permanent(err) || awserrors.NeedsPerson(err) {
			return network.Outputs(result.Status).VPCID, err
		}
		select {
		case <-time.After(result.RequeueAfter):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}
