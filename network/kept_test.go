package network_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/network"
	"github.com/awsinfra/awsinfra/scope"
)

func TestAListedAddressIsReleasedOnlyByAPrune(t *testing.T) {
	for _, losesStatus := range []bool{false, true} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := zones(1)
			spec.ElasticIPs = []network.ElasticIP{{Name: "gate"}}
			old := a.settle(spec).ElasticIPs["gate"]
			if losesStatus {
				a.restart()
			}

			spec.ElasticIPs[0].Name, spec.NAT.Mode = "door", network.NATNone
			assert.Equal(t, old, a.settle(spec).ElasticIPs["gate"])
			assert.Equal(t, 2, a.count(awstest.KindAddress), "the NAT gateway's is released")
			assert.Len(t, must(a.service.Plan(a.ctx, a.scope, spec)).Drift, 1)

			spec.Prune = true
			assert.NotContains(t, a.settle(spec).ElasticIPs, "gate")
			assert.Equal(t, 1, a.count(awstest.KindAddress))
		})
	}
}

// adoptExtras makes a flow log, an address, an ACL and an endpoint by hand, and adopts them.
func (a *account) adoptExtras() network.Spec {
	spec := zones(1)
	vpcID := a.settle(spec).VPCID
	spec.FlowLogs = []network.FlowLog{{Name: "audit", Destination: "arn:aws:s3:::logs"}}
	spec.ElasticIPs = []network.ElasticIP{{Name: "gate"}}
	spec.NetworkACLs = []network.ACL{{Name: "inner"}}
	spec.Endpoints = []network.Endpoint{{Service: "s3"}}
	spec.Adopt = []scope.Adoption{
		{Kind: "flow-log", Name: "audit", ID: must(a.console.CreateFlowLogs(a.ctx, &ec2.CreateFlowLogsInput{
			ResourceType: "VPC", ResourceIds: []string{vpcID}, TrafficType: "ALL", LogDestinationType: "s3", LogDestination: aws.String("arn:aws:s3:::logs"),
		})).FlowLogIds[0]},
		{Kind: "elastic-ip", Name: "gate", ID: *must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{})).AllocationId},
		{Kind: "network-acl", Name: "inner", ID: *must(a.console.CreateNetworkAcl(a.ctx, &ec2.CreateNetworkAclInput{VpcId: &vpcID})).NetworkAcl.NetworkAclId},
		{Kind: "vpc-endpoint", Name: "s3", ID: *must(a.console.CreateVpcEndpoint(a.ctx, &ec2.CreateVpcEndpointInput{
			VpcId: &vpcID, ServiceName: aws.String("com.amazonaws.us-east-1.s3"),
		})).VpcEndpoint.VpcEndpointId},
	}
	a.settle(spec)
	time.Sleep(10 * time.Minute)
	a.ResetCalls()
	spec.Adopt = nil
	return spec
}

func TestWhatWasAdoptedIsDestroyedOnlyByAPrune(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		a.adoptExtras()
		before := len(a.Resources())
		a.restart()
		spec := zones(1)
		a.settle(spec)
		assert.Empty(t, a.Writes())
		assert.Len(t, must(a.service.Plan(a.ctx, a.scope, spec)).Drift, 4)

		spec.Prune = true
		a.settle(spec)
		assert.Len(t, a.Resources(), before-4)
	})
}

func TestAnEditThatNeedsThePlaceOfWhatWasAdoptedNeedsAPrune(t *testing.T) {
	for field, edit := range map[string]func(*network.Spec){
		"flowLogs[0]":  func(s *network.Spec) { s.FlowLogs[0].Format = "${srcaddr}" },
		"endpoints[0]": func(s *network.Spec) { s.Endpoints[0].Name = "storage" },
	} {
		inAccount(t, func(t *testing.T, a *account) {
			spec := a.adoptExtras()
			edit(&spec)
			_, err := a.pass(spec)()
			require.ErrorIs(t, err, awserrors.Invalid)
			assert.Equal(t, []string{field}, passtest.Fields(err))
			assert.Empty(t, a.Writes())

			spec.Prune = true
			a.settle(spec)
		})
	}
}

func TestAnAddressWithTheTagsOfAnOldNATGatewaysIsReleasedOnlyByAPrune(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := zones(1)
		original := a.settle(spec).NATGateways["us-east-1a"].AllocationID
		time.Sleep(2 * time.Hour)
		copyID := *must(a.console.AllocateAddress(a.ctx, &ec2.AllocateAddressInput{})).AllocationId
		for key, value := range a.tagsOf(original) {
			a.tag(copyID, key, value)
		}

		a.settle(spec)
		assert.Equal(t, 2, a.count(awstest.KindAddress))
		spec.Prune = true
		assert.Equal(t, original, a.settle(spec).NATGateways["us-east-1a"].AllocationID)
		assert.Equal(t, 1, a.count(awstest.KindAddress))
	})
}

func TestAPruneRemovesOnlyTheSecondaryRangesThatASpecHasListed(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		const ours, theirs = "100.64.0.0/16", "100.65.0.0/16"
		spec := zones(1)
		spec.VPC.SecondaryCIDRs = []string{ours}
		spec.Subnets = []network.Subnet{{Name: "pods", Tier: network.Isolated, Zone: "us-east-1a", CIDR: "100.64.0.0/20"}}
		vpcID := a.settle(spec).VPCID
		must(a.console.AssociateVpcCidrBlock(a.ctx, &ec2.AssociateVpcCidrBlockInput{VpcId: &vpcID, CidrBlock: aws.String(theirs)}))

		a.restart()
		spec.VPC.SecondaryCIDRs, spec.Subnets = nil, nil
		a.settle(spec)
		assert.Contains(t, a.Resources(awstest.KindVPC)[0].Config, "cidr "+ours)

		a.restart()
		spec.Prune = true
		a.settle(spec)
		assert.NotContains(t, a.Resources(awstest.KindVPC)[0].Config, "cidr "+ours)
		assert.Contains(t, a.Resources(awstest.KindVPC)[0].Config, "cidr "+theirs)
	}, awstest.WithTimings(awstest.RealisticTimings()))
}
