package cluster_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/scope"
)

// The files in testdata/v1-adopted are to an adopted estate what those in testdata/v1
// are to a built cluster. An edit has added a target group, and dropped the endpoint but not its entry.

func TestAStoredAdoptionIsWrittenAsItWasAndSettles(t *testing.T) {
	withEstate(t, func(t *testing.T, o takeover) {
		golden := func(name string) string {
			return string(must(os.ReadFile(filepath.Join("testdata", "v1-adopted", name))))
		}
		path := filepath.Join(t.TempDir(), "state.json")
		o.scope = scope.NewFile(owner, path)
		o.settle(o.spec)
		chosen := chosenByAWS(o.account)
		o.spec.Network.Endpoints, o.spec.Network.Prune = nil, true
		adoptedEdits["listener added"].edit(&o.spec)
		o.settle(o.spec)
		maps.Copy(chosen, chosenByAWS(o.account))

		tags := map[string]map[string]string{}
		for label, d := range describe(o.account, chosen) {
			maps.DeleteFunc(d.Tags, func(key, _ string) bool { return !strings.HasPrefix(key, "awsinfra:") })
			tags[label] = d.Tags
		}
		assert.JSONEq(t, golden("tags.json"), string(must(json.Marshal(tags))))
		assert.Equal(t, golden("state.json"), chosen.hide(string(must(os.ReadFile(path)))))

		require.NoError(t, os.WriteFile(path, []byte(chosen.show(golden("state.json"))), 0o600))
		file := &countedFile{File: scope.NewFile(owner, path)}
		o.ResetCalls()
		assert.True(t, must(cluster.New(o.Config()).Reconcile(o.ctx, file, o.spec)).Ready)
		assert.Empty(t, o.Writes())
		assert.Zero(t, file.saves)
	})
}

func TestAnAdoptedTargetGroupOnItsWayOutIsMarkedAsItWas(t *testing.T) {
	withAdopted(t, func(t *testing.T, o takeover) {
		adoptedEdits["target group replaced"].edit(&o.spec)
		must(o.pass(o.spec)())
		assert.Contains(t, o.resource(o.ids["shop-web"]).Tags["awsinfra:groups"], "000000")
	})
}
