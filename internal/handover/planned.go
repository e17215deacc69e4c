package handover

// ExpectsTargets reports whether a pool has targets that stay, or is to get some.
func (m *Map) ExpectsTargets(p *Pool) bool {
	m.sortTargets()
	planned, _ := m.planned(p)
	return planned > 0
}
