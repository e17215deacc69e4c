package main

import (
	"context"

	"github.com/awsinfra/awsinfra/cluster"
)

func (a *app) owners(ctx context.Context) error {
	ctx, cancel := a.limit(ctx)
	defer cancel()
	cfg, err := a.credentialed(ctx, "", nil)
	if err != nil {
		return err
	}
	estates, err := cluster.New(cfg).Owners(ctx)
	switch {
	case err != nil:
		return err
	case a.format == formatJSON:
		a.out.JSON(append([]cluster.Estate{}, estates...)) // Not null, if there are none.
	case len(estates) == 0:
		a.out.Linef("No owner has anything in %s.", cfg.Region)
	default:
		a.out.Estates(estates)
	}
	return nil
}
