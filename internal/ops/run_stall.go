package ops

import (
	"cmp"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// stall is what one wait knows of a cloud that may have stopped following the pool.
type stall struct {
	since time.Time // zero while it seems to follow
	// tried is set once the cloud has answered a wake-up, since a second would do no more.
	tried bool
}

// mindStall wakes the cloud once a stall has outlasted the time that a write takes to show.
func (r *run) mindStall(stalled bool) {
	switch {
	case !stalled:
		r.stall.since = time.Time{}
	case r.stall.since.IsZero():
		r.stall.since = time.Now()
	case time.Since(r.stall.since) > r.settle(r.op.Plan):
		r.stall.since = time.Time{}
		r.wake()
	}
}

// wake sends an update of nothing, and reports whether there is now reason to wait on.
func (r *run) wake() bool {
	adapter, err := r.fleet.Cloud(r.op.Plan.Ref.Account)
	if err != nil || r.stall.tried || r.broken != nil {
		return false
	}
	ref := r.op.Plan.Ref
	ref.ID = cmp.Or(ref.ID, r.op.current().receipt.PoolID, ref.Name)
	receipt, err := adapter.Send(r.life, ref, pool.Write{Verb: pool.Update})

	const found = "the cloud may have stopped following the pool"
	switch kind := cloud.KindOf(err); {
	case err == nil:
		r.stall.tried = true
		r.notef("%s; an update of nothing, to wake it, was %s", found, accepted(receipt))
	case kind != cloud.Busy: // a busy one is awake
		r.stall.tried = !kind.Transient()
		r.notef("%s, and could not be woken: %v", found, err)
		return kind.Transient()
	}
	return true
}
