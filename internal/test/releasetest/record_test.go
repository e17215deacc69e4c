package releasetest

import (
	"context"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/scope"
)

var recordTo = flag.String("record", "", "record what this checkout builds in a new `folder`")

func TestRecord(t *testing.T) {
	if *recordTo == "" {
		t.Skip("only with -record")
	}
	require.NoError(t, os.Mkdir(*recordTo, 0o755), "a recording is never rewritten")
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { record(t, s, filepath.Join(*recordTo, name)) })
		})
	}
}

func record(t *testing.T, s scenario, dir string) {
	cloud := awstest.New()
	seen := watch(t, cloud)
	spec := s.prepare(t, cloud)
	given := cloud.Writes()
	cloud.ResetCalls()

	state := filepath.Join(t.TempDir(), stateFile)
	specs := []cluster.Spec{spec}
	status := build(t, cloud, state, spec)
	if s.edit != nil {
		spec = *spec.DeepCopy()
		s.edit(&spec)
		specs = append(specs, spec)
		status = build(t, cloud, state, spec)
	}
	if s.pinned {
		require.True(t, spec.Pin(status))
	}

	policy, rolePolicy := policiesFor(spec)
	outputs := cluster.Outputs(status)
	files := map[string]string{
		givenFile: linesOf(given), writesFile: linesOf(cloud.Writes()),
		specFile: indented(spec), stateFile: read(t, filepath.Dir(state), stateFile), outputsFile: indented(outputs),
		policyFile: indented(policy), actionsFile: indented(policy.Actions()),
	}
	if len(rolePolicy.Statement) > 0 {
		files[rolePolicyFile] = indented(rolePolicy)
	}
	formulas := formulasFor(cloud, specs, outputs)
	require.NoError(t, os.Mkdir(dir, 0o755))
	for name, text := range files {
		text = seen.hide(formulas.Replace(text))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		assert.Empty(t, idOrToken.FindAllString(constantHex.ReplaceAllString(text, ""), -1),
			"%s has an ID or a token with no placeholder", filepath.Join(dir, name))
	}
}

var (
	idOrToken = regexp.MustCompile(`[\w-]*[0-9a-f]{16}["/]`)
	// constantHex matches what is the same in every account: the stock images, the key of the owner's mark, the
	// hashes that end a template version's description, and the time in a hosted zone's caller reference.
	constantHex = regexp.MustCompile(
		awstest.ImageAMD64 + "|" + awstest.ImageARM64 + `|:mark:\w+|\)( \w{16}){3}|-\d{18}"`,
	)
)

// watch collects what AWS chooses, after each write.
func watch(t *testing.T, cloud *awstest.Cloud) placeholders {
	var mu sync.Mutex
	seen := placeholders{}
	cloud.AfterCall(func(_ context.Context, call awstest.Call) {
		if call.Write {
			mu.Lock()
			defer mu.Unlock()
			seen.update(t, cloud)
		}
	})
	return seen
}

// build reconciles until the status has settled. The plan must not warn, as it does of traffic that cannot arrive.
func build(t *testing.T, cloud *awstest.Cloud, state string, spec cluster.Spec) scope.Status {
	policy, rolePolicy := policiesFor(spec)
	allow(t, cloud, policy, rolePolicy)
	file := scope.NewFile(owner, state)
	reconcileUntilReady(t, cloud, file, spec)
	time.Sleep(time.Hour)
	result := reconcileUntilReady(t, cloud, file, spec) // This pass confirms the last creates.
	require.Empty(t, result.Plan.Warnings)
	return result.Status
}

func linesOf(calls []awstest.Call) string {
	var lines []byte
	for _, call := range calls {
		var input any
		if call.ErrorCode == "" && json.Unmarshal(must(json.Marshal(call.Input)), &input) == nil {
			lines = append(lines, must(json.Marshal(write{call.Service, call.Action, withoutUnset(input)}))...)
			lines = append(lines, '\n')
		}
	}
	return string(lines)
}

// withoutUnset drops the SDK's nil pointers and empty enumerations. A tag's empty value stays.
func withoutUnset(value any) any {
	switch v := value.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(key string, field any) bool { return field == nil || field == "" && key != "Value" })
		withoutUnset(slices.Collect(maps.Values(v)))
	case []any:
		for _, item := range v {
			withoutUnset(item)
		}
	}
	return value
}

func indented(value any) string { return string(must(json.MarshalIndent(value, "", "  "))) + "\n" }
