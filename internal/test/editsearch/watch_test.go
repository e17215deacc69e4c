package editsearch

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/awsinfra/awsinfra/awstest"
	"github.com/awsinfra/awsinfra/cluster"
	"github.com/awsinfra/awsinfra/dns"
	"github.com/awsinfra/awsinfra/loadbalancer"
	"github.com/awsinfra/awsinfra/securitygroup"
)

// closingTime is how long a rule that the spec simply drops may stay. It allows for a fault and
// the lag after it, and is less than a new target needs to turn healthy.
const closingTime = 150 * time.Second

// duty is what must hold of a probe during an edit.
type duty struct {
	probe
	// least is the verdict that it must keep, or absent if it need not flow.
	least verdict
	// closedFrom is the time from which it must be denied, if it must.
	closedFrom time.Time
	// wasOpen reports that the edit closes it.
	wasOpen bool
	// reached is how many instances it reached before the edit. A fixed address may lead to one zone's alone.
	reached int
}

// watch judges an account's traffic during an edit.
type watch struct {
	*run
	census *census
	duties []duty
	// wanted is the spec of the edit.
	wanted cluster.Spec
	// capacity is how many instances must serve.
	capacity int
	// nodes is how many must be joined to the EKS cluster.
	nodes int
}

// newWatch derives the duties from the fresh builds of the specs that the account may be between.
func (r *run) newWatch(e *edit) *watch {
	w := &watch{run: r, census: takeCensus(r.cloud), wanted: e.spec, nodes: r.keptNodes(e)}
	for _, p := range r.probes {
		d, earlier := duty{probe: p, least: e.before.verdict(p), reached: len(e.before[p].instances())}, absent
		for _, b := range e.from {
			d.least, earlier = min(d.least, b.survey.verdict(p)), max(earlier, b.survey.verdict(p))
		}
		wanted := e.to.survey.verdict(p)
		isGivenUp := p.to.place == balancer && e.replacesBalancer() // The spec consents to losing this DNS name.
		if d.least = min(d.least, wanted); d.least < answered || r.excused[p] || isGivenUp {
			d.least = absent
		}
		switch {
		case wanted != denied || !e.speaksOf(p) || e.to.lacksServers(p) || e.from[0].survey.verdict(p) == denied && e.from[0].lacksServers(p):
		case earlier <= denied && !e.inherits(p) && (e.isFirst || e.before.verdict(p) <= denied):
			d.closedFrom = time.Now()
		case e.isFirst && e.simplyCloses(p):
			d.closedFrom, d.wasOpen = time.Now().Add(closingTime+r.delayOfRules), true
		}
		if d.least != absent || !d.closedFrom.IsZero() || p.isService() { // Those to the service show which instances serve.
			w.duties = append(w.duties, d)
		}
	}
	if r.twist == autoscaled {
		w.capacity = min(r.grownTo, e.to.capacity())
	}
	return w
}

// speaksOf reports whether the new spec has the record that a probe asks for. One that it drops lingers in caches,
// or awaits a prune, and leads to whatever the new spec allows there.
func (e *edit) speaksOf(p probe) bool {
	return p.to.place != record || slices.ContainsFunc(e.spec.DNS.Records, func(r dns.Record) bool {
		return r.Name == p.to.name && (r.Type == "AAAA") == p.ipv6
	})
}

// lacksServers reports a probe that passes every guard, and fails only as the spec has no instance for it.
func (b *build) lacksServers(p probe) bool {
	return every(b.survey[p].paths(), func(path awstest.Path) bool {
		return !path.Arrives() && strings.HasPrefix(path.Reason, "no target")
	})
}

// inherits reports whether new instances may be open to a probe, as they share a rule or a route with lingering ones.
func (e *edit) inherits(p probe) bool {
	isServer := func(x end) bool {
		return x.place == members || x.place == serving || x.place == machine && x != insider
	}
	alike := func(a, b end) bool { return a == b || isServer(a) && isServer(b) }
	for _, old := range e.from {
		if isServer(p.to) && old.namesMachine() && p.port.number == old.frontPort() {
			return true
		}
		for other := range old.survey {
			if alike(p.from, other.from) && alike(p.to, other.to) && p.port == other.port && p.ipv6 == other.ipv6 &&
				old.survey.verdict(p) == absent && old.survey.verdict(other) > denied {
				return true
			}
		}
	}
	return false
}

// simplyCloses reports whether a probe ends only because a rule is dropped that no hand-over needs.
func (e *edit) simplyCloses(p probe) bool {
	old := e.from[0]
	isRule := every(e.to.survey[p].paths(), func(path awstest.Path) bool { return path.Last().Kind == awstest.KindSecurityGroup })
	sameGroups := slices.EqualFunc(old.spec.SecurityGroups, e.spec.SecurityGroups, func(a, b securitygroup.Group) bool { return a.Name == b.Name })
	listens := func(spec cluster.Spec) bool {
		return slices.ContainsFunc(spec.LoadBalancers, func(lb loadbalancer.LoadBalancer) bool {
			return lb.Name == p.to.name && slices.ContainsFunc(lb.Listeners, func(l loadbalancer.Listener) bool { return l.Port == p.port.number })
		})
	}
	isEgress := p.to.place == outside && p.from.place != serving
	isNarrowed := p.to.place == balancer && p.from.place == outside && listens(old.spec) && listens(e.spec)
	return isRule && sameGroups && (p.port.number == sshPort || isEgress || isNarrowed)
}

// afterWrite also checks the records, which only a write can leave dangling.
func (w *watch) afterWrite() {
	w.census.countFronts()
	w.sample()
	w.checkRecords(w.wanted)
}

func (w *watch) sample() {
	w.census.countInstances()
	w.checkNodes()
	for _, d := range w.duties {
		got := w.census.try(d.probe)
		isMoot := d.from.place == serving && len(got) == 0 // The probes to the service judge whether anything serves.
		if got.verdict(d.probe) < d.least && !isMoot {
			w.failOutage(d, got)
		}
		if !d.closedFrom.IsZero() && !time.Now().Before(d.closedFrom) {
			w.checkClosed(d, got)
		}
		if least := min(w.capacity, d.reached); d.isService() && d.least == delivered && len(got.instances()) < least {
			w.fail(checkCapacity, "serving", "%s reaches %d instances, and must reach %d", d.probe, len(got.instances()), least)
		}
	}
	if w.capacity > 0 {
		w.checkMembers()
	}
}

func (w *watch) checkMembers() {
	running := 0
	for e, ids := range w.census.instances {
		running += when(e.place == members && e.name != "jobs", len(ids), 0)
	}
	if running < w.capacity {
		w.fail(checkCapacity, "running", "%d members run, and %d must", running, w.capacity)
	}
}

var particulars = regexp.MustCompile(`\b\S*\d\S*`)

// stopOf says in general words where the first path stops that does.
func stopOf(got attempts) string {
	for _, path := range got.paths() {
		if !path.Arrives() {
			return string(path.Last().Kind) + ": " + particulars.ReplaceAllString(when(path.Reason == "", "it answers with an error", path.Reason), "_")
		}
	}
	return when(len(got) == 0, "an end is gone", "the load balancer answers")
}

func (w *watch) failOutage(d duty, got attempts) {
	if !w.hasFailed(checkFlows) {
		subject := when(d.to.place == outside, "egress", "to "+string(d.to.place)) + ", " + stopOf(got)
		w.fail(checkFlows, subject, "%s is %s before and after, but now:\n%s", d.probe, d.least, got)
	}
}

func (w *watch) checkClosed(d duty, got attempts) {
	for _, a := range got {
		if a.Denied() || w.isRetiring(d.from, a.from) || w.isRetiring(d.to, a.to) {
			continue
		}
		subject := when(d.to.place == outside, "egress", "to "+string(d.to.place))
		if open := (attempts{{Trace: awstest.Trace{Paths: keep(a.Paths, awstest.Path.Arrives)}}}); d.wasOpen {
			w.fail(checkCloses, subject, "%s is open %v after the spec dropped its rule:\n%s", d.probe, closingTime, open)
		} else {
			w.fail(checkDenied, subject, "%s is denied before and after, but now:\n%s", d.probe, open)
		}
	}
}

// isRetiring reports whether an instance has a machine's name but an earlier uid. The new spec says nothing of it.
func (w *watch) isRetiring(e end, id string) bool {
	return e.place == machine && !slices.ContainsFunc(w.wanted.Machines, func(m cluster.Machine) bool {
		return m.Name == e.name && m.UID == w.census.byID[id].Tags[uidTag]
	})
}

// checkRecords fails if Route 53 answers with an address, a load balancer or an endpoint that the account has lost.
func (r *run) checkRecords(wanted cluster.Spec) {
	var values []string
	for _, zone := range r.cloud.Resources(awstest.KindHostedZone) {
		for key, value := range zone.Config {
			if strings.HasPrefix(key, "record ") && (strings.HasSuffix(key, " A") || strings.HasPrefix(value, "alias ")) {
				values = append(values, strings.TrimSuffix(strings.TrimPrefix(strings.Fields(value)[1], "dualstack."), "."))
			}
		}
	}
	if len(values) == 0 {
		return
	}
	held := map[string]bool{}
	for _, m := range wanted.Machines {
		held[m.PrivateIP] = true // It passes from one machine to the next, and nobody else can have it.
	}
	for _, lb := range wanted.LoadBalancers {
		held[strings.ToLower(lb.ReplaceDNSName)] = true // The spec gives it up, and AWS never gives it to anyone else.
	}
	for _, holder := range r.cloud.Resources(awstest.KindInstance, awstest.KindAddress, awstest.KindLoadBalancer, awstest.KindClassicLoadBalancer) {
		for _, value := range holder.Generated {
			held[strings.ToLower(value)] = held[strings.ToLower(value)] || holder.State != "shutting-down"
		}
	}
	for _, e := range r.cloud.Resources(awstest.KindEndpoint) {
		for _, value := range values {
			held[value] = held[value] || strings.HasPrefix(value, e.ID+".") && e.State == "available"
		}
	}
	for _, value := range values {
		if !held[strings.ToLower(value)] && !strings.HasSuffix(value, cdnDomain) {
			lost := when(strings.Contains(value, "amazonaws"), "load balancer", when(strings.HasPrefix(value, "10."), "private address", "public address"))
			r.fail(checkRecords, lost+when(r.watch == nil, ", in the delete", ""), "a record leads to %s, which the account has lost", value)
		}
	}
}
