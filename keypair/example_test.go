package keypair_test

import (
	"context"
	"fmt"
	"log"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/keypair"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

// A public key is imported. Once the pass is ready, the outputs have the name that a launch needs.
func Example() {
	ctx, cfg := context.Background(), awstest.New().Config()
	sc := scope.NewMemory(scope.Owner{Name: "shop"})
	publicKey := "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c admin@example.com"

	service := keypair.New(cfg)
	spec := keypair.Spec{KeyPairs: []keypair.KeyPair{{Name: "admin", PublicKey: publicKey}}}
	result, err := cluster.UntilReady(ctx, func(ctx context.Context) (plan.Result, error) {
		return service.Reconcile(ctx, sc, spec)
	}, cluster.RepeatOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(keypair.Outputs(result.Status)["admin"].AWSName)
	// Output: shop-admin-x5mp5ddjiun4ef
}
