package controller

import (
	"context"

	"github.com/awsinfra/awsinfra/examples/operator/api/v1alpha1"
	"github.com/awsinfra/awsinfra/scope"
)

// Scope returns a scope that keeps owner's status in the status subresource of obj.
func (s Store) Scope(obj v1alpha1.Object, owner scope.Owner) scope.Scope {
	return &objectScope{store: s, obj: obj, owner: owner, status: obj.CommonStatus().AWS}
}

type objectScope struct {
	store  Store
	obj    v1alpha1.Object
	owner  scope.Owner
	status scope.Status
}

func (s *objectScope) Owner() scope.Owner { return s.owner }

// Load makes no call, as the library allows for a stale status.
func (s *objectScope) Load(context.Context) (scope.Status, error) { return *s.status.DeepCopy(), nil }

// Save must not ignore NotFound, which is also the answer when the CRD lacks the subresource.
func (s *objectScope) Save(ctx context.Context, status scope.Status) error {
	err := s.store.EditStatus(ctx, s.obj, func(live v1alpha1.Object) { live.CommonStatus().AWS = *status.DeepCopy() })
	if err == nil {
		s.status = *status.DeepCopy()
	}
	return err
}
