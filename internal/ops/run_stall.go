package ops

import (
	"cmp"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// stall is a spell in which the cloud seems to have stopped following the pool.
type stall struct {
	since time.Time
	// hopeless is set once the cloud has refused to be woken.
	hopeless bool
}

// mindStall takes each look's word on a stall. One that outlasts the time that
// a write takes to show is real, and an update of nothing wakes the cloud.
func (r *run) mindStall(stalled bool) {
	switch {
	case !stalled:
		r.stall = stall{}
	case r.stall.since.IsZero():
		r.stall.since = time.Now()
	case !r.stall.hopeless && time.Since(r.stall.since) > r.settle(r.op.Plan):
		const found = "the cloud has stopped following the pool"
		receipt, err := r.wake()
		r.stall = stall{since: time.Now(), hopeless: err != nil && !cloud.KindOf(err).Transient()}
		if err != nil {
			r.notef("%s, and could not be woken: %v", found, err)
		} else {
			r.notef("%s; an update of nothing, to wake it, was %s", found, accepted(receipt))
		}
	}
}

func (r *run) wake() (cloud.Receipt, error) {
	adapter, err := r.fleet.Cloud(r.op.Plan.Ref.Account)
	if err != nil {
		return cloud.Receipt{}, err
	}
	ref := r.op.Plan.Ref
	ref.ID = cmp.Or(ref.ID, r.op.current().receipt.PoolID, ref.Name)
	return adapter.Send(r.life, ref, pool.Write{Verb: pool.Update})
}
