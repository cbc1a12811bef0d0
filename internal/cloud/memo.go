package cloud

import "sync"

// Memo is what an adapter remembers by id, to spare a request. It is safe for
// concurrent use, and its zero value is empty.
type Memo[T any] struct{ values sync.Map }

// Store remembers the value for an id.
func (m *Memo[T]) Store(id string, value T) { m.values.Store(id, value) }

// Load returns what was last stored for an id.
func (m *Memo[T]) Load(id string) (value T, known bool) {
	stored, _ := m.values.Load(id)
	value, known = stored.(T)
	return value, known
}
