package fit

import (
	"context"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

const (
	// A forecast is made of as many trials as forecastWork allows, between these limits.
	fewestTrials, mostTrials = 3, 255
	forecastWork             = 400_000
	// The search for an order ends at one that fits mostTrials times running, or at these limits.
	mostOrders, searchWork = 500, 1_500_000
	// mostInTurn bounds an order, since each of its pods costs the drain a wait.
	mostInTurn = 100
)

// mover is a pod that will be replaced, and the node that it leaves.
type mover struct {
	*resident
	home *node
}

// rehearsal plays one drain many times over. Where pods land depends on the order
// in which they reach the scheduler, and on the lots that it draws among equal nodes.
type rehearsal struct {
	*cluster
	movers []mover
	// paced pods wait for a budget, so no order can say when they go.
	paced    map[*workload.Pod]bool
	nodeSize pool.Resources
	random   *rand.Rand
}

func (s *scene) rehearsal(covered []cover) *rehearsal {
	// With a fixed seed, the same cluster always gets the same preview.
	r := &rehearsal{paced: map[*workload.Pod]bool{}, nodeSize: s.model.Allocatable, random: rand.New(rand.NewPCG(1, 1))}
	r.cluster, r.movers = s.cluster()
	for _, c := range covered {
		if charged := c.charged(); len(charged) > c.Allowed {
			for _, pod := range charged {
				r.paced[pod] = true
			}
		}
	}
	return r
}

// forecast is how the trials of one way to drain ended, from best to worst.
type forecast struct {
	order    []mover
	outcomes []outcome
}

func (f forecast) typical() outcome {
	if len(f.outcomes) == 0 {
		return nil
	}
	return f.outcomes[len(f.outcomes)/2]
}

// chance is the share of trials in which every pod found a node.
func (f forecast) chance() float64 {
	if failed := slices.IndexFunc(f.outcomes, func(o outcome) bool { return len(o) > 0 }); failed >= 0 {
		return float64(failed) / float64(len(f.outcomes))
	}
	return 1
}

func (f forecast) uncertain() bool { return f.chance() > 0 && f.chance() < 1 }

// repeat runs a trial for as long as a forecast may take.
func (r *rehearsal) repeat(trial func() outcome) (outcomes []outcome) {
	for limit := r.work + forecastWork; len(outcomes) < fewestTrials || len(outcomes) < mostTrials && r.work < limit; {
		outcomes = append(outcomes, trial())
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return len(a) - len(b) })
	return outcomes
}

// anyOrder forecasts a drain that evicts all its pods at once.
func (r *rehearsal) anyOrder(ctx context.Context) forecast {
	return forecast{outcomes: r.repeat(func() outcome {
		pods, early := r.shuffled(r.movers), 0
		if len(pods) <= mostInTurn {
			early = r.random.IntN(len(pods)) // some are replaced before the last is evicted
		}
		return r.play(ctx, pods[:early], pods[early:], r.random)
	})}
}

// bestOrder is anyOrder, unless the pods have a better chance in some order that a drain can keep to.
func (r *rehearsal) bestOrder(ctx context.Context) forecast {
	unordered := r.anyOrder(ctx)
	if unordered.chance() == 1 || len(unordered.outcomes) == fewestTrials || r.hopeless(unordered.outcomes[0]) {
		return unordered // there is no need, no time or no use
	}
	candidate, others := r.orderable()
	trial := func(order []mover) outcome { return r.play(ctx, order, r.shuffled(others), r.random) }

	var order []mover
	longest, limit := 0, r.work+searchWork
	for tried := 0; tried < mostOrders && longest < mostTrials && r.work < limit && ctx.Err() == nil; tried++ {
		run := 0
		for run < mostTrials && r.work < limit && len(trial(candidate)) == 0 {
			run++
		}
		if run > longest {
			order, longest = candidate, run
		}
		candidate = r.shuffled(candidate)
	}
	if len(order) == 0 {
		return unordered
	}
	// The winner's run was partly luck, so it is judged afresh.
	if ordered := (forecast{order, r.repeat(func() outcome { return trial(order) })}); ordered.chance() > unordered.chance() {
		return ordered
	}
	return unordered
}

// hopeless reports whether one of the pods would find no node even if it went first.
func (r *rehearsal) hopeless(unplaced outcome) bool {
	for pod := range unplaced {
		f := r.uncounted(pod)
		if !slices.ContainsFunc(r.nodes, func(n *node) bool { return !n.leaving && f.unsuited(n) == "" && n.lacks(&pod.Requests) == "" }) {
			return true
		}
	}
	return false
}

// orderable returns the largest of the pods whose replacements can be scheduled
// as soon as they are evicted, largest first, and all the other pods.
func (r *rehearsal) orderable() (prompt, others []mover) {
	// A stopping pod still keeps its replacement out of its own zone.
	widerThanANode := func(t corev1.PodAffinityTerm) bool { return t.TopologyKey != corev1.LabelHostname }
	bySize := largestFirst(r.nodeSize)
	for _, m := range slices.SortedStableFunc(slices.Values(r.movers), func(a, b mover) int { return bySize(a.Pod, b.Pod) }) {
		if len(prompt) < mostInTurn && replicated(m.Pod) && !r.paced[m.Pod] && !slices.ContainsFunc(rulesOf(m.Pod).AntiAffinity, widerThanANode) {
			prompt = append(prompt, m)
		} else {
			others = append(others, m)
		}
	}
	return prompt, others
}

// shuffled returns the pods in a random order. Among many, replicas stay side by side, where they share one filter.
func (r *rehearsal) shuffled(pods []mover) []mover {
	pods = slices.Clone(pods)
	r.random.Shuffle(len(pods), func(a, b int) { pods[a], pods[b] = pods[b], pods[a] })
	if len(pods) <= mostInTurn {
		return pods
	}
	var groups [][]mover
	position := map[controller]int{}
	for _, m := range pods {
		i, seen := position[controllerOf(m.Pod)]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			position[controllerOf(m.Pod)] = i
		}
		groups[i] = append(groups[i], m)
	}
	r.random.Shuffle(len(groups), func(a, b int) { groups[a], groups[b] = groups[b], groups[a] })
	return slices.Concat(groups...)
}
