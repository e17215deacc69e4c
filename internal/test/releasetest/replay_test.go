package releasetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/scope"
)

// The files of a recording.
const (
	givenFile   = "given.jsonl"  // The user's own writes, made before the release ran.
	writesFile  = "writes.jsonl" // The release's writes.
	specFile    = "spec.json"
	stateFile   = "state.json"
	outputsFile = "outputs.json"
	actionsFile = "actions.json" // The actions of the release's IAM policy.
	policyFile  = "policy.json"  // That policy, whole.

	rolePolicyFile = "role-policy.json" // The release's policy for making roles, if the spec has any.
)

var owner = scope.Owner{Name: "demo"}

// write is one line of givenFile or writesFile.
type write struct {
	Service awstest.Service `json:"service"`
	Action  string          `json:"action"`
	Input   any             `json:"input"`
}

// replay makes the writes in a file, and notes what AWS chooses.
func (c chosen) replay(t *testing.T, cloud *awstest.Cloud, dir, file string) {
	t.Helper()
	for line := range strings.Lines(read(t, dir, file)) {
		w := decode[write](t, c.show(t, line))
		method := reflect.ValueOf(client(cloud.AdminConfig(), w.Service)).MethodByName(w.Action)
		input := reflect.New(method.Type().In(1).Elem())
		decodeInto(t, string(must(json.Marshal(w.Input))), input.Interface())
		err, _ := method.Call([]reflect.Value{reflect.ValueOf(t.Context()), input})[1].Interface().(error)
		require.NoError(t, err, line)
		c.update(t, cloud)
	}
}

func client(cfg aws.Config, service awstest.Service) any {
	switch service {
	case awstest.EC2:
		return ec2.NewFromConfig(cfg)
	case awstest.ELB:
		return elb.NewFromConfig(cfg)
	case awstest.ELBv2:
		return elbv2.NewFromConfig(cfg)
	case awstest.AutoScaling:
		return autoscaling.NewFromConfig(cfg)
	case awstest.Route53:
		return route53.NewFromConfig(cfg)
	case awstest.IAM:
		return iam.NewFromConfig(cfg)
	}
	panic("no client for " + service)
}

func read(t *testing.T, dir, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, file))
	require.NoError(t, err)
	return string(text)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	decodeInto(t, text, &value)
	return value
}

func decodeInto(t *testing.T, text string, value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(value))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
