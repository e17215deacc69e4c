package awstest

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// The answers of Route 53, as they are now and as clients may still hold them.

const (
	aliasTTL      = time.Minute
	maxIndirected = 8 // aliases and CNAMEs in a row
)

// zonesUntil is the hosted zones as they were until a change.
type zonesUntil struct {
	zones   []*hostedZone
	changed time.Time
	expires time.Time // when no client holds any of their answers
}

// rememberZones is called before a zone changes.
func (a *account) rememberZones() {
	now := a.db.Now()
	past := zonesUntil{zones: slices.Collect(a.hostedZones.All()), changed: now}
	var longest time.Duration
	for _, z := range past.zones {
		for _, r := range z.records {
			if r.Type == types.RRTypeA || r.Type == types.RRTypeAaaa || r.Type == types.RRTypeCname {
				longest = max(longest, ttlOf(&r))
			}
		}
	}
	past.expires = now.Add(longest)
	a.pastZones = keep(append(a.pastZones, past), func(z zonesUntil) bool { return z.expires.After(now) })
}

func ttlOf(r *types.ResourceRecordSet) time.Duration {
	if r.AliasTarget != nil {
		return aliasTTL
	}
	return time.Duration(val(r.TTL)) * time.Second
}

func canonicalName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func isWithin(name, domain string) bool {
	rest, ok := strings.CutSuffix(name, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

// question is what a client asks its resolver.
type question struct {
	name       string // as Route 53 stores it
	recordType types.RRType
	vpcID      string // whose private zones the client sees
}

// zoneIn returns the zone that answers, or nil. A private zone hides every public name
// under its domain. Of two public zones with one name, the older is taken to be delegated.
func (q question) zoneIn(zones []*hostedZone) *hostedZone {
	var private, public *hostedZone
	for _, z := range zones {
		switch {
		case !isWithin(q.name, z.domain):
		case len(z.vpcs) == 0 && (public == nil || len(z.domain) > len(public.domain)):
			public = z
		case slices.Contains(z.vpcs, q.vpcID) && (private == nil || len(z.domain) > len(private.domain)):
			private = z
		}
	}
	if private != nil {
		return private
	}
	return public
}

// recordsIn returns the records that may answer. A wildcard answers only for a name that has no record of any type.
func (q question) recordsIn(z *hostedZone) (found []*types.ResourceRecordSet) {
	for name, parent := q.name, q.name; ; name = `\052.` + parent {
		exists := false
		for i := range z.records {
			if r := &z.records[i]; *r.Name == name {
				if exists = true; r.Type == q.recordType || r.Type == types.RRTypeCname {
					found = append(found, r)
				}
			}
		}
		if exists || parent == z.domain {
			break
		}
		_, parent, _ = strings.Cut(parent, ".")
	}
	if weighted := keep(found, func(r *types.ResourceRecordSet) bool { return val(r.Weight) > 0 }); len(weighted) > 0 {
		return weighted
	}
	return found
}

// answer is one value of a record: an address, or another name.
type answer struct {
	value  string
	isName bool
	cached bool // Route 53 no longer gives it
}

func withAnswers(answers []answer, r *types.ResourceRecordSet, cached bool) []answer {
	add := func(value string, isName bool) {
		value = canonicalName(strings.ReplaceAll(value, `\052`, "*"))
		if !slices.ContainsFunc(answers, func(a answer) bool { return a.value == value }) {
			answers = append(answers, answer{value, isName, cached})
		}
	}
	if r.AliasTarget != nil {
		add(*r.AliasTarget.DNSName, true)
	}
	for _, v := range r.ResourceRecords {
		add(*v.Value, r.Type == types.RRTypeCname)
	}
	return answers
}

// withCachedAnswers adds the answers from before each change whose TTL has not run out since.
func (a *account) withCachedAnswers(answers []answer, q question) []answer {
	now := a.db.Now()
	for _, past := range a.pastZones {
		if z := q.zoneIn(past.zones); z != nil && past.expires.After(now) {
			for _, r := range q.recordsIn(z) {
				if past.changed.Add(ttlOf(r)).After(now) {
					answers = withAnswers(answers, r, true)
				}
			}
		}
	}
	return answers
}

func (t *tracer) questionOf(c connection, name string) question {
	q := question{name: storedName(name), recordType: types.RRTypeA}
	if t.request.IPv6 {
		q.recordType = types.RRTypeAaaa
	}
	if v := t.vpcs.Get(c.from.vpcID()); v != nil && v.dnsSupport && v.dnsHostnames {
		q.vpcID = v.id
	}
	return q
}

// resolve follows a connection to every address that a client may have for a name.
func (t *tracer) resolve(c connection, name string) {
	if len(t.hops) > maxIndirected {
		t.stop(Hop{KindName, name, ""}, "the records lead in a circle")
		return
	}
	q := t.questionOf(c, name)
	var answers []answer
	fork := len(t.hops)
	if z := q.zoneIn(slices.Collect(t.hostedZones.All())); z == nil {
		t.resolveElsewhere(c, name)
	} else if records := q.recordsIn(z); len(records) == 0 {
		t.stop(Hop{KindHostedZone, z.id, z.domain}, "the zone has no %s record for %s", q.recordType, name)
	} else {
		for _, r := range records {
			answers = withAnswers(answers, r, false)
		}
	}
	t.hops = t.hops[:fork]
	branch(t, t.withCachedAnswers(answers, q), func(a answer) {
		hop := Hop{KindRecord, name, a.value}
		if a.cached {
			hop.Detail += ", cached"
		}
		if t.pass(hop); a.isName {
			t.resolve(c, a.value)
		} else {
			t.sendTo(c, addressOf(a.value))
		}
	})
}
