package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

func (b *builder) update() { b.change(b.in.Changes) }

// change writes the fields first and the size after, so that new machines get
// the new settings. Sizes and bounds go the way of any scale, drain and all.
func (b *builder) change(wanted []pool.Change) {
	changes := b.rebase(wanted)
	if problems := pool.Validate(b.pool, changes); problems != nil {
		b.fail(problems)
	}
	if c, ok := pool.Find(changes, pool.PathDesired); ok && c.To == pool.Unset {
		b.fail(pool.Problems{{Path: c.Path, Message: "cannot be unset"}})
	}
	if b.err != nil {
		return
	}
	request := sizeRequestOf(Intent{Changes: changes})
	if b.in.Action != Update && !request.min.named && b.pool.Caps.SizeBy == pool.ByDesired && request.size != nil {
		request.min = bound{request.size.N >= pool.Or(b.pool.Spec.Size.Min, 0), b.pool.Spec.Size.Min} // an undo moves no bound of its own accord
	}
	switched, switches := pool.Find(changes, pool.PathAutoscale)
	fields := slices.DeleteFunc(slices.Clone(changes), func(c pool.Change) bool {
		// An autoscaler must get its bounds in the request that turns it on.
		return c.Path == pool.PathDesired || !switches && (c.Path == pool.PathMin || c.Path == pool.PathMax)
	})
	if switches {
		request.min, request.max = bound{}, bound{}
		if switched.To == pool.ValueOf(true) {
			b.readyForAutoscaler(request, b.pool.Spec.With(changes...).Size)
			request.size = nil
		}
	}
	if len(fields) > 0 {
		b.write(pool.Write{Verb: pool.Update, Changes: fields}, Step{})
		b.noteEffects(fields)
	}
	if switches && switched.To != pool.ValueOf(true) {
		b.pool.Caps.SizeBy = pool.ByDesired
		b.pool.Caps.Refuse = maps.Clone(b.pool.Caps.Refuse)
		delete(b.pool.Caps.Refuse, pool.Resize)
	}
	if request.size != nil || request.min.named || request.max.named {
		b.resize(request)
	}
}

// readyForAutoscaler brings the size under the coming maximum, with a drain,
// before the cloud would do it without one.
func (b *builder) readyForAutoscaler(request sizeRequest, coming pool.Size) {
	if size, _ := b.pool.Size(); request.size == nil && size > pool.Or(coming.Max, pool.MaxSize) {
		request.size = Exactly(*coming.Max)
	}
	if request.size != nil {
		b.resize(request)
	}
}

// rebase drops what is already so, and refuses a field that someone else has changed.
func (b *builder) rebase(changes []pool.Change) []pool.Change {
	var rest []pool.Change
	var conflicts []string
	for _, c := range changes {
		now := b.pool.Spec.Get(c.Path)
		// A resumed operation may itself have moved the size part of the way.
		ours := b.live.Resume != nil && c.Path.Under("size")
		switch {
		case c.Secret:
			rest = append(rest, c)
		case now == c.To:
		case now == c.From, ours:
			c.From = now
			rest = append(rest, c)
		default:
			conflicts = append(conflicts, pool.Clean(string(c.Path))+" is now "+c.Path.Show(now)+", not "+c.Path.Show(c.From)+
				"; this would make it "+c.Path.Show(c.To))
		}
	}
	if conflicts != nil {
		b.fail(Refusef("someone has changed %s since: %s", b.pool.Ref, strings.Join(conflicts, "\n")))
	}
	return rest
}

func (b *builder) noteEffects(changes []pool.Change) {
	b.reach.Renamed = slices.ContainsFunc(changes, func(c pool.Change) bool { return b.namesPool(c.Path) })
	if slices.ContainsFunc(NetChanges(nil, b.plan.Steps), func(c pool.Change) bool { return c.Effect == pool.NewNodesOnly }) && b.existing() > 0 {
		b.notef(pool.Info, "existing nodes keep the old value of what reaches new nodes only, until they are rolled")
	}
	for _, taint := range newEvictingTaints(changes) {
		if b.live.KubeErr != nil {
			b.notef(pool.Warning, "%s evicts pods from the nodes that it reaches; how many is unknown: %v", taint, b.live.KubeErr)
			continue
		}
		here := map[string]bool{}
		for _, node := range nodesOf(b.members) {
			here[node.Name] = true
		}
		pods := slices.DeleteFunc(slices.Clone(b.live.Snapshot.Pods), func(p workload.Pod) bool { return !here[p.Node] })
		b.notef(pool.Warning, "%s evicts %s, past any budget, if it reaches the existing nodes", taint, pool.Count(fit.Evicted(pods, taint), "pod"))
	}
}

func newEvictingTaints(changes []pool.Change) pool.Taints {
	c, _ := pool.Find(changes, pool.PathTaints)
	from, _ := pool.As[pool.Taints](c.From)
	to, _ := pool.As[pool.Taints](c.To)
	return slices.DeleteFunc(to, func(t pool.Taint) bool { return t.Effect != pool.NoExecute || slices.Contains(from, t) })
}
