package scope_test

import (
	"context"
	"fmt"
	"log"

	"github.com/awsinfra/awsinfra/scope"
)

func Example() {
	// A cluster and each of its machines are one owner, but have a status each.
	cluster := scope.Owner{Namespace: "team-a", Name: "prod"}
	machine := cluster
	machine.Part = "worker-0"

	for _, sc := range []scope.Scope{scope.NewFile(cluster, "prod.state.json"), scope.NewMemory(machine)} {
		status, err := sc.Load(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sc.Owner(), "has", len(status.Resources), "resources")
	}
	// Output:
	// team-a/prod has 0 resources
	// team-a/prod (part worker-0) has 0 resources
}
