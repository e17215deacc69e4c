package network

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// AWS writes one entry at a time, and the lowest number that matches decides. So the order of an
// edit's writes matters. After each, the list must still decide as the old and the new one do, wherever
// those agree. Some edits have no such order, and go by way of spare numbers:
//
//	Old         Park the new entries      Delete the old  Write the new, and delete the parked
//	100 tcp 80  100 tcp 80, 32765 tcp 22  32765 tcp 22    100 tcp 22
//	200 tcp 22  200 tcp 22, 32766 tcp 80  32766 tcp 80    200 tcp 80
//
// A pass that takes over halfway finds a list that is as good a start as the old one.

// packet stands for all the traffic that the same entries match. For ICMP, port is the type.
type packet struct {
	peer       netip.Addr
	protocol   int
	port, code int32
}

// matcher is an entry, parsed.
type matcher struct {
	ACLEntry
	peers            netip.Prefix
	protocol         int
	from, to         int32
	hasPorts, isICMP bool
}

func matchersOf(entries []ACLEntry) (list []matcher) {
	for _, e := range byNumber(entries) {
		m := matcher{ACLEntry: e, peers: prefixOf(e.CIDR), hasPorts: e.hasPorts(), isICMP: e.isICMP()}
		m.protocol, _ = e.protocol()
		m.from, m.to = e.ports()
		list = append(list, m)
	}
	return list
}

func (m *matcher) matches(p packet) bool {
	switch {
	case m.protocol != -1 && m.protocol != p.protocol, !m.peers.Contains(p.peer):
		return false
	case m.hasPorts:
		return m.from <= p.port && p.port <= m.to
	case m.isICMP:
		return (m.from == -1 || m.from == p.port) && (m.to == -1 || m.to == p.code)
	}
	return true
}

// samplesOf returns a packet for each set of the entries that some traffic matches.
func samplesOf(entries []ACLEntry) []packet {
	const unnamedProtocol, unnamedICMP = 256, 256
	list := matchersOf(entries)
	peers, kinds := map[netip.Addr]bool{}, map[packet]bool{{protocol: unnamedProtocol}: true}
	for i := range list {
		m := &list[i]
		peers[m.peers.Addr()], peers[addressAfter(m.peers)] = true, true
		if m.isICMP {
			for _, code := range []int32{m.to, unnamedICMP} {
				kinds[packet{protocol: m.protocol, port: m.from, code: code}] = true
			}
			continue
		}
		kinds[packet{protocol: m.protocol, port: m.from}], kinds[packet{protocol: m.protocol, port: m.to + 1}] = true, true
	}
	samples, matched := map[string]packet{}, make([]byte, len(list))
	for peer := range peers {
		for p := range kinds {
			p.peer = peer
			for i := range list {
				if matched[i] = 0; list[i].matches(p) {
					matched[i] = 1
				}
			}
			samples[string(matched)] = p
		}
	}
	return slices.Collect(maps.Values(samples))
}

// addressAfter returns the first address beyond a range. It is invalid if there is none.
func addressAfter(prefix netip.Prefix) netip.Addr {
	last := prefix.Addr().AsSlice()
	for bit := max(prefix.Bits(), 0); bit < 8*len(last); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	addr, _ := netip.AddrFromSlice(last)
	return addr.Next()
}

// verdicts says, for each of some samples, whether a list of entries allows it.
type verdicts []bool

func verdictsOf(entries []ACLEntry, samples []packet) verdicts {
	list, all := matchersOf(entries), make(verdicts, len(samples))
	for i, p := range samples {
		for j := range list {
			if list[j].matches(p) {
				all[i] = !list[j].Deny
				break
			}
		}
	}
	return all
}

// exceeds reports whether v allows something that other denies.
func (v verdicts) exceeds(other verdicts) bool {
	for i := range v {
		if v[i] && !other[i] {
			return true
		}
	}
	return false
}

// allowsMore reports whether one list of entries allows something that another denies.
func allowsMore(entries, than []ACLEntry) bool {
	samples := samplesOf(slices.Concat(entries, than))
	return verdictsOf(entries, samples).exceeds(verdictsOf(than, samples))
}

// allowsMoreOf is allowsMore for the traffic that one entry matches.
func allowsMoreOf(traffic ACLEntry, entries, than []ACLEntry) bool {
	only := matchersOf([]ACLEntry{traffic})[0]
	samples := slices.DeleteFunc(samplesOf(slices.Concat(entries, than, []ACLEntry{traffic})), func(p packet) bool { return !only.matches(p) })
	return verdictsOf(entries, samples).exceeds(verdictsOf(than, samples))
}

// entryWrite takes one number from old to want, either of which may be nil.
type entryWrite struct {
	old, want *ACLEntry
	// opens and closes say whether it changes what the list allows.
	opens, closes bool
}

func (w entryWrite) appliedTo(entries []ACLEntry) []ACLEntry {
	number := cmp.Or(w.want, w.old).Number
	entries = slices.DeleteFunc(slices.Clone(entries), func(e ACLEntry) bool { return e.Number == number })
	if w.want != nil {
		entries = append(entries, *w.want)
	}
	return byNumber(entries)
}

// writesBetween lists the creates and replacements from the first number, and then the deletes from the last.
func writesBetween(have, want []ACLEntry) (writes []entryWrite) {
	for _, e := range byNumber(want) {
		if old := numbered(have, e.Number); old == nil || old.text() != e.text() {
			writes = append(writes, entryWrite{old: old, want: &e})
		}
	}
	for _, old := range slices.Backward(byNumber(have)) {
		if numbered(want, old.Number) == nil {
			writes = append(writes, entryWrite{old: &old})
		}
	}
	return writes
}

// entryEdit is the edit of one direction of an ACL that is in use.
type entryEdit struct {
	have, want    []ACLEntry
	samples       []packet
	before, after verdicts
	// room is how many entries of one address family are known to fit.
	room int
}

// orderWrites returns the writes that take have to want, in turn. If there is no room for
// a seamless order, they deny some traffic meanwhile. They never allow what both lists deny.
func orderWrites(have, want []ACLEntry) (writes []entryWrite, seamless bool) {
	if len(writesBetween(have, want)) == 0 {
		return nil, true
	}
	e := entryEdit{have: have, want: byNumber(want), samples: samplesOf(slices.Concat(have, want))}
	e.before, e.after = verdictsOf(have, e.samples), verdictsOf(want, e.samples)
	e.room = max(usualEntryQuota, largestFamily(have), largestFamily(want))

	isContested := func(entry ACLEntry) bool {
		old := numbered(have, entry.Number)
		return old != nil && old.text() != entry.text()
	}
	for _, halfway := range [][]ACLEntry{have, e.parked(isContested), e.parked(func(ACLEntry) bool { return true })} {
		there, gotThere := e.walk(have, halfway)
		if onward, arrived := e.walk(halfway, want); gotThere && arrived {
			return append(there, onward...), true
		}
	}
	return e.rewrite(), false
}

// parked returns the wanted entries, with some of them under the highest numbers that are spare.
func (e entryEdit) parked(parks func(ACLEntry) bool) []ACLEntry {
	entries, spare := slices.Clone(e.want), int32(maxEntryNumber)
	for i, entry := range slices.Backward(entries) {
		for numbered(e.want, spare) != nil {
			spare--
		}
		if parks(entry) {
			entries[i].Number = spare
			spare--
		}
	}
	return byNumber(entries)
}

// walk makes one seamless write after another, for as long as there is one. Those that open nothing come first.
func (e entryEdit) walk(from, to []ACLEntry) (writes []entryWrite, arrived bool) {
	for {
		left := writesBetween(from, to)
		if len(left) == 0 {
			return writes, true
		}
		var seamless []entryWrite
		for _, w := range left {
			if next := w.appliedTo(from); largestFamily(next) <= e.room && e.agreesWith(next) {
				seamless = append(seamless, e.judged(w, from))
			}
		}
		if len(seamless) == 0 {
			return nil, false
		}
		w := seamless[max(0, slices.IndexFunc(seamless, func(w entryWrite) bool { return !w.opens }))]
		writes, from = append(writes, w), w.appliedTo(from)
	}
}

// agreesWith reports whether a list decides as the old and the new one do, wherever those agree.
func (e entryEdit) agreesWith(entries []ACLEntry) bool {
	for i, allowed := range verdictsOf(entries, e.samples) {
		if allowed != e.before[i] && allowed != e.after[i] {
			return false
		}
	}
	return true
}

// judged says what a write to some entries does to traffic.
func (e entryEdit) judged(w entryWrite, entries []ACLEntry) entryWrite {
	before, after := verdictsOf(entries, e.samples), verdictsOf(w.appliedTo(entries), e.samples)
	w.opens, w.closes = after.exceeds(before), before.exceeds(after)
	return w
}

// rewrite deletes from the last entry back to the first that differs, and then writes the new ones in order.
// At each point the list is the beginning of the old or of the new one, and denies all else.
func (e entryEdit) rewrite() (writes []entryWrite) {
	entries, same := byNumber(e.have), 0
	for same < min(len(entries), len(e.want)) && len(writesBetween(entries[same:same+1], e.want[same:same+1])) == 0 {
		same++
	}
	for _, w := range slices.Concat(writesBetween(entries[same:], nil), writesBetween(nil, e.want[same:])) {
		writes, entries = append(writes, e.judged(w, entries)), w.appliedTo(entries)
	}
	return writes
}
