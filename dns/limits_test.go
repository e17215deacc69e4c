package dns_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
	"github.com/awsinfra/awsinfra/throttle"
)

func addresses(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("10.1.%d.%d", i/256, i%256))
	}
	return all
}

// texts returns n values of 3,000 characters.
func texts(n int) (all []string) {
	for i := range n {
		all = append(all, strings.Repeat(fmt.Sprintf("%02d", i), 1500))
	}
	return all
}

func plain(name string, recordType types.RRType, values ...string) types.ResourceRecordSet {
	set := types.ResourceRecordSet{Name: &name, Type: recordType, TTL: aws.Int64(300)}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	}
	return set
}

func TestAZoneIsEmptiedInBatchesThatFit(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat(`"`+strings.Repeat("x", 250)+`" `, 15))
	for name, set := range map[string]types.ResourceRecordSet{
		"many values": plain("", types.RRTypeA, addresses(100)...),
		"long values": plain("", types.RRTypeTxt, long),
	} {
		t.Run(name, func(t *testing.T) {
			inAccount(t, func(t *testing.T, a *account) {
				a.settle(private())
				for i := range 12 {
					set.Name = aws.String(fmt.Sprint("r", i, ".example.com"))
					a.put(a.zone().ID, set)
				}
				passtest.Ready(t, a.deletion(dns.DeleteOptions{EmptyZones: true}))
				assert.Empty(t, a.Resources(awstest.KindHostedZone))
			})
		})
	}
}

func TestAnEditThatNoBatchHoldsIsRefusedBeforeAnyWrite(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := private(dns.Record{Zone: internal, Name: "a.example.com", Type: "TXT", Values: texts(6)})
		a.settle(spec)
		spec.Records[0].TTLSeconds = 60
		a.ResetCalls()
		_, err := a.pass(spec)()
		require.ErrorIs(t, err, awserrors.Conflict)
		assert.Equal(t, []string{"records[0].values"}, passtest.Fields(err))
		assert.Empty(t, a.Writes())
	})
}

func TestTheLimiterKeepsWithinTheRateOfNewZones(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, limiter := awstest.New(awstest.WithThrottling()), throttle.New()
		client := route53.NewFromConfig(cloud.Config(), func(o *route53.Options) { o.Retryer = aws.NopRetryer{} })
		create := func(i int) error {
			domain := fmt.Sprint("z", i, ".example.com")
			_, err := client.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: &domain, CallerReference: &domain})
			return err
		}
		for i := range 60 {
			require.NoError(t, limiter.Wait(t.Context(), "route53:CreateHostedZone"))
			require.NoError(t, create(i))
		}
		assert.ErrorContains(t, create(60), "Throttling")
	})
}

func TestAValueThatCannotMeanWhatItSaysIsRefusedWithTheCause(t *testing.T) {
	for _, row := range []struct {
		recordType, cause string
		values            []string
	}{
		{"TXT", "joins two strings", []string{`v=DKIM1; p=AAAA" "BBBB`}},
		{"TXT", "joins two strings", []string{`v=DKIM1; p=AAAA""BBBB`}},
		{"TXT", "backslash", []string{`v=DMARC1\; p=reject`}},
		{"TXT", "backslash", []string{`\"v=spf1 -all\"`}},
		{"TXT", "backslash", []string{`v=spf1\040-all`}},
		{"TXT", "quotes around it", []string{`( "v=DKIM1; " "p=AAAA" )`}},
		{"TXT", "quotes around it", []string{`“v=spf1 -all”`}},
		{"TXT", "line break", []string{"v=spf1 -all\n"}},
		{"TXT", "SPF", []string{"v=spf1 mx -all", "v=spf1 include:example.net -all"}},
		{"TXT", "31000", texts(11)},
		{"CNAME", "top-level", []string{"web"}},
		{"CNAME", "an address", []string{"192.0.2.1"}},
		{"CNAME", "itself", []string{"A.example.com."}},
		{"MX", "top-level", []string{"10 mail"}},
		{"MX", "an address", []string{"10 192.0.2.1"}},
		{"MX", "65535", []string{"70000 mail.example.com"}},
		{"SRV", "65535", []string{"0 5 99999 etcd.example.com"}},
		{"CAA", "255", []string{`256 issue "amazon.com"`}},
		{"A", "400", addresses(401)},
	} {
		err := private(dns.Record{Zone: internal, Name: "a.example.com", Type: row.recordType, Values: row.values}).Validate()
		assert.ErrorContains(t, err, row.cause, "%.60q", row.values[0])
	}
	for _, text := range []string{`say "a" "b" twice`, `a="" b=""`, `C:\temp`, ""} {
		assert.NoError(t, private(dns.Record{Zone: internal, Name: "a.example.com", Type: "TXT", Values: []string{text}}).Validate())
	}
	assert.NoError(t, private(dns.Record{Zone: internal, Name: "a.example.com", Type: "CNAME", Values: []string{"localhost."}}).Validate())
}

func TestASubdomainIsDelegated(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		zone := a.publicZone()
		before := a.zone()
		delegation := dns.Record{Zone: zone, Name: "team.example.com", Type: "NS", Values: []string{"ns1.team.example.com.", "ns2.example.net."}}
		a.settle(dns.Spec{Records: []dns.Record{delegation, address(zone, "ns1.team")}})
		assert.Equal(t, "300 ns1.team.example.com ns2.example.net", a.zone().Config["record team.example.com. NS"])

		require.ErrorContains(t, dns.Spec{Records: []dns.Record{delegation, address(zone, "www.team")}}.Validate(), "delegates")
		for name, cause := range map[string]string{"example.com": "own name", "*.example.com": "wildcard"} {
			delegation.Name = name
			_, err := a.pass(dns.Spec{Records: []dns.Record{delegation}})()
			require.ErrorContains(t, err, cause)
		}

		a.restart()
		passtest.Ready(t, a.deletion(dns.DeleteOptions{}))
		assert.Equal(t, before, a.zone())
	})
}

var distribution = dns.Alias{DNSName: "D111111abcdef8.cloudfront.net.", HostedZoneID: "Z2FDTNDATAQYW2"}

func TestAnAliasLeadsToAnyTargetInAWS(t *testing.T) {
	inAccount(t, func(t *testing.T, a *account) {
		spec := dns.Spec{Records: []dns.Record{{Zone: a.publicZone(), Name: "example.com", Alias: distribution}}}
		a.settle(spec)
		assert.Equal(t, "alias d111111abcdef8.cloudfront.net. Z2FDTNDATAQYW2 false", a.zone().Config["record example.com. A"])

		for _, zoneID := range []string{"Z1UJRXOUMOOFQ8", "ZOJJZC49E0EPZ"} {
			spec.Records[0].Alias = dns.Alias{DNSName: "d-1.execute-api.us-east-1.amazonaws.com", HostedZoneID: zoneID}
			a.restart()
			assert.Len(t, a.settle(spec), 1)
			assert.Contains(t, a.zone().Config["record example.com. A"], zoneID)
		}
	})
}

func TestABadAliasNamesItsField(t *testing.T) {
	for field, r := range map[string]dns.Record{
		"records[0]":                    {Alias: distribution, Machine: "db"},
		"records[0].ttlSeconds":         {Alias: distribution, TTLSeconds: 60},
		"records[0].type":               {Alias: distribution, Type: "NS"},
		"records[0].alias":              {Alias: distribution, Type: "CNAME"},
		"records[0].alias.dnsName":      {Alias: dns.Alias{DNSName: "https://" + distribution.DNSName, HostedZoneID: distribution.HostedZoneID}},
		"records[0].alias.hostedZoneID": {Alias: dns.Alias{DNSName: distribution.DNSName, HostedZoneID: "Z0123456789ABCDEFGHIJ"}},
	} {
		r.Zone, r.Name = internal, "a.example.com"
		assert.Equal(t, []string{field}, passtest.Fields(private(r).Validate()))
	}
}
