package ami_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	awserrors "github.com/awsinfra/awsinfra/errors"
)

func TestValidateNamesEveryBadField(t *testing.T) {
	for text, want := range map[string][]string{
		`{}`:                                  {""},
		`{"id": "ami-1", "family": "al2023"}`: {""},
		`{"id": "i-1", "owners": ["self"], "release": "1"}`:                            {"id", "owners", "release"},
		`{"name": "ubuntu-*"}`:                                                         {"owners"},
		`{"name": "a\u001b", "owners": ["amazon", "canonical"]}`:                       {"name", "owners[1]"},
		`{"parameter": "a b", "kubernetesVersion": "1.31"}`:                            {"parameter", "kubernetesVersion"},
		`{"parameter": "/images/base:3"}`:                                              nil,
		`{"family": "eks-al2023"}`:                                                     {"kubernetesVersion"},
		`{"family": "windows"}`:                                                        {"family"},
		`{"family": "bottlerocket", "kubernetesVersion": "latest", "release": "../x"}`: {"kubernetesVersion", "release"},
		`{"family": "eks-al2", "kubernetesVersion": "v1.33.0"}`:                        {"kubernetesVersion"},
		`{"family": "cluster-api", "kubernetesVersion": "1.31", "release": "*"}`:       {"kubernetesVersion", "release"},
		`{"family": "flatcar", "release": "beta", "owners": ["123456789012"]}`:         nil,
	} {
		var selector ami.Selector
		require.NoError(t, json.Unmarshal([]byte(text), &selector))
		var fields []string
		for _, e := range awserrors.Split(selector.Validate()) {
			assert.Equal(t, awserrors.Invalid, e.Kind)
			fields = append(fields, e.Field)
		}
		assert.Equal(t, want, fields, text)
	}
	assert.Error(t, ami.Selector{Name: strings.Repeat("x", 256), Owners: []string{"self"}}.Validate())
}

func TestCopySharesNoMemory(t *testing.T) {
	selector := ami.Selector{Name: "x", Owners: []string{"self"}}
	var other ami.Selector
	selector.DeepCopyInto(&other)
	selector.Owners[0] = "amazon"
	assert.Equal(t, ami.Selector{Name: "x", Owners: []string{"self"}}, other)
}
