package dns_test

import (
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/scope"
)

// adopting puts a record in a public zone, and returns a spec that adopts it as r.
func (a *account) adopting(set types.ResourceRecordSet, r dns.Record) dns.Spec {
	r.Zone, r.Name, r.Type = a.publicZone(), *set.Name, string(set.Type)
	a.put(r.Zone.ID, set)
	id := path.Join(r.Zone.ID, r.Name, r.Type)
	return dns.Spec{Prune: true, Records: []dns.Record{r}, Adopt: []scope.Adoption{{Kind: "dns-record", Name: id, ID: id}}}
}

func TestWhatASpecLacksOfAnAdoptedRecordOutlastsAnEdit(t *testing.T) {
	checked := plain("a.example.com", types.RRTypeA, "192.0.2.1")
	checked.HealthCheckId = aws.String("check")
	for name, row := range map[string]struct {
		set          types.ResourceRecordSet
		value        string
		edit         func(*dns.Record)
		record, want string
	}{
		"a health check, with a new value": {checked, "192.0.2.1", func(r *dns.Record) { r.Values[0] = "192.0.2.2" }, "A", "300 192.0.2.2 healthCheck=check"},
		"a health check, with a new type": {
			checked, "192.0.2.1", func(r *dns.Record) { r.Type, r.Values[0] = "CNAME", "b.example" }, "CNAME", "300 b.example healthCheck=check",
		},
		"the strings of a text": {
			plain("a.example.com", types.RRTypeTxt, `"a=1" "b=2"`), "a=1b=2", func(r *dns.Record) { r.TTLSeconds = 60 }, "TXT", `60 "a=1" "b=2"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				spec := a.adopting(row.set, dns.Record{Values: []string{row.value}})
				a.settle(spec)
				spec.Adopt = nil
				row.edit(&spec.Records[0])
				a.settle(spec)
				assert.Equal(t, row.want, a.zone().Config["record a.example.com. "+row.record])
			})
		})
	}
}

func TestARecordWithARoutingPolicyIsNeitherAdoptedNorChanged(t *testing.T) {
	for name, route := range map[string]func(*types.ResourceRecordSet){
		"weight":   func(set *types.ResourceRecordSet) { set.Weight = aws.Int64(10) },
		"failover": func(set *types.ResourceRecordSet) { set.Failover = types.ResourceRecordSetFailoverPrimary },
		"latency":  func(set *types.ResourceRecordSet) { set.Region = "eu-west-1" },
		"location": func(set *types.ResourceRecordSet) {
			set.GeoLocation = &types.GeoLocation{CountryCode: aws.String("FR")}
		},
		"multi-value": func(set *types.ResourceRecordSet) { set.MultiValueAnswer = aws.Bool(true) },
		"a traffic policy": func(set *types.ResourceRecordSet) {
			set.SetIdentifier, set.TrafficPolicyInstanceId = nil, aws.String("instance")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				set := plain("a.example.com", types.RRTypeA, "192.0.2.1")
				set.SetIdentifier = aws.String("one")
				route(&set)
				spec := a.adopting(set, dns.Record{Values: []string{"192.0.2.2"}})
				spec.Records = append(spec.Records, address(spec.Records[0].Zone, "b"))
				_, err := a.pass(spec)()
				require.ErrorIs(t, err, awserrors.Conflict)
				require.ErrorContains(t, err, "policy")
				assert.Empty(t, a.Writes())
			})
		})
	}
}

func TestWhatASpecLacksOfAnAdoptedZoneOutlastsAnEditAndRefusesANewDomain(t *testing.T) {
	for field, comment := range map[string]string{"comment": "For the shop", "other VPCs": ""} {
		t.Run(field, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				id := path.Base(*must(a.console.CreateHostedZone(a.ctx, &route53.CreateHostedZoneInput{
					Name: aws.String("example.com"), CallerReference: aws.String("r"), HostedZoneConfig: &types.HostedZoneConfig{Comment: &comment},
					VPC: &types.VPC{VPCId: &a.Resources(awstest.KindVPC)[0].ID, VPCRegion: awstest.DefaultRegion},
				})).HostedZone.Id)
				if comment == "" {
					other := must(ec2.NewFromConfig(a.AdminConfig()).CreateVpc(a.ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.1.0.0/16")})).Vpc
					must(a.console.AssociateVPCWithHostedZone(a.ctx, &route53.AssociateVPCWithHostedZoneInput{
						HostedZoneId: &id, VPC: &types.VPC{VPCId: other.VpcId, VPCRegion: awstest.DefaultRegion},
					}))
				}
				before, spec := a.zone().Config, private()
				spec.Adopt = []scope.Adoption{{Kind: "hosted-zone", Name: "internal", ID: id}}
				a.settle(spec)
				spec.Adopt, spec.Tags, spec.Records = nil, map[string]string{"a": "b"}, []dns.Record{address(internal, "a")}
				a.settle(spec)
				assert.Subset(t, a.zone().Config, before)

				spec.Zones[0].Domain, spec.Records = "example.org", nil
				a.ResetCalls()
				_, err := a.pass(spec)()
				require.ErrorIs(t, err, awserrors.Conflict)
				require.ErrorContains(t, err, field)
				assert.Empty(t, a.Writes())
			})
		})
	}
}

func TestAnAdoptedAliasGoesOnEvaluatingItsTargetOrIsNotMoved(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		old := dns.Alias{DNSName: "old.us-east-1.elb.amazonaws.com", HostedZoneID: "Z35SXDOTRQ7X7K"}
		spec := a.adopting(types.ResourceRecordSet{Name: aws.String("a.example.com"), Type: types.RRTypeA, AliasTarget: &types.AliasTarget{
			DNSName: &old.DNSName, HostedZoneId: &old.HostedZoneID, EvaluateTargetHealth: true,
		}}, dns.Record{Alias: old})
		a.settle(spec)
		spec.Records[0].Alias, spec.Records[0].LoadBalancer = dns.Alias{}, scope.Ref{Name: "front"}
		a.settle(spec)
		assert.Regexp(t, `^alias demo-front.* true$`, a.zone().Config["record a.example.com. A"])

		spec.Records[0].Alias, spec.Records[0].LoadBalancer = distribution, scope.Ref{}
		a.ResetCalls()
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Conflict)
		assert.Empty(t, a.Writes())
	})
}

// No call of awstest's makes such a zone, so the observation is edited.
func TestAZoneOfAnotherServiceIsNotAdoptedAndOneWithFeaturesKeepsItsDomain(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := private()
		a.settle(spec)
		spec.Zones[0].Domain = "example.org"
		observed := must(a.service.Observe(a.ctx, a.scope, spec))
		require.Len(t, must(dns.Diff(spec, observed)).Changes, 2)
		observed.Zones[0].Features = []string{"a fallback to public DNS"}
		_, err := dns.Diff(spec, observed)
		require.ErrorContains(t, err, "a fallback to public DNS")

		spec = private()
		spec.Adopt = []scope.Adoption{{Kind: "hosted-zone", Name: "internal", ID: a.zone().ID}}
		observed = must(a.service.Observe(a.ctx, a.scope, spec))
		observed.Zones[0].LinkedService = "servicediscovery.amazonaws.com"
		_, err = dns.Diff(spec, observed)
		require.ErrorContains(t, err, "is kept by servicediscovery.amazonaws.com")
	})
}
