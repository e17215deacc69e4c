// Package awsinfra makes AWS match a spec and then leaves it alone. This
// package has no code; import the ones below it.
//
// Four packages each keep one kind of thing, and work alone: network,
// securitygroup, loadbalancer and instance. Package cluster runs all four as
// one, and has a preset for Kubernetes. They have the same shape:
//
//	service := network.New(cfg)                      // Long-lived.
//	planned, err := service.Plan(ctx, sc, spec)      // Reads only.
//	result, err := service.Reconcile(ctx, sc, spec)  // One pass; repeat until result.Ready.
//	out := network.Outputs(result.Status)            // IDs and addresses.
//	result, err = service.Delete(ctx, sc, opts)      // Needs no spec.
//
// A pass never waits for AWS. It does all that can be done now, and says when
// to come back. Each package's Diff is the pure function that decides.
//
// The other packages are shared. Package scope says whose resources a pass
// works on and where its status is kept, plan holds plans and results, errors
// sorts failures into kinds, ami finds images, throttle paces calls, and
// awstest is AWS in memory for tests.
package awsinfra
