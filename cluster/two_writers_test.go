package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/plan"
	"github.com/awsinfra/awsinfra/scope"
)

func TestTheSpareZoneOfTwoWritersIsSwept(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := cluster.Spec{Network: small().Network, DNS: dns.Spec{
			Zones:   scaledService().DNS.Zones,
			Records: []dns.Record{{Zone: scope.Ref{Name: "internal"}, Name: "www.example.com", Values: []string{"192.0.2.1"}}},
		}}
		kept := a.resource(a.settle(spec).DNS.ZoneIDs["internal"])

		// The second writer has seen nothing of the first one's, and has made a VPC and a zone with the same records.
		console := route53.NewFromConfig(a.AdminConfig())
		vpc := must(a.console.CreateVpc(a.ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})).Vpc
		twin := must(console.CreateHostedZone(a.ctx, &route53.CreateHostedZoneInput{
			Name: aws.String("example.com"), CallerReference: aws.String(kept.Generated["reference"] + "1"),
			VPC:              &route53types.VPC{VPCId: vpc.VpcId, VPCRegion: awstest.DefaultRegion},
			HostedZoneConfig: &route53types.HostedZoneConfig{PrivateZone: true, Comment: aws.String(kept.Config["comment"])},
		})).HostedZone
		var changes []route53types.Change
		for _, set := range must(console.ListResourceRecordSets(a.ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &kept.ID})).ResourceRecordSets {
			if *set.Name != "example.com." {
				changes = append(changes, route53types.Change{Action: route53types.ChangeActionCreate, ResourceRecordSet: &set})
			}
		}
		must(console.ChangeResourceRecordSets(a.ctx, &route53.ChangeResourceRecordSetsInput{
			HostedZoneId: twin.Id, ChangeBatch: &route53types.ChangeBatch{Changes: changes},
		}))
		must(a.console.DeleteVpc(a.ctx, &ec2.DeleteVpcInput{VpcId: vpc.VpcId}))
		time.Sleep(10 * time.Minute)

		a.underPolicyOf(spec)
		assert.Equal(t, kept.ID, a.settle(spec).DNS.ZoneIDs["internal"])
		assert.Equal(t, []awstest.Resource{kept}, a.Resources(awstest.KindHostedZone))
	})
}

// Two writers have each made a network ACL. AWS does not know this one's for a window, and
// then the other writer sweeps it, which reads do not show for another window.
func TestTwoLagsInARowAreNoConflict(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		const lag = 5*time.Minute - 10*time.Second
		spec := cluster.Spec{Network: small().Network}
		a.settle(spec)
		spec.Network.NetworkACLs = []network.ACL{{Name: "inner", Ingress: []network.ACLEntry{{Number: 100, Protocol: "all", CIDR: "0.0.0.0/0"}}}}
		var made time.Time
		a.BeforeCall(func(_ context.Context, call awstest.Call) (effect awstest.Effect) {
			switch {
			case call.Action == "CreateNetworkAcl" && made.IsZero():
				made = time.Now()
			case call.Action == "CreateNetworkAclEntry" && time.Since(made) < lag:
				effect.Code = "InvalidNetworkAclID.NotFound"
			case call.Action == "DeleteNetworkAcl":
				effect.Lag = awstest.Lag{For: lag, Hidden: true}
			}
			return effect
		})
		swept := false
		passtest.Ready(t, func() (plan.Result, error) {
			if !made.IsZero() && time.Since(made) >= lag && !swept {
				id := a.Resources(awstest.KindNetworkACL)[0].ID
				must(ec2.NewFromConfig(a.Config()).DeleteNetworkAcl(a.ctx, &ec2.DeleteNetworkAclInput{NetworkAclId: &id}))
				swept = true
			}
			result, err := a.pass(spec)()
			require.False(t, awserrors.NeedsPerson(err), err)
			return result, nil
		})
		assert.True(t, swept)
		assert.Len(t, a.Resources(awstest.KindNetworkACL), 1)
	})
}
