package kindtest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/internal/kind"
)

// The pieces of the rows' specs.
const (
	vpc     = `"vpc": {"cidr": "10.0.0.0/16"}`
	subnetA = `{"name": "a", "tier": "isolated", "zone": "us-east-1a", "cidr": "10.0.0.0/24"}`
	subnetB = `{"name": "b", "tier": "isolated", "zone": "us-east-1b", "cidr": "10.0.1.0/24"}`
	public  = `{"name": "a", "tier": "public", "zone": "us-east-1a", "cidr": "10.0.0.0/24"}`
	private = `{"name": "b", "tier": "private", "zone": "us-east-1a", "cidr": "10.0.1.0/24"}`
	oneZone = vpc + `, "subnets": [` + subnetA + `]`
	group   = `"securityGroups": [{"name": "web", "ingress": [{"protocol": "tcp", "port": 80, "vpcRanges": true}]}]`
	inGroup = `"securityGroups": [{"name": "web"}]`
	image   = `"image": {"id": "` + awstest.ImageAMD64 + `"}`
	machine = `"name": "m", "type": "t3.micro", "subnet": {"name": "a"}, ` + image + `, ` + inGroup
	front   = `"name": "front", "scheme": "internal", "subnets": [{"name": "isolated"}], ` + inGroup
	zone    = `"zones": [{"name": "internal", "domain": "shop.internal"}]`
)

func network(fields string) string { return `{"network": {` + fields + `}}` }

// inNetwork returns a spec with two subnets, a security group, and more.
func inNetwork(more string) string {
	return `{"network": {` + vpc + `, "subnets": [` + subnetA + `, ` + subnetB + `]}, ` + group + `, ` + more + `}`
}

var (
	withMachine = inNetwork(`"machines": [{` + machine + `}]`)
	withPool    = inNetwork(`"scalingGroups": [{"name": "pool", "size": 1, "types": ["t3.micro"], "subnets": [{"name": "a"}], ` +
		image + `, ` + inGroup + `}]`)
	withRole = inNetwork(`"roles": [{"name": "web"}]`)
	withALB  = inNetwork(`"loadBalancers": [{` + front + `, "type": "application", "listeners": [{"port": 80, "rules": [
		{"name": "admin", "paths": ["/admin/*"], "fixedResponse": {"statusCode": 403}}]}]}]`)
)

var table = []Row{
	{Kind: kind.Account, Skip: noResource("it notes where the owner's resources are")},
	{Kind: kind.Adoption, Skip: noResource("it notes that an entry of the spec has done its work")},
	{Kind: kind.Clock, Skip: noResource("it notes how long a change has been tried")},

	{Kind: kind.VPC, Spec: network(oneZone), Tags: ec2Tags, Another: anotherVPC, Delete: deleteVPC},
	{
		Kind: kind.VPCRange, Spec: network(`"vpc": {"cidr": "10.0.0.0/16", "ipv6": true}, "subnets": [` + subnetA + `]`),
		Delete: disassociateIPv6, Skip: noTags("it is a setting of its VPC"),
	},
	{Kind: kind.Subnet, Spec: network(oneZone), Tags: ec2Tags, Another: anotherSubnet, Delete: deleteSubnet},
	{
		Kind: kind.InternetGateway, Spec: network(vpc + `, "subnets": [` + public + `]`),
		Tags: ec2Tags, Another: anotherInternetGateway, Delete: deleteInternetGateway,
	},
	{
		Kind: kind.EgressOnlyGateway, Spec: network(`"vpc": {"cidr": "10.0.0.0/16", "ipv6": true}, "zoneCount": 1`),
		Tags: ec2Tags, Another: anotherEgressOnlyGateway, Delete: deleteEgressOnlyGateway,
	},
	{
		Kind: kind.ElasticIP, Spec: network(oneZone + `, "elasticIPs": [{"name": "gate"}]`),
		Tags: ec2Tags, Another: anotherAddress, Copy: Kept, Delete: releaseAddress,
	},
	{
		Kind: kind.AddressAssociation,
		Spec: `{"network": {` + vpc + `, "subnets": [` + public + `], "elasticIPs": [{"name": "gate"}]}, ` + group +
			`, "machines": [{` + machine + `, "elasticIP": {"name": "gate"}}]}`,
		Delete: disassociateAddress, Skip: noTags("it is a setting of its address"),
	},
	{
		Kind: kind.NATGateway, Spec: network(vpc + `, "subnets": [` + public + `, ` + private + `]`),
		Tags: ec2Tags, Another: anotherNATGateway, Delete: deleteNATGateway,
	},
	{Kind: kind.RouteTable, Spec: network(oneZone), Tags: ec2Tags, Another: anotherRouteTable, Delete: deleteRouteTable},
	{
		Kind: kind.Route, Given: func(c *Console) string { return c.Cloud.AddTransitGateway() },
		Spec:   network(oneZone + `, "isolated": {"routes": [{"destination": "172.16.0.0/12", "target": "$GIVEN"}]}`),
		Delete: deleteRoute, Skip: noTags("it is an entry of its table"),
	},
	{
		Kind: kind.Endpoint, Spec: network(oneZone + `, "endpoints": [{"service": "s3"}]`),
		Tags: ec2Tags, Another: anotherEndpoint, Delete: deleteEndpoint,
	},
	{
		Kind: kind.FlowLog, Spec: network(oneZone + `, "flowLogs": [{"name": "audit", "destination": "arn:aws:s3:::logs"}]`),
		Tags: ec2Tags, Another: anotherFlowLog, Delete: deleteFlowLog,
	},
	{
		Kind: kind.DHCPOptions, Spec: network(oneZone + `, "dhcpOptions": {"domainName": "corp.example"}`),
		Tags: ec2Tags, Another: anotherDHCPOptions, Delete: deleteDHCPOptions,
	},
	{
		Kind: kind.NetworkACL, Spec: network(oneZone + `, "isolated": {"networkACL": "inner"}, "networkACLs": [{"name": "inner"}]`),
		Tags: ec2Tags, Another: anotherACL, Delete: deleteACL,
	},

	{
		Kind: kind.SecurityGroup, Spec: inNetwork(`"tags": {}`),
		Tags: ec2Tags, Another: anotherGroup, Delete: deleteGroup, Copy: Kept,
	},
	{
		Kind: kind.Rule, Spec: inNetwork(`"tags": {}`),
		Tags: ruleTags, Another: anotherRule, Delete: revokeRule, Part: true,
	},

	{
		Kind: kind.LoadBalancer, Spec: withALB,
		Tags: elbTags, Another: anotherBalancer, Delete: deleteBalancer, Copy: Kept, StaysGone: true,
	},
	{
		Kind: kind.LoadBalancer, Variant: "classic",
		Spec: inNetwork(`"loadBalancers": [{` + front + `, "type": "classic", "listeners": [{"port": 80}]}]`),
		Tags: classicTags, Another: anotherClassic, Delete: deleteClassic, Copy: Kept, StaysGone: true,
	},
	{
		Kind: kind.TargetGroup, Spec: withALB,
		Tags: elbTags, Another: anotherTargetGroup, Delete: deleteTargetGroup, Copy: Kept,
	},
	{
		Kind: kind.TargetGroup, Variant: "named",
		Spec: inNetwork(`"loadBalancers": [{` + front + `, "type": "application", "targetGroups": [{"name": "blue", "port": 80}],
			"listeners": [{"port": 80, "action": {"forward": [{"targetGroup": "blue"}]}}]}]`),
		Tags: elbTags, Another: anotherTargetGroup, Delete: deleteTargetGroup, Copy: Kept,
	},
	{Kind: kind.Listener, Spec: withALB, Tags: elbTags, Another: anotherListener, Delete: deleteListener, Part: true},
	{
		Kind: kind.ListenerRule, Spec: withALB,
		Tags: elbTags, Another: anotherListenerRule, Delete: deleteListenerRule, EndsWithParent: true,
	},

	{
		Kind: kind.Instance, Spec: withMachine,
		Tags: ec2Tags, Another: anotherInstance, Delete: terminate, Copy: Kept, StaysGone: true,
	},
	{Kind: kind.ScalingGroup, Spec: withPool, Tags: scalingTags, Another: anotherPool, Delete: deletePool, Copy: Kept},
	{
		Kind: kind.LaunchTemplate, Spec: withPool, Tags: ec2Tags, Another: anotherTemplate, Delete: deleteTemplate, Copy: Kept,
		Skip: map[Trial]string{Adoption: "an adopted scaling group gets a template of the owner's"},
	},

	{
		Kind: kind.Role, Spec: withRole,
		Tags: roleTags, Another: anotherRole, Delete: deleteRole, Copy: Kept,
	},
	{
		Kind: kind.InstanceProfile, Spec: withRole, Tags: profileTags, Another: anotherProfile, Copy: Kept, TagsUnread: true,
		Delete: func(c *Console, _ string) { deleteProfiles(c) },
	},

	{
		Kind: kind.HostedZone, Spec: inNetwork(`"dns": {` + zone + `}`),
		Tags: zoneTags, Another: anotherZone, Delete: deleteZone, Copy: Kept,
	},
	{
		Kind: kind.Record, Given: publicZone,
		Spec: inNetwork(`"dns": {"records": [{"zone": {"id": "$GIVEN"}, "name": "db.example.com", "values": ["10.0.9.9"]}]}`),
		Tags: markers, Another: anotherRecord, Delete: deleteRecord, Copy: KeptUntilDelete,
		Skip: map[Trial]string{LostNameTag: "a record's name is its own, and its marker holds none"},
	},
}

func noTags(why string) map[Trial]string {
	why = "it has no tags, as " + why
	return map[Trial]string{LostOwnerTag: why, LostNameTag: why, CopiedTags: why, Adoption: why, Release: why}
}

func noResource(why string) map[Trial]string {
	skip := map[Trial]string{}
	for trial := range trials {
		skip[trial] = "it is only in the status, where " + why
	}
	return skip
}

func TestEveryKindPassesTheSameTrials(t *testing.T) {
	for _, row := range table {
		t.Run(strings.TrimSpace(row.Kind+" "+row.Variant), row.Run)
	}
}

func TestEveryKindOfStatusEntryHasARow(t *testing.T) {
	for _, name := range statusKinds(t) {
		assert.True(t, slices.ContainsFunc(table, func(row Row) bool { return row.Kind == name }), "the table has no row for %s", name)
	}
}

// statusKinds reads the block of constants in package kind that has the kinds of status entries.
func statusKinds(t *testing.T) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "../../kind/kind.go", nil, 0)
	require.NoError(t, err)
	for _, block := range file.Decls {
		var values []string
		for node := range ast.Preorder(block) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				values = append(values, must(strconv.Unquote(literal.Value)))
			}
		}
		if slices.Contains(values, kind.VPC) {
			return values
		}
	}
	require.FailNow(t, "package kind has no block with the VPC's kind")
	return nil
}
