package input_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/input"
	"github.com/awsinfra/awsinfra/scalinggroup"
	"github.com/awsinfra/awsinfra/scope"
)

func machinePool(metadata, replicas, fields string) string {
	return awsCluster("v1beta2", "{region: us-east-1, sshKeyName: key, network: {nodePortIngressRuleCidrBlocks: [10.0.0.0/8]}}") +
		core("MachinePool", "name: pool"+metadata, "{replicas: "+replicas+", template: {spec: {version: v1.33.1, infrastructureRef: {kind: AWSMachinePool, name: p}}}}") +
		aws("AWSMachinePool", "name: p", "{"+fields+"}")
}

func TestAMachinePoolIsAScalingGroupOfNodes(t *testing.T) {
	in := mustLoad(t, machinePool("", "3", `minSize: 1, maxSize: 9, availabilityZones: [us-east-1b], additionalTags: {a: b}, defaultCoolDown: 5m,
  awsLaunchTemplate: {iamInstanceProfile: nodes, rootVolume: {size: 40}, additionalSecurityGroups: [{id: sg-1}]}, refreshPreferences: {disable: true},
  mixedInstancesPolicy: {overrides: [{instanceType: m5.large}, {instanceType: m6i.large}],
    instancesDistribution: {onDemandBaseCapacity: 1, onDemandPercentageAboveBaseCapacity: 0}}`), nil)
	size := int32(3)
	assert.Equal(t, []scalinggroup.Group{{
		Name: "pool", Size: &size, Types: []string{"m5.large", "m6i.large"}, Spot: &scalinggroup.Spot{OnDemandBase: 1}, Subnets: []scope.Ref{{Name: "private.us-east-1b"}},
		Image: ami.Selector{Family: ami.ClusterAPI, KubernetesVersion: "v1.33.1", Owners: []string{}}, InstanceProfile: "nodes", KeyName: "key",
		SecurityGroups: []scope.Ref{{Name: "node"}, {Name: "cloud-controller"}, {ID: "sg-1"}}, RootVolume: scalinggroup.Volume{SizeGiB: 40},
		Rollout: scalinggroup.Rollout{Disabled: true, IgnoreUserData: true}, Tags: map[string]string{"a": "b", "kubernetes.io/cluster/c": "owned"},
	}}, in.Spec.ScalingGroups)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0], "spec.defaultCoolDown: this field is not acted on")
}

func TestAnAutoscalerSizesAPoolThatIsLeftToIt(t *testing.T) {
	const managed = ", annotations: {cluster.x-k8s.io/replicas-managed-by: external-autoscaler}"
	g := mustLoad(t, machinePool(managed, "3", "minSize: 0, maxSize: 9, awsLaunchTemplate: {instanceType: m5.large, spotMarketOptions: {}}"), nil).Spec.ScalingGroups[0]
	assert.Nil(t, g.Size)
	assert.Equal(t, []int32{0, 9}, []int32{g.MinSize, g.MaxSize})
	assert.Equal(t, &scalinggroup.Spot{}, g.Spot)
	assert.Equal(t, "true", g.GroupTags["k8s.io/cluster-autoscaler/enabled"])
}

func TestABadPoolIsRefusedAtItsField(t *testing.T) {
	const template = "awsLaunchTemplate: {instanceType: m5.large}"
	for text, want := range map[string]string{
		machinePool("", "3", "maxSize: 2, "+template):                                         "spec.replicas: 3 is outside the minSize and maxSize",
		machinePool("", "", template):                                                         "spec.replicas: is empty",
		machinePool("", "-1", template):                                                       "spec.replicas: ",
		machinePool("", "1", "awsLaunchTemplate: {}"):                                         "spec.awsLaunchTemplate.instanceType: ",
		machinePool("", "1", "awsLaunchTemplate: {instanceType: a.b, rootVolume: {type: x}}"): "spec.awsLaunchTemplate.rootVolume.type: ",
	} {
		_, err := input.Load([]input.File{{Name: "in.yaml", Data: []byte(text)}}, input.Options{Env: env{}.lookup})
		assert.ErrorContains(t, err, want)
	}
}
