package kindtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/throttle"
)

// A short window makes fewer idle passes, and changes nothing else.
const window = time.Minute

// account is a simulated account with a row's cluster in it.
type account struct {
	*Console
	t       *testing.T
	row     Row
	spec    cluster.Spec
	service *cluster.Service
	scope   scope.Scope
	// id is the resource on trial.
	id string
	// given is the census of what the user had beforehand.
	given []string
}

// build makes the row's cluster, and lets it age until no read of it can lag.
func build(t *testing.T, row Row, owner scope.Owner) *account {
	t.Helper()
	a := &account{t: t, row: row}
	a.Console = newConsole(t.Context(), awstest.New(), a.find)
	text := row.Spec
	if row.Given != nil {
		text = strings.ReplaceAll(text, "$GIVEN", row.Given(a.Console))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&a.spec))

	a.given = a.census()
	a.restart(owner)
	passtest.Ready(t, a.reconcile)
	a.outlastWindow()
	a.id = a.find(row.Kind)
	a.Cloud.ResetCalls()
	return a
}

// restart starts a new process with no status.
func (a *account) restart(owner scope.Owner) {
	a.service = cluster.New(a.Cloud.Config(), cluster.WithWindow(window), cluster.WithLimiter(throttle.Unlimited()))
	a.scope = scope.NewMemory(owner)
}

func (a *account) outlastWindow() {
	a.t.Helper()
	time.Sleep(2 * window)
	passtest.Ready(a.t, a.reconcile)
}

func (a *account) reconcile() (plan.Result, error) {
	return a.service.Reconcile(a.Ctx, a.scope, a.spec)
}

func (a *account) delete() (plan.Result, error) {
	return a.service.Delete(a.Ctx, a.scope, cluster.DeleteOptions{})
}

func (a *account) release() (plan.Result, error) {
	return a.service.Release(a.Ctx, a.scope, cluster.ReleaseOptions{})
}

// find returns the ID of the first resource of a kind. One that has no status entry shows in the plan of a release.
func (a *account) find(kind string) string {
	a.t.Helper()
	for _, record := range must(a.scope.Load(a.Ctx)).Resources {
		if record.Kind == kind {
			return record.ID
		}
	}
	for _, change := range must(a.service.PlanRelease(a.Ctx, a.scope, cluster.ReleaseOptions{})).Changes {
		if change.Kind == kind {
			return change.ID
		}
	}
	require.Nil(a.t, a.row.Tags.Get, "the cluster has no %s", kind) // One without tags, such as a route, may have no entry either.
	return ""
}

func (a *account) records(id string) bool {
	return slices.ContainsFunc(must(a.scope.Load(a.Ctx)).Resources, func(record scope.Resource) bool { return record.ID == id })
}

// exists also finds a role by its name, which ends its ARN.
func (a *account) exists(id string) bool {
	return slices.ContainsFunc(a.Cloud.Resources(), func(r awstest.Resource) bool {
		return r.ID == id || r.Kind == awstest.KindRole && strings.HasSuffix(r.ID, "/"+id)
	})
}

func (a *account) tags() map[string]string { return a.row.Tags.Get(a.Console, a.id) }

// census describes what the account holds, without the IDs, which differ once a resource is made again.
// Rules, routes, listeners and records count among the settings of what holds them.
func (a *account) census() (lines []string) {
	for _, r := range a.Cloud.Resources() {
		settings := 0
		for key, value := range r.Config {
			if isTag := strings.HasPrefix(key, "tag of ") || strings.Contains(key, "_awsinfra-"); !isTag && value != "false" {
				settings++
			}
		}
		lines = append(lines, fmt.Sprintf("%s with %d settings", r.Kind, settings))
	}
	slices.Sort(lines)
	return lines
}

// created lists the calls that have made a resource since the cluster was built.
func (a *account) created() []string {
	return passtest.Actions(slices.DeleteFunc(a.Cloud.Writes(), func(call awstest.Call) bool { return len(call.Created) == 0 }))
}

// requireLastingError requires an error that names the resource, and that no later pass forgets it.
func (a *account) requireLastingError(pass passtest.Pass, kind awserrors.Kind) {
	a.t.Helper()
	for range 3 {
		result, err := passtest.Run(a.t, pass)
		require.ErrorIs(a.t, err, kind)
		require.False(a.t, result.Ready)
		named := slices.ContainsFunc(awserrors.Split(err), func(failure *awserrors.Error) bool {
			return strings.Contains(failure.Error(), a.id) || strings.HasPrefix(failure.Resource, a.row.Kind+" ")
		})
		require.True(a.t, named, "the error does not name %s: %v", a.id, err)
		time.Sleep(2 * window)
	}
}

func (a *account) requireFoundWithNoStatus(owner scope.Owner) {
	a.t.Helper()
	a.restart(owner)
	a.Cloud.ResetCalls()
	passtest.Ready(a.t, a.reconcile)
	require.Empty(a.t, passtest.Actions(a.Cloud.Writes()), "with the status lost")
}

func (a *account) requireCleanDelete() {
	a.t.Helper()
	passtest.Ready(a.t, a.delete)
	require.Equal(a.t, a.given, a.census(), "after a ready delete")
}
