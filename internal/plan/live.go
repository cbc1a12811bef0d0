package plan

import (
	"cmp"
	"slices"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// Live is the fresh read that a plan is made from; Wants says how much of it.
type Live struct {
	Pool pool.Pool
	// Members are the pool's. A Glance gives only their nodes, picked by hint.
	Members []pool.Member
	// Pools stands in for both when the plan covers a whole cluster.
	Pools []PoolMembers
	// KubeErr says why nothing is known of nodes and pods.
	KubeErr error
	// Pending pods come with a Glance, and the Snapshot with a Survey.
	Pending  []workload.Pod
	Snapshot workload.Snapshot
	// Resume is set when the plan takes up an unfinished operation.
	Resume *Resume
}

// PoolMembers is one pool of a cluster-wide plan.
type PoolMembers struct {
	Pool    pool.Pool
	Members []pool.Member
}

// Resume is where an earlier operation stopped.
type Resume struct {
	Left Leftovers
	// Earlier is its plan.
	Earlier Plan
	// InFlight is its last write, if the cloud has it; the new plan only follows it.
	InFlight *Step
	// Completed is set when that write, or an earlier one, was the operation's whole point.
	Completed bool
}

// Depth is how much must be read to plan something.
type Depth int

// The depths.
const (
	// PoolOnly needs nothing but the pool.
	PoolOnly Depth = iota
	// Glance would like nodes and pending pods, and does without if they are slow.
	Glance
	// RollCall needs the pool's machines joined to their nodes.
	RollCall
	// Survey needs the whole cluster's pods and budgets too.
	Survey
)

// Wants says how much must be read, beside the pool, to plan the intent.
func Wants(in Intent, p pool.Pool) Depth {
	switch in.Action {
	case Create:
		return Glance
	case Cordon, Uncordon, Attach, PutBack:
		return RollCall
	case Scale, Update, Undo:
		target, err := sizeRequestOf(in).resolve(p)
		size, _ := p.Size()
		coming := p.Spec.With(in.Changes...).Size
		capped := pool.Or(coming.Autoscale, false) && pool.Or(coming.Max, size) < size
		switch {
		case err == nil && target.size < size, capped && len(in.Changes) > 0, len(newEvictingTaints(in.Changes)) > 0:
			return Survey
		case in.Action == Undo && len(in.Release.Cordoned)+len(in.Release.Held)+len(in.Recordon) > 0:
			return RollCall
		case in.Action == Scale || target.size > size:
			return Glance
		}
		return PoolOnly
	default:
		return Survey
	}
}

// Possible says why an action is unavailable on a pool, whatever its arguments.
func Possible(p pool.Pool, action Action) error {
	grow := pool.Resize
	if p.Caps.SizeBy == pool.ByBounds {
		grow = pool.Update
	}
	var why string
	switch refuse := p.Caps.Refuse; action {
	case Scale:
		why = refuse[grow]
	case Roll:
		why = cmp.Or(refuse[pool.Remove], refuse[grow])
	case Cordon, Uncordon, Drain:
		if p.Caps.NoKubernetes {
			why = "its machines are in no Kubernetes cluster"
		}
	case Update:
		if !slices.ContainsFunc(p.Fields(), pool.Field.Changeable) {
			why = cmp.Or(refuse[pool.Update], "it has no field that can change")
		}
	case Remove, Upgrade, Create, Attach, Delete:
		why = refuse[pool.Verb(action)]
	case Undo, PutBack:
	}
	if why == "" {
		return nil
	}
	return Refusef("cannot %s %s: %s", action, p.Ref, pool.Clean(why))
}

// Propose returns what the scale dialog opens with. An autoscaler at its
// ceiling needs only room, so the proposal there is half as much again.
func Propose(p pool.Pool) Intent {
	in := Intent{Action: Scale}
	if p.AtCeiling() {
		ceiling := *p.Spec.Size.Max
		in.Max = new(min(ceiling+max(ceiling/2, 1), pool.MaxSize))
	}
	return in
}
