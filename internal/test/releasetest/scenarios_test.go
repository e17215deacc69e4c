package releasetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/ami"
	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/instance"
	"github.com/awsinfra/awsinfra/scalinggroup"
)

// scenario is a cluster to record. Only the recorder reads it. Its traffic must work: groups and ACLs admit each
// load balancer and its health checks.
type scenario struct {
	// prepare makes what the user has beforehand, and returns the spec.
	prepare func(*testing.T, *awstest.Cloud) cluster.Spec
	// edit, if set, changes the spec once it has been built.
	edit   func(*cluster.Spec)
	pinned bool
}

// scenarios are those of the newest recording.
var scenarios = map[string]scenario{
	"web-service": {prepare: webService, edit: rollOut},
	"kubernetes":  {prepare: kubernetes, pinned: true},
	"users-vpc":   {prepare: usersVPC},
	"adopted":     {prepare: adopted},
}

func webService(t *testing.T, cloud *awstest.Cloud) cluster.Spec {
	zoneID := newUser(t, cloud).publicZone("example.com")
	return decode[cluster.Spec](t, fmt.Sprintf(`{
		"network": {
			"vpc": {"cidr": "10.0.0.0/16"}, "zoneCount": 2, "nat": {"mode": "single"},
			"private": {"networkACL": "inner"},
			"networkACLs": [{
				"name": "inner",
				"ingress": [
					{"number": 100, "protocol": "all", "cidr": "10.0.0.0/16"},
					{"number": 200, "deny": true, "protocol": "tcp", "port": 3389, "cidr": "0.0.0.0/0"},
					{"number": 300, "protocol": "tcp", "fromPort": 1024, "toPort": 65535, "cidr": "0.0.0.0/0"}
				],
				"egress": [{"number": 100, "protocol": "all", "cidr": "0.0.0.0/0"}]
			}],
			"endpoints": [{"service": "sts", "privateDNS": true, "securityGroups": [{"name": "endpoints"}]}],
			"flowLogs": [{"name": "audit", "destination": "arn:aws:s3:::logs", "traffic": "reject"}],
			"dhcpOptions": {"domainName": "corp.example", "domainNameServers": ["AmazonProvidedDNS"]},
			"elasticIPs": [{"name": "gate"}]
		},
		"securityGroups": [
			{"name": "front", "ingress": [{"protocol": "tcp", "port": 80, "cidrs": ["0.0.0.0/0"]}]},
			{"name": "web", "ingress": [{"protocol": "tcp", "port": 8080, "groups": [{"name": "front"}]}]},
			{"name": "admin", "ingress": [{"protocol": "tcp", "port": 22, "cidrs": ["198.51.100.0/24"], "vpcRanges": true}]},
			{"name": "endpoints", "ingress": [{"protocol": "tcp", "port": 443, "vpcRanges": true}]}
		],
		"loadBalancers": [{
			"name": "front", "type": "application", "securityGroups": [{"name": "front"}],
			"targetGroups": [{"name": "blue", "port": 8080}, {"name": "green", "port": 8080}],
			"listeners": [{
				"port": 80,
				"action": {"forward": [{"targetGroup": "blue", "weight": 90}, {"targetGroup": "green", "weight": 10}]},
				"rules": [
					{"name": "beta", "hosts": ["beta.example.com"], "forward": [{"targetGroup": "green"}]},
					{"name": "admin", "paths": ["/admin/*"], "fixedResponse": {"statusCode": 403}},
					{"name": "old", "paths": ["/old"], "redirect": {"path": "/new"}}
				]
			}]
		}],
		"roles": [{
			"name": "web",
			"attachedPolicies": ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"],
			"inlinePolicies": {"assets": %[3]q}
		}],
		"machines": [
			{
				"name": "gate", "type": "t3.micro", "image": {"id": %[1]q}, "subnet": {"name": "public"},
				"securityGroups": [{"name": "admin"}], "elasticIP": {"name": "gate"}
			},
			{
				"name": "canary", "type": "t3.micro", "image": {"id": %[1]q}, "role": "web",
				"securityGroups": [{"name": "web"}], "loadBalancers": ["front/green"]
			}
		],
		"scalingGroups": [{
			"name": "web", "minSize": 2, "maxSize": 4, "targetTracking": {"metric": "cpu", "target": 60},
			"types": ["t3.large"], "image": {"id": %[1]q}, "role": "web", "userData": "hello",
			"securityGroups": [{"name": "web"}, {"name": "admin"}],
			"targetGroups": [{"name": "front/blue"}], "drainSeconds": 30
		}],
		"dns": {
			"zones": [{"name": "internal", "domain": "shop.internal"}],
			"records": [
				{"zone": {"name": "internal"}, "name": "canary.shop.internal", "machine": "canary"},
				{"zone": {"name": "internal"}, "name": "*.web.shop.internal", "loadBalancer": {"name": "front"}},
				{"zone": {"id": %[2]q}, "name": "www.example.com", "loadBalancer": {"name": "front"}},
				{"zone": {"id": %[2]q}, "name": "gate.example.com", "machine": "gate", "publicIP": true, "ttlSeconds": 60},
				{"zone": {"id": %[2]q}, "name": "example.com", "type": "TXT", "values": ["v=spf1 -all"]}
			]
		},
		"tags": {"team": "shop"}
	}`, awstest.ImageAMD64, zoneID, readAssets))
}

const readAssets = `{"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::assets/*"}]}`

func rollOut(spec *cluster.Spec) { spec.ScalingGroups[0].RootVolume.SizeGiB = 20 }

func kubernetes(*testing.T, *awstest.Cloud) cluster.Spec {
	image := ami.Selector{ID: awstest.ImageAMD64}
	return cluster.Kubernetes{
		Name:         owner.Name,
		API:          cluster.KubernetesAPI{DNSName: "api.demo.internal"},
		ControlPlane: cluster.Pool{Count: 3, Template: instance.Instance{Type: "t3.large", Image: image}},
		WorkerGroups: []scalinggroup.Group{{Name: "workers", MinSize: 1, MaxSize: 3, Types: []string{"t3.large"}, Image: image}},
	}.Spec()
}

// usersVPC has no VPC of its own, so with the status lost only its security group leads to the rest.
func usersVPC(t *testing.T, cloud *awstest.Cloud) cluster.Spec {
	u := newUser(t, cloud)
	vpcID := u.vpc("users")
	subnetID := u.subnet("users", vpcID, "10.0.1.0/24", "us-east-1a")
	tableID := u.routeTable("users", vpcID, subnetID)
	return decode[cluster.Spec](t, fmt.Sprintf(`{
		"network": {
			"vpc": {"id": %q}, "subnets": [{"id": %[2]q}], "routeTables": [{"id": %[3]q}],
			"endpoints": [{"service": "s3", "routeTables": [%[3]q]}]
		},
		"securityGroups": [{"name": "app", "ingress": [{"protocol": "tcp", "port": 22, "vpcRanges": true}]}],
		"scalingGroups": [{
			"name": "app", "size": 2, "types": ["t3.large", "t3.micro"], "spot": {"onDemandBase": 1},
			"image": {"id": %[4]q}, "subnets": [{"id": %[2]q}], "securityGroups": [{"name": "app"}]
		}],
		"dns": {"records": [
			{"zone": {"id": %[5]q}, "name": "docs.example.com", "type": "CNAME", "values": ["example.org"]}
		]}
	}`, vpcID, subnetID, tableID, awstest.ImageAMD64, u.publicZone("example.com")))
}

// adopted imports a web service that the user built, and lists by hand what an import does not describe.
func adopted(t *testing.T, cloud *awstest.Cloud) cluster.Spec {
	u := newUser(t, cloud)
	vpcID := u.vpc("main")
	subnetIDs := []string{
		u.subnet("web-a", vpcID, "10.0.1.0/24", "us-east-1a"),
		u.subnet("web-b", vpcID, "10.0.2.0/24", "us-east-1b"),
	}
	u.routeToInternet(vpcID, u.routeTable("web", vpcID, subnetIDs...))
	groupID := u.webSecurityGroup("web", vpcID)
	u.loadBalancer("front", vpcID, subnetIDs, groupID, u.instance("web-0", subnetIDs[0], groupID))
	u.scalingGroup("old-batch", subnetIDs[0], groupID)
	u.role("batch-role")
	zoneID := u.privateZone("shop.internal", vpcID)
	u.record(zoneID, "db.shop.internal", "10.0.9.9")

	imported, err := cluster.New(cloud.AdminConfig()).Import(t.Context(), owner, cluster.ImportOptions{VPCID: vpcID})
	require.NoError(t, err)
	rest := decode[cluster.Spec](t, fmt.Sprintf(`{
		"roles": [{"name": "batch"}],
		"scalingGroups": [{
			"name": "batch", "size": 1, "types": ["t3.micro"], "image": {"id": %q},
			"subnets": [{"name": "web-a"}], "securityGroups": [{"name": "web"}]
		}],
		"dns": {
			"zones": [{"name": "internal", "domain": "shop.internal"}],
			"records": [{"zone": {"name": "internal"}, "name": "db.shop.internal", "values": ["10.0.9.9"]}]
		},
		"adopt": [
			{"kind": "role", "name": "batch", "id": "batch-role"},
			{"kind": "scaling-group", "name": "batch", "id": "old-batch"},
			{"kind": "hosted-zone", "name": "internal", "id": %[2]q},
			{"kind": "dns-record", "name": "internal/db.shop.internal/A", "id": "%[2]s/db.shop.internal/A"}
		]
	}`, awstest.ImageAMD64, zoneID))
	spec := imported.Spec
	spec.Roles, spec.ScalingGroups, spec.DNS = rest.Roles, rest.ScalingGroups, rest.DNS
	spec.Adopt = append(spec.Adopt, rest.Adopt...)
	return spec
}
