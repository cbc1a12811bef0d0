package sim

import (
	"slices"
	"time"
)

// clock holds what is yet to happen. Whoever locks the world first runs what
// is due, so a starved timer never makes a cloud look slower than its Timing.
type clock struct {
	pending []event   // in order of time
	now     time.Time // the time of the event that is running, if one is
	stopped bool
}

type event struct {
	due time.Time
	run func()
}

// After runs fn later, with the world locked.
func (w *World) After(delay time.Duration, fn func()) {
	start := w.clock.now
	if start.IsZero() {
		start = time.Now()
	}
	// Time must move on, or a task that polls with no lag would hold the lock for ever.
	e := event{start.Add(max(delay, time.Millisecond)), fn}
	i, _ := slices.BinarySearchFunc(w.clock.pending, e, func(queued, e event) int {
		if queued.due.After(e.due) {
			return 1
		}
		return -1
	})
	w.clock.pending = slices.Insert(w.clock.pending, i, e)
	time.AfterFunc(time.Until(e.due), func() { w.locked(func() {}) })
}

// locked runs fn with the world locked and up to date.
func (w *World) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := &w.clock
	for now := time.Now(); !c.stopped && len(c.pending) > 0 && !c.pending[0].due.After(now); {
		e := c.pending[0]
		c.pending, c.now = c.pending[1:], e.due
		e.run()
	}
	c.now = time.Time{}
	fn()
}
