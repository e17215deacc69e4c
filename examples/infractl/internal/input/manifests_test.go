package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/examples/infractl/internal/input"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// manifest returns a document of five lines, whose spec is the fourth.
func manifest(apiVersion, kind, metadata, spec string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\nspec: %s\n---\n", apiVersion, kind, metadata, spec)
}

func awsCluster(version, spec string) string {
	return manifest("infrastructure.cluster.x-k8s.io/"+version, "AWSCluster", "name: c", spec)
}

func aws(kind, metadata, spec string) string {
	return manifest("infrastructure.cluster.x-k8s.io/v1beta2", kind, metadata, spec)
}

func core(kind, metadata, spec string) string {
	return manifest("cluster.x-k8s.io/v1beta1", kind, metadata, spec)
}

const large = "instanceType: t3.large, ami: {id: ami-1}"

func template(fields string) string {
	return aws("AWSMachineTemplate", "name: t", "{template: {spec: {"+fields+"}}}")
}

func deployment(fields string) string {
	return core("MachineDeployment", "name: md", "{template: {spec: {version: v1.32.0, infrastructureRef: {kind: AWSMachineTemplate, name: t}}}, "+fields+"}")
}

func machineNames(in *input.Input) (names []string) {
	for _, m := range in.Spec.Machines {
		names = append(names, m.Name)
	}
	return names
}

func TestEveryFieldThatTheLibraryCanExpressIsRead(t *testing.T) {
	in := mustLoad(t, readFile(t, "testdata/every-field.yaml"), nil)
	assert.Equal(t, readFile(t, "testdata/every-field.converted.yaml"), asYAML(t, in))
	assert.Empty(t, in.Warnings)
}

func TestABareClusterIsClassicAndOpensOnlyTheAPI(t *testing.T) {
	in := mustLoad(t, awsCluster("v1beta2", "{bastion: {enabled: true}}"), nil)

	assert.Equal(t, scope.Owner{Namespace: "default", Name: "c"}, in.Owner)
	assert.Equal(t, loadbalancer.Classic, in.Spec.LoadBalancers[0].Type)
	var open []string
	for _, group := range in.Spec.SecurityGroups {
		for _, rule := range group.Ingress {
			if len(rule.CIDRs) > 0 {
				open = append(open, fmt.Sprint(group.Name, " ", rule.Port, rule.CIDRs))
			}
		}
	}
	assert.Equal(t, []string{"api 6443 [0.0.0.0/0]"}, open)
	require.Len(t, in.Warnings, 2)
	assert.Contains(t, in.Warnings[0], "spec.bastion.allowedCIDRBlocks: is not set, so SSH to the bastion stays closed")
	assert.Contains(t, in.Warnings[1], "spec.network.nodePortIngressRuleCidrBlocks: is not set")

	in = mustLoad(t, awsCluster("v1beta2", "{controlPlaneLoadBalancer: {scheme: internal}}"), nil)
	assert.Equal(t, []securitygroup.Rule{{Description: "Kubernetes API", Protocol: "tcp", Port: 6443, VPCRanges: true}}, in.Spec.SecurityGroups[0].Ingress)
	assert.Contains(t, in.Warnings[1], "admits only the VPC")
}

func TestOlderVersionsNamesAreRead(t *testing.T) {
	in := mustLoad(t, core("Cluster", "name: hub, namespace: prod", "{infrastructureRef: {kind: AWSCluster, name: c}}")+
		awsCluster("v1alpha2", `{controlPlaneLoadBalancer: {scheme: Internet-facing}, networkSpec: {vpc: {id: vpc-1},
  subnets: [{id: subnet-1, isPublic: true}, {id: named, resourceID: subnet-2, cidrBlock: 10.0.0.0/24}, {id: subnet-2}]}}`)+
		manifest("controlplane.cluster.x-k8s.io/v1alpha3", "KubeadmControlPlane", "name: cp", "{replicas: 2, infrastructureTemplate: {name: t}}")+
		template(large+", rootDeviceSize: 30, availabilityZone: us-east-1b, subnet: {id: subnet-2}"), nil)

	assert.Equal(t, scope.Owner{Namespace: "prod", Name: "hub"}, in.Owner)
	assert.Equal(t, []network.Subnet{{ID: "subnet-1", Tier: network.Public}, {ID: "subnet-2"}}, in.Spec.Network.Subnets)
	assert.Equal(t, loadbalancer.InternetFacing, in.Spec.LoadBalancers[0].Scheme)
	require.Equal(t, []string{"cp-0", "cp-1"}, machineNames(in))
	m := in.Spec.Machines[1]
	assert.EqualValues(t, 30, m.RootVolume.SizeGiB)
	assert.Equal(t, "us-east-1b", m.Zone)
	assert.Equal(t, scope.Ref{ID: "subnet-2"}, m.Subnet)
	assert.Equal(t, []string{cluster.APIBalancer}, m.LoadBalancers)
}

func TestSingleMachinesAreSpreadAndRegisteredByTheirLabel(t *testing.T) {
	const label = ", labels: {cluster.x-k8s.io/control-plane: ''}"
	in := mustLoad(t, awsCluster("v1beta2", "{}")+
		core("Machine", "name: west"+label, "{version: v1.31.2, infrastructureRef: {kind: AWSMachine, name: inner}}")+
		aws("AWSMachine", "name: inner", "{instanceType: t3.large, ami: {eksLookupType: AmazonLinux2023}}")+
		aws("AWSMachine", "name: east"+label, "{"+large+"}")+
		aws("AWSMachine", "name: worker", "{"+large+", subnet: {filters: [{name: availability-zone, values: [us-east-1c]}]}}"), nil)

	require.Equal(t, []string{"west", "east", "worker"}, machineNames(in))
	west, east, worker := in.Spec.Machines[0], in.Spec.Machines[1], in.Spec.Machines[2]
	assert.Equal(t, ami.Selector{Family: ami.EKSAL2023, KubernetesVersion: "v1.31.2"}, west.Image)
	assert.Equal(t, []string{"private-1", "private-2"}, []string{east.Subnet.Name, west.Subnet.Name})
	assert.Equal(t, []string{cluster.APIBalancer}, east.LoadBalancers)
	assert.Empty(t, worker.LoadBalancers)
	assert.Equal(t, "us-east-1c", worker.Zone)
}

func TestADumpOfALiveClusterCountsEachMachineOnce(t *testing.T) {
	const owned = ", ownerReferences: [{kind: %s, name: %s}]"
	in := mustLoad(t, awsCluster("v1beta2", "{}")+template(large)+deployment("replicas: 1")+
		core("MachineSet", "name: ms"+fmt.Sprintf(owned, "MachineDeployment", "md"), "{replicas: 1}")+
		core("Machine", "name: x"+fmt.Sprintf(owned, "MachineSet", "ms"), "{infrastructureRef: {kind: AWSMachine, name: x}}")+
		aws("AWSMachine", "name: x", "{providerID: aws:///i-1}"), nil)
	assert.Equal(t, []string{"md-0"}, machineNames(in))
	assert.Len(t, in.Warnings, 1)
}

func TestOverriddenGroupsAreUsedAndLeftAlone(t *testing.T) {
	in := mustLoad(t, awsCluster("v1beta2", `{network: {vpc: {id: vpc-1}, subnets: [{id: subnet-1}],
  securityGroupOverrides: {node: sg-1, apiserver-lb: sg-2}, additionalNodeIngressRules: [{protocol: "4"}]}}`)+
		template(large+", securityGroupOverrides: {lb: sg-3}, additionalSecurityGroups: [{id: sg-4}]")+deployment(""), nil)

	require.Len(t, in.Spec.SecurityGroups, 2)
	assert.Equal(t, []securitygroup.GroupRef{{ID: "sg-2"}, {Name: cluster.ControlPlaneGroup}, {ID: "sg-1"}}, in.Spec.SecurityGroups[0].Ingress[0].Groups)
	assert.Equal(t, []scope.Ref{{ID: "sg-2"}}, in.Spec.LoadBalancers[0].SecurityGroups)
	assert.Equal(t, []scope.Ref{{ID: "sg-1"}, {ID: "sg-3"}, {ID: "sg-4"}}, in.Spec.Machines[0].SecurityGroups)
	require.Len(t, in.Warnings, 1)
	assert.Contains(t, in.Warnings[0], "additionalNodeIngressRules: this field is not acted on")
}

func TestADisabledBalancerLeavesNoTrace(t *testing.T) {
	in := mustLoad(t, awsCluster("v1beta2", "{controlPlaneLoadBalancer: {loadBalancerType: disabled}}")+
		aws("AWSMachine", "name: m, labels: {cluster.x-k8s.io/control-plane: 'true'}", "{"+large+"}"), nil)
	assert.Empty(t, in.Spec.LoadBalancers)
	assert.NotContains(t, asJSON(t, in), `"api"`)
}

func TestWhatIsNotActedOnIsNamed(t *testing.T) {
	const open = "network: {nodePortIngressRuleCidrBlocks: [10.0.0.0/8], vpc: {ipv6: {poolId: p}}}"
	text := awsCluster("v1beta2", "{associateOIDCProvider: true, s3Bucket: {name: ${UNSET}}, controlPlaneEndpoint: {host: ''}, "+open+"}") +
		aws("AWSMachinePool", "name: pool", "{}") +
		core("MachinePool", "name: pool", "{}") +
		template(large) + deployment("clusterName: other") +
		aws("AWSMachine", "name: m", "{"+large+", instanceTyp: x}") +
		manifest("bootstrap.cluster.x-k8s.io/v1beta1", "KubeadmConfigTemplate", "name: k", "{a: b}")
	want := []string{
		"(MachineDeployment md): is not part of the cluster default/c",
		"(MachinePool pool): names no AWSMachinePool",
		"in.yaml:4: document 1 (AWSCluster c): spec.associateOIDCProvider: this field is not acted on",
		"spec.s3Bucket: ", "spec.network.vpc.ipv6.poolId: ",
		"document 2 (AWSMachinePool pool): no MachinePool of the cluster uses it",
		"(AWSMachineTemplate t): no control plane", "spec.instanceTyp: ",
	}
	in := mustLoad(t, text, nil)
	require.Len(t, in.Warnings, len(want), "%q", in.Warnings)
	_, err := input.Load([]input.File{{Name: "in.yaml", Data: []byte(text)}}, input.Options{Env: env{}.lookup, Strict: true})
	for i, part := range want {
		assert.Contains(t, in.Warnings[i], part)
		assert.ErrorContains(t, err, part)
	}
}

func TestVariablesComeFromTheEnvironment(t *testing.T) {
	in := mustLoad(t, awsCluster("v1beta2", `{sshKeyName: ${UNSET}, network: {nodePortIngressRuleCidrBlocks: ${LIST}, vpc: {tags: {
  set: ${SET:=no}, unset: ${UNSET:=a}, empty: ${EMPTY:-b}, short: ${UNSET=c}, nested: ${UNSET:=${SET}}, spaced: "${ SET }",
  blank: "${EMPTY}", escaped: "$${SET} $SET", once: "${AGAIN}", ${SET}: key}}}}`),
		env{"SET": "x", "EMPTY": "", "LIST": `["10.1.0.0/16", 10.2.0.0/16]`, "AGAIN": "${SET}"})

	assert.Equal(t, map[string]string{
		"set": "x", "unset": "a", "empty": "b", "short": "c", "nested": "x", "spaced": "x",
		"blank": "", "escaped": "${SET} $SET", "once": "${SET}", "x": "key",
	}, in.Spec.Network.VPC.Tags)
	assert.Contains(t, asJSON(t, in), `["10.1.0.0/16","10.2.0.0/16"]`)
}

func TestEachMissingVariableIsNamedOnce(t *testing.T) {
	text := awsCluster("v1beta2", "{region: ${REGION}}") + template("instanceType: ${TYPE}, ami: {id: ${TYPE}}") + deployment("replicas: ${COUNT}")
	_, err := load(strings.ReplaceAll(text, "name: t}", "name: ${NAME}-t}"), nil)
	require.Error(t, err)
	assert.Len(t, strings.Split(err.Error(), "\n"), 4, err)
	for _, name := range []string{"REGION", "TYPE", "COUNT", "NAME"} {
		assert.ErrorContains(t, err, "the variable "+name+" is not set")
	}

	in, err := input.Load([]input.File{{Data: []byte(text)}}, input.Options{Env: env{"REGION": "eu-west-1"}.lookup, OwnerOnly: true})
	require.NoError(t, err)
	assert.Equal(t, input.Definition{Owner: scope.Owner{Namespace: "default", Name: "c"}, Region: "eu-west-1"}, in.Definition)
}

func TestAManifestsFaultIsGivenOnceAsItWasWritten(t *testing.T) {
	bare, inCluster := awsCluster("v1beta2", "{}"), func(spec string) string { return awsCluster("v1beta2", "{"+spec+"}") }
	inPool := func(fields string) string { return bare + template(fields) + deployment("replicas: 3") }
	for _, c := range []struct{ text, want string }{
		{awsCluster("v1alpha3", "{networkSpec: {vpc: {cidrBlock: ten}}}"), `in.yaml:4: document 1 (AWSCluster c): spec.networkSpec.vpc.cidrBlock: "ten" is not`},
		{inCluster("network: {subnets: [{id: a, cidrBlock: 10.0.0.0/24}]}"), "spec.network.subnets[0].availabilityZone: is required"},
		{inCluster("network: {vpc: {id: vpc-1}}"), "spec.network.subnets: is required with vpc.id"},
		{inCluster("network: {vpc: {id: vpc-1}, subnets: [{cidrBlock: 10.0.0.0/24}]}"), "subnets[0].id: is required with vpc.id"},
		{inCluster("network: {vpc: {id: vpc-1}, subnets: [{id: subnet-1}, {id: subnet-1}, {id: x}]}"), `subnets[2].id: "x" is not`},
		{inCluster("network: {securityGroupOverrides: {node: sg-1}}"), "securityGroupOverrides: needs vpc.id"},
		{inCluster("network: {cni: {cniIngressRules: [{protocol: tcp, fromPort: 9, toPort: 1}]}}"), "cni.cniIngressRules[0].toPort: 1 is below"},
		{inCluster("network: {additionalNodeIngressRules: [{protocol: '4', cidrBlocks: [10.0.0.0/8], ipv6CidrBlocks: [x]}]}"), `Rules[0].ipv6CidrBlocks[0]: "x"`},
		{inCluster("network: {additionalNodeIngressRules: [{protocol: '4', sourceSecurityGroupRoles: [bastion]}]}"), `no group in the role "bastion"`},
		{inCluster("bastion: {enabled: true, allowedCIDRBlocks: [10.0.0.0/8, x]}"), `spec.bastion.allowedCIDRBlocks[1]: "x"`},
		{inCluster("controlPlaneLoadBalancer: {healthCheck: {thresholdCount: 99}}"), "controlPlaneLoadBalancer.healthCheck.thresholdCount: 99"},
		{inCluster("controlPlaneLoadBalancer: {loadBalancerType: glb}"), `loadBalancerType: "glb" is not one of`},
		{inCluster("controlPlaneLoadBalancer: {loadBalancerType: alb}"), "needs a certificate"},
		{inCluster("region: ${REGION^^}"), "spec.region: only ${NAME} and ${NAME:=default} are understood"},
		{inPool("ami: {id: ami-1}"), "in.yaml:9: document 2 (AWSMachineTemplate t): spec.template.spec.instanceType: is required"},
		{inPool(large + ", nonRootVolumes: [{deviceName: /dev/sdf, size: -1}]"), "spec.template.spec.nonRootVolumes[0].size: -1"},
		{inPool(large + ", additionalSecurityGroups: [{id: x}]"), `additionalSecurityGroups[0].id: "x"`},
		{inPool("instanceType: t3.large, imageLookupFormat: '{{.Arch}}'"), "imageLookupFormat: may use only"},
		{strings.Replace(inPool("instanceType: t3.large"), "v1.32.0", "latest", 1), `(MachineDeployment md): spec.template.spec.version: "latest"`},
		{bare + template(large) + deployment("replicas: -1"), "spec.replicas: -1 is negative"},
		{bare + deployment(""), `infrastructureRef.name: the input has no AWSMachineTemplate "t" in the namespace "default"`},
		{bare + aws("AWSMachine", "name: m", "{instanceType: t3.large}"), "spec.ami.id: is required, as there is no Machine"},
		{bare + aws("AWSCluster", "name: d", "{}"), "document 2 (AWSCluster d): is a second AWSCluster"},
		{bare + template(large) + template(large), "document 3 (AWSMachineTemplate t): is given twice"},
		{aws("AWSCluster", "", "{}"), "in.yaml:3: document 1 (AWSCluster): metadata.name: is required"},
		{awsCluster("v1", "{}"), `apiVersion: the version "v1" is not`},
		{"kind: AWSCluster", "apiVersion: is required"},
		{template(large), "the input has no AWSCluster"},
		{core("Cluster", "name: c", "{topology: {class: x}}"), "spec.topology: a ClusterClass is not expanded"},
		{core("Cluster", "name: c", "{infrastructureRef: {kind: AWSManagedCluster}}"), "must name an AWSCluster"},
		{
			core("Cluster", "name: c, namespace: a", "{infrastructureRef: {kind: AWSCluster, name: c}}") + aws("AWSCluster", "name: c, namespace: b", "{}"),
			`no AWSCluster "c" in the namespace "a"`,
		},
	} {
		_, err := load(c.text, nil)
		if assert.ErrorContains(t, err, c.want) {
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

func TestAnyProvidersControlPlaneGetsItsMachines(t *testing.T) {
	const ref = "{kind: AWSMachineTemplate, name: t}"
	for kind, spec := range map[string]string{
		"K0sControlPlane":   "machineTemplate: {infrastructureRef: " + ref + "}",
		"TalosControlPlane": "infrastructureTemplate: " + ref,
		"RKE2ControlPlane":  "infrastructureRef: " + ref,
	} {
		in := mustLoad(t, awsCluster("v1beta2", "{}")+manifest("controlplane.cluster.x-k8s.io/v1alpha1", kind, "name: cp", "{replicas: 3, version: v1.31.4+k3s1, "+spec+"}")+
			template("instanceType: t3.large"), nil)
		require.Equal(t, []string{"cp-0", "cp-1", "cp-2"}, machineNames(in), kind)
		assert.Equal(t, []string{cluster.APIBalancer}, in.Spec.Machines[0].LoadBalancers)
		assert.Equal(t, "v1.31.4", in.Spec.Machines[0].Image.KubernetesVersion)
	}

	in := mustLoad(t, awsCluster("v1beta2", "{}")+manifest("example.com/v1", "Fleet", "name: f", "{nodes: [{from: "+ref+"}]}")+template(large), nil)
	assert.Empty(t, in.Spec.Machines)
	assert.Contains(t, in.Warnings[0], "(Fleet f): spec.nodes[0].from: this kind is not acted on")
}

func TestEmptyReplicasAreOneUnlessThatCouldEndMachines(t *testing.T) {
	text := awsCluster("v1beta2", "{}") + template(large) + deployment("replicas: ")
	assert.Equal(t, []string{"md-0"}, machineNames(mustLoad(t, text, nil)))
	_, err := input.Load([]input.File{{Name: "in.yaml", Data: []byte(text)}}, input.Options{Env: env{}.lookup, Prune: true})
	require.ErrorContains(t, err, "spec.replicas: is empty, and with --prune")
}

func TestFiltersMatchTheSubnetsThatAreCreated(t *testing.T) {
	in := mustLoad(t, awsCluster("v1beta2", "{region: eu-west-1}")+
		aws("AWSMachine", "name: m", "{"+large+`, subnet: {filters: [{name: "tag:Name", values: ["c-subnet-public-*b"]}]}}`), nil)
	assert.Equal(t, scope.Ref{Name: "public"}, in.Spec.Machines[0].Subnet)
	assert.Equal(t, "eu-west-1b", in.Spec.Machines[0].Zone)
}

func TestANewVPCIsNotBuiltForAClusterThatIsManagedElsewhere(t *testing.T) {
	_, err := load(aws("AWSCluster", "name: c, annotations: {cluster.x-k8s.io/managed-by: terraform}", "{}"), nil)
	require.ErrorContains(t, err, "has not set spec.network.vpc.id, so nothing is built")
}
