package dns_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/dns"
	awserrors "github.com/awsinfra/awsinfra/errors"
	"github.com/awsinfra/awsinfra/internal/test/passtest"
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

func TestZonesAreCreatedAndDeletedWithinTheirOwnRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t, awstest.WithThrottling())
		var spec dns.Spec
		for i := range 150 {
			spec.Zones = append(spec.Zones, dns.Zone{Name: fmt.Sprint("z", i), Domain: fmt.Sprint("z", i, ".example.com")})
		}
		a.ResetCalls()
		passtest.Ready(t, a.pass(spec))
		passtest.Ready(t, a.deletion(dns.DeleteOptions{}))
		for _, call := range a.Writes() {
			require.Empty(t, call.ErrorCode, call.Action)
		}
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
		zone := a.publicZone("example.com")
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
