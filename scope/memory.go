package scope

import (
	"context"
	"sync"
)

// Memory is a [Scope] whose status lasts as long as the value does. It is safe
// for concurrent use.
type Memory struct {
	owner Owner

	mu     sync.Mutex
	status Status
}

// NewMemory returns a scope for owner with an empty status.
func NewMemory(owner Owner) *Memory { return &Memory{owner: owner} }

// Owner returns the owner given to [NewMemory].
func (m *Memory) Owner() Owner { return m.owner }

// Load returns a copy of the status. It never fails.
func (m *Memory) Load(context.Context) (Status, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return *m.status.DeepCopy(), nil
}

// Save keeps a copy of the status. It never fails.
func (m *Memory) Save(_ context.Context, status Status) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	status.DeepCopyInto(&m.status)
	return nil
}
