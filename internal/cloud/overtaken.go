package cloud

import "example.com/poolctl/internal/pool"

// Overtaken holds a write against the last read before it is sent. It returns
// a Busy error, so that the runner looks again, if someone has grown the pool
// and the cloud would now end a machine of its own choice. machines is counted
// as for Status.Existing, and may be unknown.
func Overtaken(w pool.Write, size pool.Size, machines *int) error {
	from, to, resizes := w.Counts(pool.PathDesired)
	if now := pool.Or(size.Desired, from); resizes && now != from && now > to {
		return Errorf(Busy, "the size has just moved to %d, so a size of %d would end machines that the plan did not show", now, to)
	}
	room := pool.MaxSize
	switch {
	case w.Verb == pool.Delete:
		room = 0
	case resizes:
		room = to
	case w.Touches(pool.PathMax, pool.PathAutoscale):
		room = pool.Or(pool.Spec{Size: size}.With(w.Changes...).Size.Max, room)
	}
	if machines != nil && w.Existing != nil && *machines > max(room, *w.Existing) {
		return Errorf(Busy, "the pool has just grown to %s, so this would end some that the plan did not show", pool.Count(*machines, "machine"))
	}
	return nil
}
