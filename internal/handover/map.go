package handover

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awsinfra/awsinfra/internal/engine"
	"github.com/awsinfra/awsinfra/internal/kind"
	"github.com/awsinfra/awsinfra/internal/sorted"
	"github.com/awsinfra/awsinfra/plan"
)

// Patience is how long a machine or a load balancer may take to come up. After that, a wait for it is an error.
const Patience = 15 * time.Minute

// MaxDrain outlasts the longest lifecycle hook after the longest drain of a target.
const MaxDrain = 4 * time.Hour

// Map has the facts about one pass's traffic. It knows a resource by its AWS ID,
// and a DNS name or an address as a resource that sends traffic to its holder.
type Map struct {
	d *engine.Draft

	// links lead from a resource to those that it sends traffic to now.
	links              map[string][]string
	addresses, givenUp []string
	// leaving has the resources from which traffic is being taken, with all that is behind them.
	leaving map[string]bool
	exits   []exit
	// closings are judged last, once it is known what they wait for.
	closings []engine.Step
	// fronts are the load balancers, and names the records that lead to the pass's resources.
	fronts       []Front
	names        []Name
	missedFronts []missedFront

	pools   []*Pool
	servers []*Server
	// serverOf is by the IDs of instances.
	serverOf map[string]*Server
	reliefs  map[*Server]Relief
	// sortedFor is how many pools and servers there were when their targets were sorted.
	sortedFor [2]int

	occupants        []Occupant
	rules            []Rule
	wantedRules      []Rule
	lacksRules       bool
	flows            []neededFlow
	redirections     []redirection
	droppedEndpoints []plan.Key
	droppedWaysOut   []neededFlow
	keptWaysOut      []plan.Key
	// rulesOf and wantedRulesOf have the same rules by their groups. usedGroups are those that some occupant has or wants.
	rulesOf, wantedRulesOf map[string][]Rule
	usedGroups             map[string]bool
	// letsAllOut has the groups whose rules the spec decides, and whether each keeps the rule which lets all traffic out.
	letsAllOut map[string]bool
	// occupantAt has the index of each.
	occupantAt map[identity]int
	// changingOccupants is the answer of changing, for the first changingFor occupants.
	changingOccupants []Occupant
	changingFor       int
}

// exit is a change or a hold, after which traffic no longer goes one way to some resources.
type exit struct {
	key plan.Key
	old []string
}

// Of returns the draft's map.
func Of(d *engine.Draft) *Map {
	return engine.Attached(d, func() *Map {
		m := &Map{
			d: d, links: map[string][]string{}, serverOf: map[string]*Server{}, reliefs: map[*Server]Relief{},
			rulesOf: map[string][]Rule{}, wantedRulesOf: map[string][]Rule{}, usedGroups: map[string]bool{},
			letsAllOut: map[string]bool{}, occupantAt: map[identity]int{},
		}
		d.Last(m.finish)
		return m
	})
}

// Idle says that the traffic which the spec takes from the resource with this ID has left it.
// Whatever makes a resource serve less awaits that. A step that destroys it need not say so.
type Idle string

// Subject returns the ID.
func (c Idle) Subject() string { return string(c) }

// Authorized says that the security groups have the rules that the spec adds.
type Authorized struct{}

// Subject returns the same for every pass.
func (Authorized) Subject() string { return "all" }

// Opened says that the ways which the spec opens are open: the new rules are authorized,
// and what is to join a security group or a zone in place has joined it. Traffic moves only then.
type Opened struct{}

// Subject returns the same for every pass.
func (Opened) Subject() string { return "all" }

// Sends states that a resource sends traffic to others now.
func (m *Map) Sends(from string, to ...string) {
	if from != "" {
		m.links[from] = append(m.links[from], to...)
		m.leaving = nil
	}
}

// Answers states the DNS names and addresses at which a resource gets traffic.
func (m *Map) Answers(id string, addresses ...string) {
	for _, address := range addresses {
		if address != "" && id != "" {
			m.addresses = append(m.addresses, address)
			m.Sends(address, id)
		}
	}
}

// Addresses returns all that [Map.Answers] has stated.
func (m *Map) Addresses() []string { return m.addresses }

// Knows reports whether a DNS name or an address is that of one of the pass's resources.
func (m *Map) Knows(address string) bool { return len(m.links[address]) > 0 }

// GivesUp states an automatic public address that a machine is to lose.
func (m *Map) GivesUp(address string) { m.givenUp = append(m.givenUp, address) }

// Releases reports whether the pass gives up an address or deletes all that has it, so that it is then nobody's.
func (m *Map) Releases(address string) bool {
	stays := func(id string) bool { return !m.d.Destroys(id) }
	return m.Knows(address) && (slices.Contains(m.givenUp, address) || !slices.ContainsFunc(m.links[address], stays))
}

// Move is a change that takes traffic from some resources.
type Move struct {
	// Change is the key of the step, or of the hold that stands for it.
	Change plan.Key
	// Old are the IDs or the addresses that lose the traffic.
	Old []string
	// AcrossPasses keeps them until a later pass has seen the change. It is for a change that they outlast,
	// and for one whose successor may not be able to exist beside them, as with a fixed private IP.
	// In that case they go first, and the plan marks it.
	AcrossPasses bool
}

// Moves states a move. The old resources, and all that is behind them, are not [Idle] before it.
func (m *Map) Moves(move Move) {
	old := slices.DeleteFunc(slices.Clone(move.Old), func(id string) bool { return id == "" })
	if len(old) == 0 {
		return
	}
	key := move.Change
	if move.AcrossPasses {
		key = m.holdBehind(move.Change, old)
	}
	m.exit(key, old)
}

// holdBehind keeps some resources until a later pass has seen a change, unless that change needs them to go first.
func (m *Map) holdBehind(change plan.Key, old []string) plan.Key {
	key := engine.Creating(kind.Successor, "behind "+change.Kind+" "+change.Name)
	m.d.Hold(engine.Hold{
		Key: key, Message: summary(old) + " stays until its successor has taken over",
		After: []plan.Key{change}, ForSuccessor: true, Passive: true,
	})
	return key
}

// keepUntil makes all that is behind an exit wait for it. If a machine there may have to go first, the wait can be given up.
func (m *Map) keepUntil(e exit) {
	key, ids := e.key, m.behind(e.old...)
	goesFirst := func(id string) bool { return m.serverOf[id] != nil && m.serverOf[id].GoesFirst }
	if m.d.Plans(key) && slices.ContainsFunc(ids, goesFirst) {
		key = m.holdBehind(key, e.old)
	}
	for _, id := range ids {
		m.d.Enable(key, Idle(id), engine.Unused(id))
	}
}

// Lingers states that clients may go on using an address until some time, though the record that named it has
// changed. It returns the condition that the time has come.
func (m *Map) Lingers(record plan.Reference, address string, until time.Time) engine.Condition {
	key := engine.Updating(record.Kind, record.Name+" (cached)")
	if m.d.Now.Before(until) {
		m.d.Hold(engine.Hold{
			Key: key, ID: record.ID, Message: "clients may still use " + address + " until " + engine.TimeOfDay(until),
			Until: until,
		})
		m.exit(key, []string{address})
	}
	return engine.Done(key)
}

func (m *Map) exit(key plan.Key, old []string) {
	m.exits, m.leaving = append(m.exits, exit{key, old}), nil
}

// behind returns some resources, and all that they send traffic to by any number of links.
func (m *Map) behind(ids ...string) []string {
	seen := map[string]bool{}
	var all []string
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !seen[id] {
			seen[id] = true
			all, queue = append(all, id), append(queue, m.links[id]...)
		}
	}
	return all
}

// IsLeaving reports whether a resource is not [Idle] yet.
func (m *Map) IsLeaving(id string) bool {
	if m.leaving == nil {
		m.leaving = map[string]bool{}
		for _, e := range m.exits {
			for _, id := range m.behind(e.old...) {
				m.leaving[id] = true
			}
		}
	}
	return m.leaving[id]
}

// Settled returns the conditions that the pools and servers behind a load balancer have given up the traffic that they are to lose.
func (m *Map) Settled(balancerID string) (conditions []engine.Condition) {
	for _, id := range m.behind(m.links[balancerID]...) {
		conditions = append(conditions, Idle(id), engine.Unused(id))
	}
	return conditions
}

// losesAName reports whether clients may still use an address of a resource that a record leaves.
func (m *Map) losesAName(id string) bool { return len(m.leftAddresses(id)) > 0 }

// leftAddresses returns those addresses.
func (m *Map) leftAddresses(id string) (left []string) {
	for _, e := range m.exits {
		for _, old := range e.old {
			if slices.Contains(m.addresses, old) && slices.Contains(m.links[old], id) {
				left = append(left, old)
			}
		}
	}
	return left
}

// finish turns the facts into conditions, once all are stated.
func (m *Map) finish() {
	for _, e := range m.exits {
		m.keepUntil(e)
	}
	for _, s := range m.servers {
		if s.Fate == Retired {
			m.Relieve(s)
		}
	}
	for _, front := range m.fronts {
		if front.Deletion != (plan.Key{}) {
			for _, id := range m.behind(front.ID) {
				m.d.Enable(front.Deletion, Unreachable(id))
			}
		}
	}
	m.orderRedirections()
	m.orderSources()
	m.judgeClosings()
	m.showHealth()
}

// summary lists a few names, for a message.
func summary(names []string) string {
	const most = 3
	if names = sorted.Set(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
