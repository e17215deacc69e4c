package dns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/awsinfra/awsinfra/internal/awsapi"
	"github.com/awsinfra/awsinfra/internal/check"
)

// Zones and records can have what a spec has no field for. An edit carries that over, or is refused.

// featuresOf names the optional features that a zone has turned on.
func featuresOf(z types.HostedZone) (all []string) {
	features := awsapi.OrZero(z.Features)
	isOn := func(status string) bool {
		return strings.HasPrefix(status, "ENABL") && !strings.HasSuffix(status, "FAILED")
	}
	if awsapi.OrZero(z.Config).HostedZoneTier == types.HostedZoneTierAdvanced {
		all = append(all, "the advanced tier")
	}
	if isOn(string(features.PublicDNSFallbackStatus)) {
		all = append(all, "a fallback to public DNS")
	}
	if isOn(string(features.AcceleratedRecoveryStatus)) {
		all = append(all, "accelerated recovery")
	}
	if slices.ContainsFunc(features.ChangeGuardrails, func(g types.ChangeGuardrail) bool { return isOn(string(g.Status)) }) {
		all = append(all, "change guardrails")
	}
	return all
}

// extras names what a zone has and a spec lacks.
func (z *ObservedZone) extras() []string {
	all := slices.Clone(z.Features)
	if z.Comment != "" && !strings.HasPrefix(z.Comment, commentPrefix) {
		all = append(all, "a comment")
	}
	if len(z.VPCIDs) > 1 {
		all = append(all, "other VPCs")
	}
	return all
}

// refuseLossyDomain refuses to begin a zone in place of one that has another domain, if it would lack something of that one's.
func (df *differ) refuseLossyDomain(index int, z Zone) {
	if slices.ContainsFunc(df.zones, func(have ObservedZone) bool { return have.Name == z.Name && have.Domain == canonicalName(z.Domain) }) {
		return
	}
	for i := range df.zones {
		if old := &df.zones[i]; old.Name == z.Name && !df.Adopts(old.ID) && len(old.extras()) > 0 {
			df.Refuse(check.Conflict(fmt.Sprintf("zones[%d].domain", index),
				"another domain needs a new zone, which would lack what %s has: %s; keep %s, or give the new zone a name of its own",
				old.ID, strings.Join(old.extras(), ", "), old.Domain))
		}
	}
}

// routing says what routes a record that is not a simple one, which the library never changes. It is empty for a simple one.
func (r ObservedRecord) routing() string {
	switch {
	case r.TrafficPolicyInstanceID != "":
		return "is kept by a traffic policy"
	case r.SetIdentifier != "":
		return "has a routing policy"
	}
	return ""
}

// extras names what a simple record has and a spec lacks.
func (r ObservedRecord) extras() (all []string) {
	if r.HealthCheckID != "" {
		all = append(all, "a health check")
	}
	if r.EvaluateTargetHealth {
		all = append(all, "the evaluation of its target's health")
	}
	return all
}

// inheriting returns a record with the extras of those that it replaces. A text that stays keeps its division into strings.
func (r ObservedRecord) inheriting(old []ObservedRecord) ObservedRecord {
	r.Values = slices.Clone(r.Values)
	for _, from := range old {
		r.HealthCheckID = cmp.Or(r.HealthCheckID, from.HealthCheckID)
		r.EvaluateTargetHealth = r.EvaluateTargetHealth || from.EvaluateTargetHealth
		for _, value := range from.Values {
			if i := slices.Index(r.Values, canonicalValue(typeTXT, value)); i >= 0 && r.Type == typeTXT && from.Type == typeTXT {
				r.Values[i] = value
			}
		}
	}
	return r
}

// cloudFrontZoneIDs are those of all distributions, in China and elsewhere.
var cloudFrontZoneIDs = []string{"Z2FDTNDATAQYW2", "Z3RFFRIM2A3IF5"}

// refuseUnfitChange refuses a record that cannot take the place of the old sets in one batch, with all that they have.
func (df *differ) refuseUnfitChange(index int, want ObservedRecord, old []ObservedRecord, notes int) {
	want = want.inheriting(old)
	field := fmt.Sprintf("records[%d]", index)
	marker := batchSize{markerValues + notes, markerCharacters + notes*noteCharacters}
	switch {
	case !sizeOf(old...).plus(sizeOf(want)).plus(marker).fits():
		df.Refuse(check.Conflict(field+".values",
			"the old and the new values do not fit one batch, which holds 1,000 values of 32,000 characters; prune the record, and then add it again"))
	case slices.ContainsFunc(old, func(r ObservedRecord) bool { return r.HealthCheckID != "" && r.HealthCheckID != want.HealthCheckID }):
		df.Refuse(check.Conflict(field+".type", "the records that it replaces have different health checks, and it can have only one; remove the others by hand"))
	case want.EvaluateTargetHealth && slices.Contains(cloudFrontZoneIDs, want.AliasZoneID):
		df.Refuse(check.Conflict(field+".alias", "the record evaluates its target's health, which CloudFront does not allow; turn that off by hand"))
	}
}
