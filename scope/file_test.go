package scope_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/scope/scopetest"
)

func goldenOwner() scope.Owner { return scope.Owner{Name: "prod", ID: "eu", Part: "worker-0"} }

func goldenStatus() scope.Status {
	return scope.Status{Version: 1, Resources: []scope.Resource{
		{Kind: "account", Name: "aws", ID: "123456789012", Attributes: map[string]string{"region": "eu-west-1"}},
		{Kind: "instance", Name: "worker-0", PendingSince: 1800000000},
	}}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func goldenFile(t *testing.T) string {
	t.Helper()
	return strings.ReplaceAll(read(t, "testdata/state.json"), "\r\n", "\n") // Git may convert line ends.
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFileKeepsTheContract(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "state.json")
	require.NoError(t, scopetest.Check(t.Context(), scope.NewFile(goldenOwner(), path)))
}

func TestFileFormatIsFrozen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.json")
	require.NoError(t, scope.NewFile(goldenOwner(), path).Save(t.Context(), goldenStatus()))
	assert.Equal(t, goldenFile(t), read(t, path))

	info, err := os.Stat(path)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}
}

func TestFileLoadsWhatEditorsSave(t *testing.T) {
	golden := goldenFile(t)
	for name, tt := range map[string]struct {
		content string
		want    scope.Status
	}{
		"as written":    {golden, goldenStatus()},
		"BOM and CRLF":  {"\uFEFF" + strings.ReplaceAll(golden, "\n", "\r\n"), goldenStatus()},
		"no namespace":  {strings.Replace(golden, `"namespace": "default",`, "", 1), goldenStatus()},
		"unknown field": {strings.Replace(golden, "{", `{"note": 1,`, 1), goldenStatus()},
		"empty":         {content: ""},
		"blank":         {content: "\uFEFF \r\n"},
	} {
		got, err := scope.NewFile(goldenOwner(), fileWith(t, tt.content)).Load(t.Context())
		require.NoError(t, err, name)
		assert.Equal(t, tt.want, got, name)
	}
}

func TestFileRefusesAndKeepsWhatIsNotItsOwn(t *testing.T) {
	golden := goldenFile(t)
	for name, tt := range map[string]struct{ content, cause string }{
		"truncated":           {golden[:len(golden)/2], "is damaged"},
		"trailing text":       {golden + "}", "is damaged"},
		"a wrong type":        {strings.Replace(golden, "1800000000", `"soon"`, 1), "is damaged"},
		"YAML":                {"owner: prod\n", "is not a state file"},
		"other JSON":          {`{"owner": {"name": "prod"}}`, "is not a state file"},
		"null":                {"null", "is not a state file"},
		"a newer file":        {`{"version": 2, "owner": "reshaped"}`, "format version 2"},
		"a newer status":      {`{"version": 1, "status": {"version": 3}}`, "format version 3"},
		"another name":        {strings.Replace(golden, `"prod"`, `"test"`, 1), `belongs to "default/test (id eu, part worker-0)"`},
		"another namespace":   {strings.Replace(golden, `"default"`, `"team"`, 1), "belongs to"},
		"another ID":          {strings.Replace(golden, `"eu"`, `"us"`, 1), "belongs to"},
		"another part":        {strings.Replace(golden, `"worker-0"`, `"worker-1"`, 1), "belongs to"},
		"an escape in a name": {strings.Replace(golden, `"prod"`, `"\u001b[2J"`, 1), `\x1b[2J`},
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, tt.content)
			file := scope.NewFile(goldenOwner(), path)

			_, err := file.Load(t.Context())

			assert.ErrorIs(t, err, awserrors.Conflict)
			assert.ErrorContains(t, err, tt.cause)
			assert.ErrorContains(t, err, "state.json")
			assert.ErrorIs(t, file.Save(t.Context(), goldenStatus()), awserrors.Conflict)
			assert.Equal(t, tt.content, read(t, path))
		})
	}
}

func TestFileReportsAPathThatIsNoFile(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(fileWith(t, ""), "below")} {
		assert.Error(t, scope.NewFile(goldenOwner(), path).Save(t.Context(), goldenStatus()), path)
	}
	t.Chdir(t.TempDir())
	require.ErrorContains(t, scope.NewFile(goldenOwner(), "").Save(t.Context(), goldenStatus()), "cannot write state file")
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAReaderNeverSeesHalfASave(t *testing.T) {
	path := fileWith(t, goldenFile(t))
	file := scope.NewFile(goldenOwner(), path)
	large := goldenStatus()
	large.Resources[0].Attributes["padding"] = strings.Repeat("x", 1<<16)

	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			got, err := file.Load(t.Context())
			assert.NoError(t, err)
			assert.True(t, got.Equal(large) || got.Equal(goldenStatus()))
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for range 10 {
		assert.NoError(t, file.Save(t.Context(), large))
		assert.NoError(t, file.Save(t.Context(), goldenStatus()))
	}
	close(done)
	reader.Wait()

	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, left, 1, "temporary files are left")
}

func TestFileSavesThroughLinks(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "real", "state.json")
	if err := os.Symlink("hop", link); err != nil {
		t.Skip("this user cannot make links:", err)
	}
	require.NoError(t, os.Symlink(target, filepath.Join(dir, "hop")))

	// The first save finds the links dangling, and the second does not.
	for _, status := range []scope.Status{{}, goldenStatus()} {
		require.NoError(t, scope.NewFile(goldenOwner(), link).Save(t.Context(), status))
	}

	assert.Equal(t, goldenFile(t), read(t, target))
	_, err := os.Readlink(link)
	assert.NoError(t, err)
}
