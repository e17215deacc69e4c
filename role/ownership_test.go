package role_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/role"
	"github.com/awsinfra/awsinfra/scope"
)

func TestAnOwnerWithAnOddNameHasRoles(t *testing.T) {
	for _, name := range []string{"team/web", "my app", "équipe"} {
		inAccount(t, func(t *testing.T, a *account) {
			a.scope = scope.NewMemory(scope.Owner{Name: name})
			a.settle(web())
			assert.Len(t, a.Resources(), 2)
			passtest.Ready(t, a.deletion(role.DeleteOptions{}))
			assert.Empty(t, a.Resources())
		})
	}
}
