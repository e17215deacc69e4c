package instance_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
)

func TestMetadataOptionsThatStayPendingAreReadyIfTheyMatch(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		require.NoError(t, w.KeepMetadataPending(w.settle(in)))
		assert.True(t, w.once(in).Ready)

		in.Metadata.HopLimit = 2
		w.settle(in)
		assert.Equal(t, "2", w.only(awstest.KindInstance).Config["metadataHopLimit"])
	})
}

func TestAMachineLaunchesAndChangesInAnIsolatedRegion(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		w.settle(in)
		in.Metadata.HopLimit = 2
		w.settle(in)
		assert.Equal(t, "2", w.only(awstest.KindInstance).Config["metadataHopLimit"])
	}, awstest.WithRegion("us-iso-east-1"))
}

func TestTheMetadataServiceIsTurnedOffAndOn(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		off, on := machine("m"), machine("m")
		off.Metadata.Disabled, off.Tags, on.Metadata = true, map[string]string{"a/b": "c"}, instance.Metadata{Tags: true, IPv6: true}
		for _, in := range []instance.Instance{off, on, off, machine("m")} {
			w.settle(in)
			got := w.only(awstest.KindInstance).Config
			assert.Equal(t, in.Metadata.Disabled, got["metadataEndpoint"] == "disabled")
			assert.True(t, in.Metadata.Disabled || got["metadataTokens"] == "required", "IMDSv1 is never left on")
		}
		assert.Equal(t, "disabled", w.only(awstest.KindInstance).Config["metadataIPv6"])
	})
}

func TestTheRootVolumeIsFoundUnderAnotherSpelling(t *testing.T) {
	for root, mapping := range map[string]string{"/dev/sda1": "/dev/sda", "/dev/xvda": "xvda"} {
		simulate(t, func(t *testing.T, w *world) {
			in := machine("m")
			in.Image.ID, in.RootVolume.Type = w.AddImage(awstest.Image{RootDevice: root, RootMapping: mapping}), "gp2"
			w.settle(in)
			in.Tags = map[string]string{"team": "a"}
			w.settle(in)
			volume := w.only(awstest.KindVolume)
			assert.Subset(t, volume.Config, map[string]string{"device": mapping, "type": "gp2", "size": "8", "encrypted": "true"})
			assert.Equal(t, "a", volume.Tags["team"])
		})
	}
}

func TestAnImageWithNoMappedRootGetsNoRootMapping(t *testing.T) {
	for _, image := range []awstest.Image{{InstanceStore: true}, {RootDevice: "/dev/sda1", RootMapping: "/dev/sdf"}} {
		simulate(t, func(t *testing.T, w *world) {
			in := machine("m")
			in.Image.ID, in.RootVolume.Type = w.AddImage(image), "gp2"
			assert.Contains(t, notes(w.once(in).Plan.Warnings), "rootVolume has no effect")
			for _, mapping := range w.launches()[0].BlockDeviceMappings {
				assert.Positive(t, aws.ToInt32(mapping.Ebs.VolumeSize))
			}
		})
	}
}

func TestDevicesAreComparedAsEC2Does(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		for _, devices := range [][2]string{{"sdf", "/dev/sdf"}, {"sdf", "xvda"}} {
			in.Volumes = []instance.Volume{{Device: devices[0], SizeGiB: 10}, {Device: devices[1], SizeGiB: 10}}
			_, err := w.pass(in)()
			assert.ErrorIs(t, err, awserrors.Invalid)
			assert.ErrorContains(t, err, "volumes[1].device")
			assert.Empty(t, w.Writes())
		}
	})
}

func TestABlockedTerminationGivesAWSsReason(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		id := w.settle(machine("m"))
		_, err := w.admin.ModifyInstanceAttribute(w.ctx, &ec2.ModifyInstanceAttributeInput{
			InstanceId: &id, DisableApiStop: &types.AttributeBooleanValue{Value: aws.Bool(true)},
		})
		require.NoError(t, err)

		_, err = w.deletePass()
		assert.ErrorIs(t, err, awserrors.Blocked)
		assert.ErrorContains(t, err, "disableApiStop")
		assert.NotContains(t, err.Error(), "disableApiTermination")
	})
}

func TestAWaitGivesAWSsReason(t *testing.T) {
	for code, message := range map[string]string{
		"InvalidParameterValue": "IAM Instance Profile nodes has no associated IAM Roles",
		"InvalidGroup.NotFound": "The security group 'sg-1' does not exist in VPC 'vpc-1'",
	} {
		simulate(t, func(t *testing.T, w *world) {
			w.Inject(awstest.Fault{Action: "RunInstances", Effect: awstest.Effect{Code: code, Message: message}})
			assert.Contains(t, notes(w.once(machine("m")).Waits), message)
		})
	}
}

func TestALaunchWaitsForAnInstanceThatNoLongerShowsItsAddress(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.UID, in.PrivateIP = "v1", "10.0.0.10"
		w.settle(in)
		in.UID = "v2"
		passtest.Settle(t, w.passOf(instance.Spec{Instances: []instance.Instance{in}, Prune: true}))
		assert.Len(t, w.launches(), 2)
	}, awstest.WithTimings(awstest.Timings{InstanceStop: 2 * time.Minute}))
}

func TestCompressionWithoutUserDataGetsAWarning(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		in := machine("m")
		in.CompressUserData = true
		assert.Contains(t, notes(w.once(in).Plan.Warnings), "compressUserData has no effect")
	})
}

func TestAFieldWithNoEffectGetsAWarning(t *testing.T) {
	for want, edit := range map[string]func(*instance.Instance){
		"metadata.hopLimit has no effect":              func(in *instance.Instance) { in.Metadata = instance.Metadata{Disabled: true, HopLimit: 2} },
		"metadata.ipv6 has no effect":                  func(in *instance.Instance) { in.Metadata.IPv6 = true },
		"privateDNS.aaaaRecord has no effect":          func(in *instance.Instance) { in.PrivateDNS.AAAARecord = true },
		"primaryIPv6 has no effect":                    func(in *instance.Instance) { in.PrimaryIPv6 = true },
		"capacityReservation.preference has no effect": func(in *instance.Instance) { in.Market, in.CapacityReservation.Preference = instance.Spot, "open" },
		"uid has no effect":                            func(in *instance.Instance) { in.UID, in.LaunchedID = "v2", "i-1" },
	} {
		t.Run(want, func(t *testing.T) {
			s := newScene()
			planned, err := s.diff(t)
			require.NoError(t, err)
			require.Empty(t, planned.Warnings)

			edit(s.want())
			s.have().Market = s.want().Market
			planned, err = s.diff(t)
			require.NoError(t, err)
			require.Len(t, planned.Warnings, 1)
			assert.Contains(t, planned.Warnings[0].Message, want)
		})
	}
}
