package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/smithy-go/middleware"

	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
)

var errReadOnly = errors.New("outputs makes no change")

func (a *app) outputs(ctx context.Context) error {
	var status scope.Status
	var err error
	if a.state != "" && !a.simulate {
		status, err = scope.NewFile(a.in.Owner, a.state).Load(ctx)
	}
	if err == nil && len(status.Resources) == 0 {
		status, err = a.discover(ctx)
	}
	if err != nil {
		return err
	}
	return a.print(cluster.Outputs(status))
}

// discover rebuilds the status from AWS. Only a pass returns a status, so it
// makes one with clients that cannot write.
func (a *app) discover(ctx context.Context) (scope.Status, error) {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	s, err := a.connect(ctx)
	if err != nil {
		return scope.Status{}, err
	}
	cfg := s.config
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), refuseWrites)
	result, err := a.newSession(cfg).reconcile(ctx)
	err = only(err, func(e *awserrors.Error) bool { return !errors.Is(e, errReadOnly) })
	switch found := cluster.Outputs(result.Status).Network.VPCID != ""; {
	case !found && err != nil:
		return scope.Status{}, err
	case !found:
		return scope.Status{}, fmt.Errorf("nothing is built for %s", s.subject())
	case !result.Ready:
		for _, message := range a.describe(err) {
			a.log.Warning(message)
		}
		a.log.Warning(`AWS does not match the file, so outputs may be missing; see "infractl plan"`)
	}
	return result.Status, nil
}

// refuseWrites fails every call but a read before its request is even built.
func refuseWrites(stack *middleware.Stack) error {
	if operation := stack.ID(); !strings.HasPrefix(operation, "Describe") && !strings.HasPrefix(operation, "Get") {
		return errReadOnly
	}
	return nil
}
