package awstest_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
)

func (s *scene) images(in ec2.DescribeImagesInput) []types.Image {
	return must(s.ec2.DescribeImages(s.ctx, &in))(s.t).Images
}

func TestPublicParametersNameImages(t *testing.T) {
	const missing = ""
	s := newScene(t)
	client := ssm.NewFromConfig(s.Config())
	for path, architecture := range map[string]string{
		"ami-amazon-linux-latest/al2023-ami-kernel-default-arm64":                                                           "arm64",
		"ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.31/image_id":                                   "x86_64",
		"bottlerocket/aws-k8s-1.31-nvidia/arm64/latest/image_id":                                                            "arm64",
		"bottlerocket/aws-k8s-1.31/x86_64/1.26.1/image_id":                                                                  "x86_64",
		"bottlerocket/aws-k8s-1.31/x86_64/v1.26.1/image_id":                                                                 missing,
		"canonical/ubuntu/eks/24.04/1.31/stable/current/arm64/hvm/ebs-gp3/ami-id":                                           "arm64",
		"canonical/ubuntu/server/22.04/stable/current/amd64/hvm/ebs-gp2/ami-id":                                             "x86_64",
		"canonical/ubuntu/server/22.04/stable/current/amd64/hvm/ebs-gp3/ami-id":                                             missing,
		"eks/optimized-ami/1.31.4/amazon-linux-2023/x86_64/standard/recommended/image_id":                                   missing,
		"eks/optimized-ami/1.31/amazon-linux-2023/arm64/neuron/recommended/image_id":                                        missing,
		"eks/optimized-ami/1.31/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.31-v20250203/image_id": "arm64",
		"eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id":                                     "x86_64",
		"eks/optimized-ami/1.32/amazon-linux-2-arm64/recommended/image_id":                                                  "arm64",
		"eks/optimized-ami/1.33/amazon-linux-2/recommended/image_id":                                                        missing,
	} {
		out, err := client.GetParameter(s.ctx, &ssm.GetParameterInput{Name: str("/aws/service/" + path)})
		if architecture == missing {
			assert.ErrorAs(t, err, new(*ssmtypes.ParameterNotFound), path)
			continue
		}
		require.NoError(t, err, path)
		assert.EqualValues(t, architecture, s.images(ec2.DescribeImagesInput{ImageIds: []string{*out.Parameter.Value}})[0].Architecture, path)
	}

	s.SetParameter("/team/image", awstest.ImageAMD64)
	out := must(client.GetParameters(s.ctx, &ssm.GetParametersInput{Names: []string{"/team/image", "/team/other"}}))(t)
	assert.Equal(t, awstest.ImageAMD64, *out.Parameters[0].Value)
	assert.Equal(t, []string{"/team/other"}, out.InvalidParameters)
}

func TestPublishersFollowThePartition(t *testing.T) {
	ubuntu := ec2.DescribeImagesInput{Filters: filter("name", "ubuntu/images/*-24.04-amd64-server-*")}
	clusterAPI := ec2.DescribeImagesInput{Owners: []string{"819546954734"}, Filters: filter("name", "capa-ami-ubuntu-24.04-?1.31.4-*")}
	commercial, government := newScene(t), newScene(t, awstest.WithRegion("us-gov-west-1"))
	assert.Equal(t, "099720109477", *commercial.images(ubuntu)[0].OwnerId)
	assert.Equal(t, "513442679011", *government.images(ubuntu)[0].OwnerId)
	assert.Len(t, commercial.images(clusterAPI), 1)
	assert.Empty(t, government.images(clusterAPI))
}

func TestADeprecatedImageIsFoundOnlyByID(t *testing.T) {
	s := newScene(t)
	id := s.AddImage(awstest.Image{Name: "old", OwnerID: "999999999999", Deprecated: true})
	assert.Empty(t, s.images(ec2.DescribeImagesInput{Filters: filter("name", "old")}))
	assert.Len(t, s.images(ec2.DescribeImagesInput{Filters: filter("name", "old"), IncludeDeprecated: yes}), 1)
	assert.NotNil(t, s.images(ec2.DescribeImagesInput{ImageIds: []string{id}})[0].DeprecationTime)
	assert.Equal(t, "InvalidAMIID.Malformed", code(s.ec2.DescribeImages(s.ctx, &ec2.DescribeImagesInput{ImageIds: []string{"ami-x"}})))
}

func TestInstanceTypes(t *testing.T) {
	s := newScene(t)
	described := must(s.ec2.DescribeInstanceTypes(s.ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{"t2.micro"}}))(t)
	assert.Equal(t, []types.ArchitectureType{"i386", "x86_64"}, described.InstanceTypes[0].ProcessorInfo.SupportedArchitectures)
	assert.Equal(t, "InvalidInstanceType", code(s.ec2.DescribeInstanceTypes(s.ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{"rare.large"}})))

	s.AddInstanceType(awstest.InstanceType{Name: "rare.large", Zones: []string{"us-east-1b"}})
	offered := must(s.ec2.DescribeInstanceTypeOfferings(s.ctx, &ec2.DescribeInstanceTypeOfferingsInput{LocationType: "availability-zone", Filters: filter("instance-type", "rare.large")}))(t)
	assert.Equal(t, []types.InstanceTypeOffering{{InstanceType: "rare.large", Location: str("us-east-1b"), LocationType: "availability-zone"}}, offered.InstanceTypeOfferings)
}
