package ami_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
)

const (
	x86Type   = "t2.micro" // It lists i386 first.
	armType   = "m7g.large"
	publisher = "210987654321"
)

func family(f ami.Family, version, release string) ami.Selector {
	return ami.Selector{Family: f, KubernetesVersion: version, Release: release}
}

func month(m time.Month) time.Time { return time.Date(2025, m, 1, 0, 0, 0, 0, time.UTC) }

func TestFamiliesInParameters(t *testing.T) {
	for _, test := range []struct {
		selector           ami.Selector
		instanceType, want string
	}{
		{family(ami.EKSAL2023, "v1.31.4", ""), x86Type, "eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"},
		{family(ami.EKSAL2023, "1.31.4", ""), armType, "eks/optimized-ami/1.31/amazon-linux-2023/arm64/standard/recommended/image_id"},
		{family(ami.EKSAL2023Neuron, "1.31", ""), x86Type, "eks/optimized-ami/1.31/amazon-linux-2023/x86_64/neuron/recommended/image_id"},
		{
			family(ami.EKSAL2023NVIDIA, "1.31", "v20250115"), armType,
			"eks/optimized-ami/1.31/amazon-linux-2023/arm64/nvidia/amazon-eks-node-al2023-arm64-nvidia-1.31-v20250115/image_id",
		},
		{family(ami.EKSAL2, "1.32", ""), x86Type, "eks/optimized-ami/1.32/amazon-linux-2/recommended/image_id"},
		{family(ami.EKSAL2, "1.32", ""), armType, "eks/optimized-ami/1.32/amazon-linux-2-arm64/recommended/image_id"},
		{family(ami.EKSAL2GPU, "1.32", ""), x86Type, "eks/optimized-ami/1.32/amazon-linux-2-gpu/recommended/image_id"},
		{family(ami.Bottlerocket, "1.31", ""), armType, "bottlerocket/aws-k8s-1.31/arm64/latest/image_id"},
		{family(ami.BottlerocketNVIDIA, "1.31", "v1.32.0"), x86Type, "bottlerocket/aws-k8s-1.31-nvidia/x86_64/1.32.0/image_id"},
		{family(ami.AL2023, "", ""), armType, "ami-amazon-linux-latest/al2023-ami-kernel-default-arm64"},
		{family(ami.Ubuntu, "", ""), x86Type, "canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id"},
		{family(ami.Ubuntu, "", "22.04"), armType, "canonical/ubuntu/server/22.04/stable/current/arm64/hvm/ebs-gp2/ami-id"},
		{family(ami.UbuntuEKS, "1.31", ""), x86Type, "canonical/ubuntu/eks/24.04/1.31/stable/current/amd64/hvm/ebs-gp3/ami-id"},
	} {
		cloud := awstest.New()
		cloud.AllowOnly(test.selector.Actions()...)
		image, err := ami.New(cloud.Config()).Resolve(t.Context(), test.selector, test.instanceType)
		require.NoError(t, err, test.want)
		name := "/aws/service/" + test.want
		assert.Equal(t, &ssm.GetParameterInput{Name: &name}, cloud.Calls()[1].Input)
		assert.Equal(t, test.instanceType == armType, image.Architecture == "arm64")
		assert.Positive(t, image.Volumes[image.RootDevice])
	}
}

func TestPublishersFollowThePartition(t *testing.T) {
	for _, test := range []struct {
		region      string
		selector    ami.Selector
		owner, name string
	}{
		{"us-gov-west-1", family(ami.Ubuntu, "", ""), "513442679011", "ubuntu-noble-24.04-amd64-server"},
		{"cn-north-1", family(ami.Ubuntu, "", "22.04"), "837727238323", "ubuntu-jammy-22.04-amd64-server"},
		{"eu-west-1", family(ami.Flatcar, "", ""), "075585003325", "Flatcar-stable-"},
		{"eu-west-1", family(ami.ClusterAPI, "v1.31.4", ""), "819546954734", "capa-ami-ubuntu-24.04-v1.31.4-"},
		{"eu-west-1", family(ami.ClusterAPI, "1.31.4", "flatcar-stable"), "819546954734", "capa-ami-flatcar-stable-v1.31.4-"},
	} {
		cloud := awstest.New(awstest.WithRegion(test.region), awstest.WithPageSize(3))
		cloud.AllowOnly(test.selector.Actions()...)
		image, err := ami.New(cloud.Config()).Resolve(t.Context(), test.selector, x86Type)
		require.NoError(t, err, test.name)
		assert.Equal(t, test.owner, image.OwnerID)
		assert.Contains(t, image.Name, test.name)
	}
}

func TestLookAlikesAreNotChosen(t *testing.T) {
	cloud := awstest.New(awstest.WithPageSize(1))
	add := cloud.AddImage
	const name = "capa-ami-ubuntu-24.04-v1.30.1-1"
	twins := []string{
		add(awstest.Image{Name: name, OwnerID: publisher, Created: month(2)}),
		add(awstest.Image{Name: "capa-ami-ubuntu-24.04-1.30.1-2", OwnerID: publisher, Created: month(2)}),
	}
	arm := add(awstest.Image{Name: name, OwnerID: publisher, Created: month(1), Architecture: "arm64"})
	own := add(awstest.Image{Name: name, Created: month(1)})
	add(awstest.Image{Name: name, OwnerID: "666666666666", Created: month(3)})
	add(awstest.Image{Name: "capa-ami-ubuntu-24.04-v1.30.10-1", OwnerID: publisher, Created: month(3)})
	add(awstest.Image{Name: name, OwnerID: publisher, Created: month(4), State: "pending"})

	resolver := ami.New(cloud.Config())
	selector := ami.Selector{Family: ami.ClusterAPI, KubernetesVersion: "1.30.1", Owners: []string{publisher}}
	for want, resolve := range map[string]func() (ami.Image, error){
		slices.Min(twins): func() (ami.Image, error) { return resolver.Resolve(t.Context(), selector, x86Type) },
		arm:               func() (ami.Image, error) { return resolver.Resolve(t.Context(), selector, armType) },
		own: func() (ami.Image, error) {
			return resolver.Resolve(t.Context(), ami.Selector{Name: "capa-*", Owners: []string{"self"}}, x86Type)
		},
	} {
		image, err := resolve()
		require.NoError(t, err)
		assert.Equal(t, want, image.ID)
	}
}

func TestArchitectureIsNotGuessed(t *testing.T) {
	cloud := awstest.New()
	resolver := ami.New(cloud.Config())
	cloud.Inject(awstest.Fault{Action: "DescribeInstanceTypes", Effect: awstest.Effect{Code: "UnauthorizedOperation"}})
	_, err := resolver.Resolve(t.Context(), family(ami.Flatcar, "", ""), armType)
	require.ErrorIs(t, err, awserrors.Denied)
	require.ErrorContains(t, err, "ec2:DescribeInstanceTypes")
	assert.Len(t, cloud.Calls(), 1)

	image, err := resolver.Resolve(t.Context(), family(ami.Flatcar, "", ""), armType)
	require.NoError(t, err, "a failure must not be kept")
	assert.Equal(t, "arm64", image.Architecture)
}

func TestWhatHasNoImageIsInvalid(t *testing.T) {
	cloud := awstest.New(awstest.WithRegion("us-gov-west-1"))
	cloud.SetParameter("/db/password", "swordfish")
	cloud.SetParameter("/images/x86", awstest.ImageAMD64)
	failed := cloud.AddImage(awstest.Image{State: "failed"})
	disabled := cloud.AddImage(awstest.Image{State: "disabled"})
	for _, test := range []struct {
		selector           ami.Selector
		instanceType, want string
	}{
		{ami.Selector{ID: awstest.ImageAMD64}, "", "instanceType: is required"},
		{ami.Selector{ID: awstest.ImageAMD64}, "z1.huge", "instanceType: ec2:DescribeInstanceTypes: InvalidInstanceType"},
		{ami.Selector{ID: "ami-0123456789abcdef0"}, x86Type, "id: ec2:DescribeImages: InvalidAMIID.NotFound"},
		{ami.Selector{ID: failed}, x86Type, "id: image " + failed + " is failed"},
		{ami.Selector{ID: disabled}, x86Type, "id: this account sees no image"},
		{ami.Selector{Parameter: "/images/x86"}, armType, "parameter: image " + awstest.ImageAMD64 + " is for x86_64"},
		{ami.Selector{Parameter: "/db/password"}, x86Type, "parameter: the SSM parameter /db/password does not hold"},
		{ami.Selector{Name: "none-*", Owners: []string{"amazon"}}, x86Type, "name: no available x86_64 image"},
		{family(ami.EKSAL2023, "1.99", ""), x86Type, "family: there is no SSM parameter /aws/service/eks/optimized-ami/1.99/"},
		{family(ami.EKSAL2023Neuron, "1.31", ""), armType, "family: eks-al2023-neuron is not published for arm64"},
		{family(ami.AL2023, "", ""), "mac2.metal", "family: al2023 is not published for arm64_mac"},
		{family(ami.Flatcar, "", ""), x86Type, "family: flatcar is not published in the partition aws-us-gov"},
		{family(ami.ClusterAPI, "1.31.4", ""), x86Type, "family: cluster-api is not published in the partition aws-us-gov"},
	} {
		_, err := ami.New(cloud.Config()).Resolve(t.Context(), test.selector, test.instanceType)
		require.ErrorContains(t, err, test.want)
		assert.True(t, awserrors.Permanent(err), err)
		assert.NotContains(t, err.Error(), "swordfish")
	}
}

func TestPendingImageIsWorthARetry(t *testing.T) {
	cloud := awstest.New()
	_, err := ami.New(cloud.Config()).Resolve(t.Context(), ami.Selector{ID: cloud.AddImage(awstest.Image{State: "pending"})}, x86Type)
	require.ErrorContains(t, err, "not available yet")
	assert.False(t, awserrors.Permanent(err))
}

func TestLookUpsAreSharedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awstest.New(awstest.WithLatency(time.Second))
		cloud.SetParameter("/images/base", awstest.ImageAMD64)
		resolver, selector := ami.New(cloud.Config(), ami.WithMaxAge(time.Minute)), ami.Selector{Parameter: "/images/base"}
		resolves := func(want string) {
			image, err := resolver.Resolve(t.Context(), selector, x86Type)
			assert.NoError(t, err)
			assert.Equal(t, want, image.ID)
			assert.NotEmpty(t, image.Volumes)
			clear(image.Volumes)
		}

		var wg sync.WaitGroup
		wg.Go(func() { // It begins the calls that the others join, and gives up.
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			_, err := resolver.Resolve(ctx, selector, x86Type)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		synctest.Wait()
		for range 50 {
			wg.Go(func() { resolves(awstest.ImageAMD64) })
		}
		wg.Wait()
		assert.Len(t, slices.DeleteFunc(cloud.Calls(), func(call awstest.Call) bool { return call.Unanswered }), 3)

		newer := cloud.AddImage(awstest.Image{})
		cloud.SetParameter("/images/base", newer)
		resolves(awstest.ImageAMD64)
		time.Sleep(time.Minute)
		resolves(newer)
	})
}
