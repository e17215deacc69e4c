package cluster_test

import (
	"context"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	"github.com/awsinfra/awsinfra/internal/test/estatetest"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

const (
	trustsMachines = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":["ec2.amazonaws.com","ssm.amazonaws.com"]}}]}`
	readsAssets    = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`
)

// namedEstate is the shop with a role for the machine app-0, a private zone, and a public one.
type namedEstate struct {
	takeover
	iam             *iam.Client
	route53         *route53.Client
	profileARN      string
	private, public string
}

func withNamedEstate(t *testing.T, test func(t *testing.T, e namedEstate)) {
	t.Helper()
	withEstate(t, func(t *testing.T, o takeover) {
		e := namedEstate{takeover: o, iam: iam.NewFromConfig(o.AdminConfig()), route53: route53.NewFromConfig(o.AdminConfig())}
		name := aws.String("shop-servers")
		must(e.iam.CreateRole(e.ctx, &iam.CreateRoleInput{
			RoleName: name, AssumeRolePolicyDocument: aws.String(trustsMachines), Description: aws.String("For the shop"),
			Tags: []iamtypes.Tag{{Key: aws.String("team"), Value: aws.String("shop")}},
		}))
		must(e.iam.PutRolePolicy(e.ctx, &iam.PutRolePolicyInput{RoleName: name, PolicyName: aws.String("assets"), PolicyDocument: aws.String(readsAssets)}))
		e.profileARN = e.addProfile(*name)
		time.Sleep(time.Minute)
		e.giveProfile("app-0")

		e.private, e.public = e.addZone("shop.internal", e.ids["shop"]), e.addZone("example.com", "")
		e.put(e.private, "app.shop.internal", "A", e.address("app-0"))
		e.put(e.private, "shop.internal", "TXT", `"hello"`)
		e.put(e.public, "mail.example.com", "A", "192.0.2.1")
		e.put(e.public, "api.example.com", "CNAME", e.resource(e.ids["shop-api"]).Generated["dnsName"])
		e.write(e.public, types.ResourceRecordSet{Name: aws.String("*.example.com"), Type: "A", AliasTarget: &types.AliasTarget{
			DNSName: aws.String("dualstack." + e.resource(e.ids["shop-web"]).Generated["dnsName"]), HostedZoneId: aws.String("Z35SXDOTRQ7X7K"), EvaluateTargetHealth: true,
		}})
		test(t, e)
	})
}

func (e namedEstate) addProfile(name string) string {
	out := must(e.iam.CreateInstanceProfile(e.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name}))
	must(e.iam.AddRoleToInstanceProfile(e.ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: aws.String("shop-servers")}))
	return *out.InstanceProfile.Arn
}

func (e namedEstate) giveProfile(machine string) {
	must(e.console.AssociateIamInstanceProfile(e.ctx, &ec2.AssociateIamInstanceProfileInput{
		InstanceId: aws.String(e.ids[machine]), IamInstanceProfile: &ec2types.IamInstanceProfileSpecification{Arn: &e.profileARN},
	}))
}

func (e namedEstate) address(machine string) string {
	out := must(e.console.DescribeInstances(e.ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{e.ids[machine]}}))
	return *out.Reservations[0].Instances[0].PrivateIpAddress
}

func (e namedEstate) addVPC() string {
	return *must(e.console.CreateVpc(e.ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("172.20.0.0/16")})).Vpc.VpcId
}

func (e namedEstate) addZone(domain, vpcID string) string {
	in := &route53.CreateHostedZoneInput{Name: &domain, CallerReference: &domain}
	if vpcID != "" {
		in.VPC = &types.VPC{VPCId: &vpcID, VPCRegion: awstest.DefaultRegion}
	}
	return path.Base(*must(e.route53.CreateHostedZone(e.ctx, in)).HostedZone.Id)
}

func (e namedEstate) put(zoneID, name string, recordType types.RRType, value string) {
	e.write(zoneID, types.ResourceRecordSet{Name: &name, Type: recordType, TTL: aws.Int64(300), ResourceRecords: []types.ResourceRecord{{Value: &value}}})
}

func (e namedEstate) write(zoneID string, set types.ResourceRecordSet) {
	must(e.route53.ChangeResourceRecordSets(e.ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zoneID, ChangeBatch: &types.ChangeBatch{Changes: []types.Change{{Action: types.ChangeActionUpsert, ResourceRecordSet: &set}}},
	}))
}

func (a *account) requireOnlyAdoptions(spec cluster.Spec) {
	a.t.Helper()
	for _, change := range must(a.service.Plan(a.ctx, a.scope, spec)).Changes {
		require.Equal(a.t, plan.Adopt, change.Action, "%s", change)
	}
}

func TestAnImportedRoleZoneAndRecordsAreAdoptedReleasedAndDeleted(t *testing.T) {
	withNamedEstate(t, func(t *testing.T, e namedEstate) {
		before := e.Resources()
		e.under(must(cluster.IAMPolicy(owner, cluster.Spec{}, cluster.PolicyOptions{Region: awstest.DefaultRegion, Import: true})))
		imported := e.importVPC(e.ids["shop"])
		spec := imported.Spec
		require.Len(t, spec.Roles, 1)
		assert.Equal(t, "shop-servers", spec.Machines[0].Role)
		assert.Equal(t, []dns.Zone{{Name: "shop.internal", Domain: "shop.internal"}}, spec.DNS.Zones)
		inner, outer := scope.Ref{Name: "shop.internal"}, scope.Ref{ID: e.public}
		assert.ElementsMatch(t, []dns.Record{
			{Zone: inner, Name: "app.shop.internal", Machine: "app-0"},
			{Zone: inner, Name: "shop.internal", Type: "TXT", Values: []string{"hello"}},
			{Zone: outer, Name: "*.example.com", LoadBalancer: scope.Ref{Name: "shop-web"}},
			{Zone: outer, Name: "api.example.com", Type: "CNAME", Values: []string{strings.ToLower(balancerIn(&spec, "shop-api").PublishedDNSName)}},
		}, spec.DNS.Records)
		left := reasons(imported.LeftAlone)
		assert.Contains(t, left["shop-servers"], "description")
		assert.Contains(t, left[e.public+"/*.example.com/A"], "health")
		assert.Len(t, left, 2)

		e.underPolicyOf(spec)
		e.requireOnlyAdoptions(spec)
		e.settle(spec)
		assert.Equal(t, []string{"ChangeResourceRecordSets", "ChangeTagsForResource", "TagInstanceProfile", "TagRole"}, e.writesBesidesTags())

		e.under(must(cluster.IAMPolicy(owner, spec, cluster.PolicyOptions{Region: awstest.DefaultRegion, Release: true})),
			must(cluster.RolePolicy(owner, spec, cluster.PolicyOptions{Region: awstest.DefaultRegion})))
		e.restart()
		passtest.Ready(t, e.releasePass())
		require.Equal(t, before, e.Resources())

		e.underPolicyOf(spec)
		e.restart()
		e.settle(spec)
		spec.Adopt, spec.Prune = nil, true
		e.restart()
		e.ResetCalls()
		e.settle(spec)
		assert.Empty(t, e.Writes())

		spec.Machines[0].UID, spec.Machines[0].LaunchedID, spec.Machines[0].UserData = "next", "", "#!/bin/sh"
		successor := e.settle(spec).Machines["app-0"].ID
		assert.Contains(t, e.resource(successor).Config["profile"], "shop-servers")

		e.restart()
		e.delete()
		require.Len(t, e.Resources(), 1)
		assert.Equal(t, map[string]string{"domain": "example.com.", "record mail.example.com. A": "300 192.0.2.1"}, e.resource(e.public).Config)
	})
}

func TestAnImportLeavesAloneTheRolesAndNamesThatAreNotOnlyItsOwn(t *testing.T) {
	const theRole = "shop-servers"
	record := func(zoneID, name string) string { return zoneID + "/" + name + "/A" }
	for reason, arrange := range map[string]func(e namedEstate) (id string){
		"is also used by the instance": func(e namedEstate) string {
			e.giveProfile("app-1")
			e.tag(e.ids["app-1"], "karpenter.sh/nodepool", "default")
			return theRole
		},
		"is also in the instance profile": func(e namedEstate) string {
			e.addProfile("second")
			return theRole
		},
		"trusts lambda.amazonaws.com": func(e namedEstate) string {
			trust := strings.Replace(trustsMachines, "ssm", "lambda", 1)
			must(e.iam.UpdateAssumeRolePolicy(e.ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: aws.String(theRole), PolicyDocument: &trust}))
			return theRole
		},
		"also serves the VPC": func(e namedEstate) string {
			must(e.route53.AssociateVPCWithHostedZone(e.ctx, &route53.AssociateVPCWithHostedZoneInput{
				HostedZoneId: &e.private, VPC: &types.VPC{VPCId: aws.String(e.addVPC()), VPCRegion: awstest.DefaultRegion},
			}))
			return e.private
		},
		"is kept by external-dns": func(e namedEstate) string {
			e.put(e.private, "a-app.shop.internal", "TXT", `"heritage=external-dns,external-dns/owner=default"`)
			return record(e.private, "app.shop.internal")
		},
		"has a routing policy": func(e namedEstate) string {
			e.write(e.private, types.ResourceRecordSet{
				Name: aws.String("split.shop.internal"), Type: "A", TTL: aws.Int64(60), SetIdentifier: aws.String("one"), Weight: aws.Int64(1),
				ResourceRecords: []types.ResourceRecord{{Value: aws.String("192.0.2.1")}},
			})
			return record(e.private, "split.shop.internal")
		},
		"may mean another network": func(e namedEstate) string {
			e.put(e.public, "app.example.com", "A", e.address("app-0"))
			return record(e.public, "app.example.com")
		},
		"a spec cannot describe": func(e namedEstate) string {
			e.put(e.private, "ssh.shop.internal", "SSHFP", "1 1 09F6A01D2175742B257C6B98B7C72C44C4040683")
			return e.private + "/ssh.shop.internal/SSHFP"
		},
	} {
		t.Run(reason, func(t *testing.T) {
			withNamedEstate(t, func(t *testing.T, e namedEstate) {
				id := arrange(e)
				imported := e.importVPC(e.ids["shop"])
				assert.Contains(t, reasons(imported.LeftAlone)[id], reason)
				for _, entry := range imported.Spec.Adopt {
					assert.NotEqual(t, id, entry.ID)
				}
				if id == theRole {
					assert.Equal(t, theRole, imported.Spec.Machines[0].InstanceProfile)
				}
				imported.Spec.Prune = true
				e.requireOnlyAdoptions(imported.Spec)
			})
		})
	}
}

func TestATagNarrowsTheRolesAndZonesOfAnImport(t *testing.T) {
	withNamedEstate(t, func(t *testing.T, e namedEstate) {
		e.tag(e.ids["app-0"], "team", "shop")
		imported := must(e.service.Import(e.ctx, owner, cluster.ImportOptions{VPCID: e.ids["shop"], Tags: map[string]string{"team": "shop"}}))
		assert.Len(t, imported.Spec.Roles, 1, "a profile needs no tag of its own")
		assert.Equal(t, "lacks the tag team=shop", reasons(imported.LeftAlone)[e.private])
		assert.Equal(t, dns.Spec{Records: []dns.Record{{Zone: scope.Ref{ID: e.private}, Name: "app.shop.internal", Machine: "app-0"}}}, imported.Spec.DNS)
		e.requireOnlyAdoptions(imported.Spec)
	})
}

func TestAnImportPassesOverTheServicesThatItCannotRead(t *testing.T) {
	withNamedEstate(t, func(t *testing.T, e namedEstate) {
		for _, service := range []awstest.Service{awstest.IAM, awstest.Route53} {
			e.Inject(awstest.Fault{Service: service, Count: awstest.Always, Effect: awstest.Effect{Code: "AccessDenied"}})
		}
		imported := e.importVPC(e.ids["shop"])
		require.Len(t, imported.LeftAlone, 2)
		for _, note := range imported.LeftAlone {
			assert.Contains(t, note.Message, "AccessDenied")
		}
		e.settle(imported.Spec)
		assert.Empty(t, e.writesBesidesTags())
	})
}

// withRoleAndNames has machines with a role, and names for one of them and for their load balancer.
func withRoleAndNames() cluster.Spec {
	spec, scaled := editMachines(routed(), func(m *cluster.Machine) { m.Role = "web" }), scaledService()
	spec.Roles, spec.DNS, spec.Tags = scaled.Roles, scaled.DNS, map[string]string{"team": "shop"}
	spec.DNS.Records = append(spec.DNS.Records, dns.Record{Zone: scope.Ref{Name: "internal"}, Name: "db.example.com", Machine: spec.Machines[0].Name})
	return spec
}

func TestReleasedRolesAndNamesAreImportedWhole(t *testing.T) {
	for _, heir := range []scope.Owner{owner, {Name: "heir"}} {
		withRunning(t, withRoleAndNames(), func(t *testing.T, r running) {
			own := r.importVPC(r.out.Network.VPCID)
			assert.Empty(t, own.Spec.Adopt)
			assert.Equal(t, "web", own.Spec.Machines[0].Role)
			assert.ElementsMatch(t, r.spec.DNS.Records, own.Spec.DNS.Records)
			r.ResetCalls()
			r.settle(own.Spec)
			assert.Empty(t, r.writesBesidesTags())

			passtest.Ready(t, r.releasePass())
			time.Sleep(10 * time.Minute)
			released := r.Resources(awstest.KindRole, awstest.KindInstanceProfile, awstest.KindInstance)
			r.scope = scope.NewMemory(heir)
			imported := r.importVPC(r.out.Network.VPCID)
			assert.Empty(t, imported.LeftAlone)
			assert.Equal(t, r.spec.Tags, imported.Spec.Tags)
			r.requireOnlyAdoptions(imported.Spec)
			r.settle(imported.Spec)
			assert.Equal(t, released, estatetest.WithoutOwnership(r.Resources(awstest.KindRole, awstest.KindInstanceProfile, awstest.KindInstance)))

			r.scope = scope.NewMemory(heir)
			r.delete()
			assert.Empty(t, r.Resources())
		})
	}
}

func TestAReleasedRoleBringsItsProfileBack(t *testing.T) {
	spec := withRoleAndNames()
	spec.DNS = dns.Spec{}
	withRunning(t, spec, func(t *testing.T, r running) {
		made := r.out.Roles["web"]
		passtest.Ready(t, r.releasePass(made.InstanceProfileARN))
		time.Sleep(10 * time.Minute)
		spec.Adopt = []scope.Adoption{{Kind: "role", Name: "web", ID: made.AWSName}}
		assert.Equal(t, made, r.settle(spec).Roles["web"])
		r.restart()
		r.delete()
		assert.Empty(t, r.Resources())
	})
}

func TestThePolicyOfASpecAllowsARecordToChangeItsType(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := cluster.Spec{Network: routed().Network, DNS: scaledService().DNS}
		for _, content := range [][2]string{{"TXT", "soon"}, {"CNAME", "example.org"}, {"A", "192.0.2.1"}} {
			spec.DNS.Records = []dns.Record{{Zone: scope.Ref{Name: "internal"}, Name: "*.example.com", Type: content[0], Values: content[1:]}}
			a.underPolicyOf(spec)
			zone := a.resource(a.settle(spec).DNS.ZoneIDs["internal"])
			assert.Contains(t, zone.Config[`record \052.example.com. `+content[0]], content[1])
		}
	})
}

func TestAMachineWhoseRoleDoesNotTrustEC2GetsAWarning(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := withRoleAndNames()
		warnings := func(trust string) (all []string) {
			spec.Roles[0].TrustPolicy = trust
			for _, note := range must(a.service.Plan(a.ctx, a.scope, spec)).Warnings {
				if note.Kind == "role" {
					all = append(all, note.Message)
				}
			}
			return all
		}
		assert.Empty(t, warnings(trustsMachines))
		assert.Len(t, warnings(strings.Replace(trustsMachines, "ec2", "ecs-tasks", 1)), 1)
	})
}

func TestAScalingGroupLaunchesWithAnAdoptedProfileAndLetsGoOfIt(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		e := namedEstate{takeover: takeover{account: a}, iam: iam.NewFromConfig(a.AdminConfig())}
		must(e.iam.CreateRole(a.ctx, &iam.CreateRoleInput{RoleName: aws.String("shop-servers"), AssumeRolePolicyDocument: aws.String(trustsMachines)}))
		spec := scaledService()
		spec.Roles[0].TrustPolicy = trustsMachines
		spec.Adopt = []scope.Adoption{{Kind: "role", Name: "web", ID: "shop-servers"}, {Kind: "instance-profile", Name: "web", ID: e.addProfile("shop")}}
		a.underPolicyOf(spec)
		passtest.Ready(t, a.pass(spec))
		time.Sleep(10 * time.Minute)
		for _, member := range a.Resources(awstest.KindInstance) {
			assert.Equal(t, spec.Adopt[1].ID, member.Config["profile"])
		}

		spec.Adopt = nil
		a.restart()
		a.ResetCalls()
		a.settle(spec)
		assert.Empty(t, a.Writes())

		spec.Roles[0].Name, spec.ScalingGroups[0].Role = "next", "next"
		a.AfterCall(func(_ context.Context, call awstest.Call) {
			for _, member := range a.Resources(awstest.KindInstance) {
				assert.False(t, call.Action == "RemoveRoleFromInstanceProfile" && path.Base(member.Config["profile"]) == "shop")
			}
		})
		made := a.settle(spec).Roles["next"]
		require.Len(t, a.Resources(awstest.KindRole, awstest.KindInstanceProfile), 2)
		assert.Equal(t, made.InstanceProfileARN, a.Resources(awstest.KindInstance)[0].Config["profile"])
	}, awstest.WithTimings(awstest.RealisticTimings()))
}
