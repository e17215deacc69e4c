package awstest_test

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func TestALaunchTokenHoldsPerZone(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := s.launchInput()
		in.ClientToken = str("token")
		first := s.launch(in)
		assert.Equal(t, first, s.launch(in))
		in.InstanceType = "t3.small"
		assert.Equal(t, "IdempotentParameterMismatch", code(s.ec2.RunInstances(s.ctx, in)))
		in.SubnetId = s.subnetB
		assert.NotEqual(t, first, s.launch(in))
		assert.Len(t, must(s.ec2.DescribeInstances(s.ctx, &ec2.DescribeInstancesInput{Filters: filter("client-token", "token")}))(t).Reservations, 2)
	})
}

func TestTokenRules(t *testing.T) {
	for rules, want := range map[awstest.TokenRules][2]string{
		{}: {"IdempotentInstanceTerminated", "IdempotentParameterMismatch"},
		{ReplayTerminated: true, ForgetFailedLaunch: true}: {"ok", "ok"},
	} {
		play(t, func(t *testing.T, s *scene) {
			in := s.launchInput()
			s.terminate(s.launch(in))
			time.Sleep(2 * time.Hour)
			assert.Equal(t, want[0], code(s.ec2.RunInstances(s.ctx, in)))
			assert.Empty(t, s.Resources(awstest.KindInstance))

			restore := s.ExhaustCapacity("us-east-1a", "t3.large")
			in, other := s.launchInput(), s.launchInput()
			in.ClientToken, other.ClientToken, other.InstanceType = str("failed"), str("failed"), "t3.small"
			assert.Equal(t, "InsufficientInstanceCapacity", code(s.ec2.RunInstances(s.ctx, in)))
			assert.Equal(t, want[1], code(s.ec2.RunInstances(s.ctx, other)))
			restore()
			code(s.ec2.RunInstances(s.ctx, in))
			assert.Len(t, s.Resources(awstest.KindInstance), 1)
		}, awstest.WithTokenRules(rules))
	}
}

func TestBadLaunchesLeaveNothing(t *testing.T) {
	type input = ec2.RunInstancesInput
	root := func(ebs types.EbsBlockDevice) []types.BlockDeviceMapping {
		return []types.BlockDeviceMapping{{DeviceName: str("/dev/xvda"), Ebs: &ebs}}
	}
	for name, tc := range map[string]struct {
		change func(*input)
		want   string
	}{
		"unknown image":      {func(in *input) { in.ImageId = str("ami-00000000") }, "InvalidAMIID.NotFound"},
		"wrong architecture": {func(in *input) { in.ImageId = str(awstest.ImageARM64) }, "InvalidParameterValue"},
		"type not in zone":   {func(in *input) { in.InstanceType = "rare.large" }, "Unsupported"},
		"unknown key pair":   {func(in *input) { in.KeyName = str("key") }, "InvalidKeyPair.NotFound"},
		"unknown group":      {func(in *input) { in.SecurityGroupIds = []string{"sg-1"} }, "InvalidGroup.NotFound"},
		"reserved address":   {func(in *input) { in.PrivateIpAddress = str("10.0.0.3") }, "InvalidParameterValue"},
		"raw user data":      {func(in *input) { in.UserData = str("#!/bin/sh") }, "InvalidUserData.Malformed"},
		"large user data":    {func(in *input) { in.UserData = str(base64.StdEncoding.EncodeToString(make([]byte, 16385))) }, "InvalidParameterValue"},
		"small root":         {func(in *input) { in.BlockDeviceMappings = root(types.EbsBlockDevice{VolumeSize: i32(7)}) }, "InvalidBlockDeviceMapping"},
		"io1 without iops":   {func(in *input) { in.BlockDeviceMappings = root(types.EbsBlockDevice{VolumeType: "io1"}) }, "InvalidParameterCombination"},
		"no placement group": {func(in *input) { in.Placement = &types.Placement{GroupName: str("rack")} }, "InvalidPlacementGroup.Unknown"},
		"subnet beside interfaces": {func(in *input) {
			in.NetworkInterfaces = []types.InstanceNetworkInterfaceSpecification{{DeviceIndex: i32(0)}}
		}, "InvalidParameterCombination"},
		"slash in a metadata tag": {func(in *input) {
			in.MetadataOptions, in.TagSpecifications = &types.InstanceMetadataOptionsRequest{InstanceMetadataTags: "enabled"}, tagged("instance", "a/b", "")
		}, "InvalidParameterValue"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.AddInstanceType(awstest.InstanceType{Name: "rare.large", Zones: []string{"us-east-1b"}})
			before, in := s.Resources(), s.launchInput()
			tc.change(in)
			assert.Equal(t, tc.want, code(s.ec2.RunInstances(s.ctx, in)))
			assert.Equal(t, before, s.Resources())
		})
	}
}

func TestLaunchOptionsAreReadBack(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.AddKeyPair("key")
		s.AddPlacementGroup("rack")
		profile, group := s.AddInstanceProfile("node", time.Minute), s.newGroup("a")
		reservation := s.AddCapacityReservation(awstest.CapacityReservation{InstanceType: "t3.large", Zone: "us-east-1a", Count: 1})
		in := s.launchInput()
		in.SubnetId, in.KeyName, in.UserData = nil, str("key"), str("aGk=")
		in.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: str("node")}
		in.Placement = &types.Placement{GroupName: str("rack"), Tenancy: "dedicated"}
		in.CapacityReservationSpecification = &types.CapacityReservationSpecification{CapacityReservationTarget: &types.CapacityReservationTarget{CapacityReservationId: &reservation}}
		in.NetworkInterfaces = []types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: i32(0), SubnetId: s.subnetA, Groups: []string{*group}, AssociatePublicIpAddress: yes, PrivateIpAddress: str("10.0.0.10"),
		}}
		in.BlockDeviceMappings = []types.BlockDeviceMapping{{DeviceName: str("/dev/sdf"), Ebs: &types.EbsBlockDevice{VolumeSize: i32(50), VolumeType: "gp3", DeleteOnTermination: new(bool)}}}
		in.TagSpecifications = tagged("volume", "k", "v")
		assert.ErrorContains(t, errorOf(s.ec2.RunInstances(s.ctx, in)), "Invalid IAM Instance Profile")
		time.Sleep(time.Minute)

		id := s.launch(in)
		i := s.instance(id)
		assert.Equal(t, []string{"key", profile, "rack", reservation, *group, "ip-10-0-0-10.ec2.internal"},
			[]string{*i.KeyName, *i.IamInstanceProfile.Arn, *i.Placement.GroupName, *i.CapacityReservationId, *i.SecurityGroups[0].GroupId, *i.PrivateDnsName})
		assert.NotNil(t, i.PublicIpAddress)
		assert.Len(t, i.BlockDeviceMappings, 2)
		assert.Equal(t, "aGk=", *must(s.ec2.DescribeInstanceAttribute(s.ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: &id, Attribute: "userData"}))(t).UserData.Value)
		in.ClientToken = nil
		assert.Equal(t, "ReservationCapacityExceeded", code(s.ec2.RunInstances(s.ctx, in)))
		in.CapacityReservationSpecification = nil
		assert.Equal(t, "InvalidIPAddress.InUse", code(s.ec2.RunInstances(s.ctx, in)))

		s.terminate(id)
		volumes := must(s.ec2.DescribeVolumes(s.ctx, &ec2.DescribeVolumesInput{Filters: filter("tag:k", "v")}))(t).Volumes
		require.Len(t, volumes, 1)
		assert.EqualValues(t, 3000, *volumes[0].Iops)
		assert.Equal(t, "ok", code(s.ec2.DeleteVolume(s.ctx, &ec2.DeleteVolumeInput{VolumeId: volumes[0].VolumeId})))
	})
}

func TestTheLifeOfAnInstance(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		id := s.launch(s.launchInput())
		passes := func(from string, d time.Duration, to string) {
			t.Helper()
			time.Sleep(d - time.Second)
			assert.EqualValues(t, from, s.instance(id).State.Name)
			time.Sleep(time.Second)
			assert.EqualValues(t, to, s.instance(id).State.Name)
		}
		passes("pending", timings.InstanceStart, "running")
		must(s.ec2.StopInstances(s.ctx, &ec2.StopInstancesInput{InstanceIds: []string{id}}))(t)
		passes("stopping", timings.InstanceStop, "stopped")
		must(s.ec2.StartInstances(s.ctx, &ec2.StartInstancesInput{InstanceIds: []string{id}}))(t)
		passes("pending", timings.InstanceStart, "running")
		require.NoError(t, s.KillInstance(id, "Server.SpotInstanceTermination"))
		assert.Equal(t, "DependencyViolation", s.deleteSubnet(s.subnetA))
		passes("shutting-down", timings.InstanceStop, "terminated")

		assert.Equal(t, "Server.SpotInstanceTermination", *s.instance(id).StateReason.Code)
		assert.Nil(t, s.instance(id).SubnetId)
		assert.Empty(t, must(s.ec2.DescribeInstances(s.ctx, &ec2.DescribeInstancesInput{Filters: filter("vpc-id", *s.vpc)}))(t).Reservations)
		assert.Equal(t, "ok", s.deleteSubnet(s.subnetA))
		assert.Equal(t, "ok", s.terminate(id))
		time.Sleep(time.Hour)
		assert.Equal(t, "InvalidInstanceID.NotFound", s.terminate(id))
		assert.Error(t, s.KillInstance(id, "Server.InternalError"))
	}, realistic)
}

func TestProtectionSparesOnlyItsZone(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		elsewhere := s.launchInput()
		elsewhere.SubnetId = s.subnetB
		protected, neighbour, far := s.launch(s.launchInput()), s.launch(s.launchInput()), s.launch(elsewhere)
		must(s.ec2.ModifyInstanceAttribute(s.ctx, &ec2.ModifyInstanceAttributeInput{InstanceId: &protected, DisableApiTermination: on}))(t)
		assert.Equal(t, "InvalidInstanceID.NotFound", s.terminate(far, "i-1"))
		assert.Equal(t, "running", s.resource(far).State)
		assert.Equal(t, "OperationNotPermitted", s.terminate(protected, neighbour, far))
		assert.Equal(t, "running", s.resource(neighbour).State)
		assert.EqualValues(t, "terminated", s.instance(far).State.Name)
	})
}

func TestASecondInterfaceOutlivesItsInstance(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		id, groups := s.launch(s.launchInput()), []string{*s.newGroup("a")}
		primary := s.instance(id).NetworkInterfaces[0].NetworkInterfaceId
		second := must(s.ec2.CreateNetworkInterface(s.ctx, &ec2.CreateNetworkInterfaceInput{SubnetId: s.subnetA}))(t).NetworkInterface.NetworkInterfaceId
		attach := &ec2.AttachNetworkInterfaceInput{InstanceId: &id, NetworkInterfaceId: second, DeviceIndex: i32(1)}
		attachment := must(s.ec2.AttachNetworkInterface(s.ctx, attach))(t).AttachmentId
		must(s.ec2.DetachNetworkInterface(s.ctx, &ec2.DetachNetworkInterfaceInput{AttachmentId: attachment}))(t)
		must(s.ec2.AttachNetworkInterface(s.ctx, attach))(t)

		assert.Equal(t, "InvalidInstanceID", code(s.ec2.ModifyInstanceAttribute(s.ctx, &ec2.ModifyInstanceAttributeInput{InstanceId: &id, Groups: groups})))
		must(s.ec2.ModifyNetworkInterfaceAttribute(s.ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: primary, Groups: groups}))(t)
		assert.Equal(t, groups[0], *s.instance(id).SecurityGroups[0].GroupId)
		assert.NotContains(t, s.resource(*second).Config, "group "+groups[0])

		s.terminate(id)
		assert.Equal(t, "available", s.resource(*second).State)
		assert.Equal(t, "DependencyViolation", s.deleteSubnet(s.subnetA))
	})
}

func TestMetadataOptionsChangeOnlyWhereNamed(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		in := s.launchInput()
		in.MetadataOptions = &types.InstanceMetadataOptionsRequest{HttpTokens: "required"}
		id := s.launch(in)
		must(s.ec2.ModifyInstanceMetadataOptions(s.ctx, &ec2.ModifyInstanceMetadataOptionsInput{InstanceId: &id, InstanceMetadataTags: "enabled"}))(t)
		assert.Equal(t, &types.InstanceMetadataOptionsResponse{
			HttpTokens: "required", HttpEndpoint: "enabled", HttpProtocolIpv6: "disabled", InstanceMetadataTags: "enabled", HttpPutResponseHopLimit: i32(1), State: "applied",
		}, s.instance(id).MetadataOptions)
		assert.Equal(t, "InvalidParameterValue", code(s.ec2.CreateTags(s.ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: str("a/b")}}})))
	})
}

func TestASubnetRunsOutOfAddresses(t *testing.T) {
	play(t, func(t *testing.T, s *scene) {
		s.subnetA = s.newSubnet("10.0.200.0/28", "us-east-1a")
		in := s.launchInput()
		in.MinCount, in.MaxCount = i32(11), i32(11)
		first := s.launch(in)
		assert.Equal(t, "InsufficientFreeAddressesInSubnet", code(s.ec2.RunInstances(s.ctx, s.launchInput())))
		s.terminate(first)
		assert.Equal(t, "ok", code(s.ec2.RunInstances(s.ctx, s.launchInput())))
	})
}
