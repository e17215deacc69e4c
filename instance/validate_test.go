package instance_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
)

func badFields(t *testing.T, spec instance.Spec) (fields []string) {
	t.Helper()
	for _, e := range awserrors.Split(spec.Validate()) {
		assert.Equal(t, awserrors.Invalid, e.Kind)
		fields = append(fields, strings.TrimPrefix(e.Field, "instances[0]."))
	}
	return fields
}

func TestValidateNamesEveryBadField(t *testing.T) {
	for overlay, want := range map[string]string{
		`{}`: "",
		`{"name": "a b", "uid": "?", "launchedID": "ami-1", "type": "large"}`:                                    "name uid launchedID type",
		`{"type": "", "image": {"id": "", "name": "x*"}}`:                                                        "type image.owners",
		`{"subnet": {"id": "subnet-1"}, "securityGroups": [{"name": "", "id": "x"}]}`:                            "subnet securityGroups[0].id",
		`{"instanceProfile": "arn:aws:iam::123456789012:role/x", "keyName": "a\n"}`:                              "instanceProfile keyName",
		`{"instanceProfile": "arn:aws-us-gov:iam::123456789012:instance-profile/a/b/x", "type": "u-6tb1.metal"}`: "",
		`{"privateIP": "::1", "ipv6AddressCount": -1, "privateDNS": {"hostnameType": "x"}}`:                      "privateIP ipv6AddressCount privateDNS.hostnameType",
		`{"rootVolume": {"sizeGiB": -1, "type": "st1", "device": "/dev/sda"}}`:                                   "rootVolume.sizeGiB rootVolume.device rootVolume.type",
		`{"rootVolume": {"iops": 100, "throughput": 1, "unencrypted": true, "kmsKey": "k"}}`:                     "rootVolume.iops rootVolume.throughput rootVolume.kmsKey",
		`{"rootVolume": {"type": "gp2", "iops": 3000, "throughput": 125}}`:                                       "rootVolume.iops rootVolume.throughput",
		`{"volumes": [{"type": "io1"}]}`:                                                                         "volumes[0].iops volumes[0].device volumes[0].sizeGiB",
		`{"volumes": [{"device": "xvdb", "sizeGiB": 1}, {"device": "xvdb", "sizeGiB": 1, "type": "ssd"}]}`:       "volumes[1].type volumes[1].device",
		`{"market": "free", "spotMaxPrice": "1"}`:                                                                "market spotMaxPrice",
		`{"market": "spot", "spotMaxPrice": "NaN", "placement": {"tenancy": "host"}}`:                            "spotMaxPrice placement.tenancy",
		`{"market": "spot", "capacityReservation": {"id": "cr-1"}}`:                                              "capacityReservation",
		`{"market": "capacity-block", "capacityReservation": {"preference": "any"}}`:                             "capacityReservation.preference capacityReservation.id",
		`{"capacityReservation": {"id": "cr-1", "preference": "none"}}`:                                          "capacityReservation.preference",
		`{"placement": {"partition": 2, "hostID": "h-1"}}`:                                                       "placement.partition placement.hostID",
		`{"metadata": {"hopLimit": 65, "tags": true}, "tags": {"a/b": "", "aws:x": ""}}`:                         `metadata.hopLimit metadata.tags tags["aws:x"]`,
	} {
		in := machine("m")
		require.NoError(t, json.Unmarshal([]byte(overlay), &in))
		assert.Equal(t, want, strings.Join(badFields(t, specOf(in)), " "), overlay)
	}
}

func TestValidateLooksAtTheWholeList(t *testing.T) {
	assert.Equal(t, []string{"instances"}, badFields(t, instance.Spec{}))
	assert.Empty(t, badFields(t, instance.Spec{Prune: true}))
	in := machine("m")
	in.LaunchedID = "i-1"
	assert.Equal(t, []string{"instances[1].name", "instances[1].launchedID"}, badFields(t, specOf(in, in)))
}

func TestUserDataIsSizedAsSent(t *testing.T) {
	noise := make([]byte, 16384)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, err)
	for _, test := range []struct {
		data         string
		compress, ok bool
	}{
		{string(noise), false, true}, {string(noise) + "x", false, false},
		{string(noise), true, false}, {strings.Repeat("x", 1<<20), true, true},
	} {
		in := machine("m")
		in.UserData, in.CompressUserData = instance.UserData(test.data), test.compress
		assert.Equal(t, test.ok, specOf(in).Validate() == nil, "%d bytes, compressed: %t", len(test.data), test.compress)
	}

	in := machine("m")
	in.UserData = "x"
	in.UserDataFrom = func(context.Context) (instance.UserData, bool, error) { return "y", true, nil }
	assert.Equal(t, []string{"userData"}, badFields(t, specOf(in)))
}

func TestCopySharesNoMemory(t *testing.T) {
	spec := specOf(machine("m"))
	spec.Instances[0].UserDataFrom = func(context.Context) (instance.UserData, bool, error) { return "", true, nil }
	var whole instance.Spec
	var one instance.Instance
	spec.DeepCopyInto(&whole)
	spec.Instances[0].DeepCopyInto(&one)
	spec.Instances[0].SecurityGroups[0].Name = "changed"
	for _, in := range []instance.Instance{whole.Instances[0], one} {
		assert.Equal(t, "node", in.SecurityGroups[0].Name)
		assert.NotNil(t, in.UserDataFrom)
	}
}
