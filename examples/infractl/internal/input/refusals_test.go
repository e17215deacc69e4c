package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func requireRefusals(t *testing.T, cases map[string]string) {
	t.Helper()
	for want, text := range cases {
		t.Run(want, func(t *testing.T) {
			_, err := load(text, nil)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "\n")
		})
	}
}

func inCluster(fields string) string { return awsCluster("v1beta2", "{region: us-east-1, "+fields+"}") }

func inMachine(fields string) string {
	return inCluster("") + aws("AWSMachine", "name: m", "{"+large+", "+fields+"}")
}

func TestARulesFaultNamesTheManifestsField(t *testing.T) {
	requireRefusals(t, map[string]string{
		"cniIngressRules[0].fromPort: is required": readFile(t, "../../testdata/rule-without-from-port.yaml"),
		"additionalListeners[0].port: ":            inCluster("controlPlaneLoadBalancer: {additionalListeners: [{protocol: TCP}]}"),
	})
	for _, holder := range []string{
		"network: {cni: {cniIngressRules: [{%}]}}", "network: {additionalNodeIngressRules: [{%}]}",
		"network: {additionalControlPlaneIngressRules: [{%}]}", "controlPlaneLoadBalancer: {ingressRules: [{%}]}",
	} {
		rule := func(fields string) string { return inCluster(strings.Replace(holder, "%", fields, 1)) }
		requireRefusals(t, map[string]string{
			"Rules[0].protocol: is required":         rule("fromPort: 1, toPort: 1"),
			"Rules[0].fromPort: is required for tcp": rule("protocol: tcp"),
			"Rules[0].toPort: is required for udp":   rule("protocol: udp, fromPort: 53"),
			"Rules[0].toPort: 70000":                 rule("protocol: tcp, fromPort: 1, toPort: 70000"),
			"Rules[0].description: ":                 rule(`protocol: "4", description: "naïve"`),
			"Rules[0].toPort: an ICMP code ":         rule("protocol: icmp, toPort: 3"),
		})
	}
	rule := func(fields string) string {
		return inCluster("network: {additionalNodeIngressRules: [{" + fields + "}]}")
	}
	requireRefusals(t, map[string]string{
		"Rules[0].natGatewaysIPsSource: ":      rule(`protocol: "58", fromPort: 1, natGatewaysIPsSource: true`),
		"Rules[0].sourceSecurityGroupIds[1]: ": rule(`protocol: "4", sourceSecurityGroupIds: [sg-1, x]`),
	})
}

func TestWhatMayChangeWhoGetsInIsNeverIgnored(t *testing.T) {
	requireRefusals(t, map[string]string{
		"controlPlaneLoadBalancer.ingresRules: ": inCluster("controlPlaneLoadBalancer: {ingresRules: [{cidrBlocks: [10.0.0.0/8]}]}"),
		"spec.scheme: ":                          inCluster("scheme: internal"),
		"spec.networkSpec: ":                     inCluster("network: {}, networkSpec: {vpc: {id: vpc-1}}"),
		"Rules[0].cidrBlock: ":                   inCluster(`network: {additionalNodeIngressRules: [{protocol: "4", cidrBlock: 10.0.0.0/8}]}`),
		"(AWSCluster c): region: ":               awsCluster("v1beta2", "{}\nregion: eu-west-1"),
		"spec.networkInterfaces: ":               inMachine("networkInterfaces: [eni-1]"),
		"spec.subnet.arn: ":                      inMachine("subnet: {arn: x}"),
		"additionalSecurityGroups[0].arn: ":      inMachine("additionalSecurityGroups: [{arn: x}]"),
		"additionalSecurityGroups[0].filters: ":  inMachine("additionalSecurityGroups: [{filters: [{name: group-name, values: [a]}]}]"),
		"securityGroupOverrides.nodes: ":         inMachine("securityGroupOverrides: {nodes: sg-1}"),
		"instanceMetadataOptions.httpEndpiont: ": inMachine("instanceMetadataOptions: {httpEndpiont: disabled}"),
	})
}

func TestAPlacementThatCannotBeKeptIsRefused(t *testing.T) {
	const launch = "awsLaunchTemplate: {instanceType: m5.large}, "
	filter := func(fields string) string { return "subnet: {filters: [{" + fields + "}]}" }
	requireRefusals(t, map[string]string{
		`filters[0].name: "availability-zone-id" cannot be evaluated`: inMachine(filter("name: availability-zone-id, values: [use1-az1]")),
		`filters[0].name: "cidr-block" cannot be evaluated`:           inMachine(filter("name: cidr-block, values: [10.0.64.0/18]")),
		"filters[0].values: is required":                              inMachine(filter("name: tag-key")),
		"subnet.filters: match no subnet":                             inMachine(filter(`name: tag-key, values: ['\*']`)),
		"subnet.filters: match no public subnet":                      inMachine("publicIP: true, " + filter("name: tag-key, values: ['*internal-elb']")),
		"spec.publicIP: is false":                                     inMachine("publicIP: false, " + filter("name: tag-key, values: ['*/elb']")),
		"spec.subnets: match no subnet":                               machinePool("", "1", launch+"subnets: [{filters: [{name: tag-key, values: [x]}]}]"),
		"spec.availabilityZones: leave out us-east-1b": machinePool("", "1",
			launch+"availabilityZones: [us-east-1a], subnets: [{filters: [{name: availability-zone, values: [us-east-1b]}]}]"),
	})
}

func TestWithNoReplicasAnAutoscalersMinimumCounts(t *testing.T) {
	const prefix = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
	annotated := func(least string) string {
		return ", annotations: {" + prefix + "min-size: '" + least + "', " + prefix + "max-size: '9'}"
	}
	workers := func(least, fields string) string {
		return inCluster("") + template(large) + strings.Replace(deployment(fields), "name: md", "name: md"+annotated(least), 1)
	}
	assert.Len(t, mustLoad(t, workers("4", ""), nil).Spec.Machines, 4)
	assert.Empty(t, mustLoad(t, workers("0", ""), nil).Spec.Machines)
	assert.Len(t, mustLoad(t, workers("4", "replicas: 6"), nil).Spec.Machines, 6)

	pool := strings.Replace(machinePool(annotated("4"), "", "awsLaunchTemplate: {instanceType: m5.large}"), "replicas: ,", "", 1)
	assert.EqualValues(t, 4, *mustLoad(t, pool, nil).Spec.ScalingGroups[0].Size)
	requireRefusals(t, map[string]string{
		`min-size"]: "few" is not a whole number`: workers("few", ""),
		`min-size"]: 10 is not from 0 to`:         workers("10", ""),
	})
}
