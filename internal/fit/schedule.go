package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

const (
	fewestTrials, mostTrials = 3, 31
	// trialWork is how many pods all trials together may pass over, between those limits.
	trialWork = 60_000
)

// outcome says, for each pod that found no node, why.
type outcome map[*workload.Pod]string

// typical places the pods several times, in different orders, since the order
// decides a close case and cannot be foreseen. It returns the middle outcome,
// and whether some orders fit and others don't. It reports false if ctx ended first.
func (s *scene) typical(ctx context.Context, movers []*workload.Pod) (middle outcome, tight, finished bool) {
	var workloads [][]*workload.Pod
	position := map[workloadID]int{}
	for _, pod := range movers {
		i, ok := position[workloadOf(pod)]
		if !ok {
			i, workloads = len(workloads), append(workloads, nil)
			position[workloadOf(pod)] = i
		}
		workloads[i] = append(workloads[i], pod)
	}
	if len(workloads) == 0 {
		return nil, false, true
	}

	random := rand.New(rand.NewPCG(1, 1)) // the same cluster always gets the same preview
	outcomes := make([]outcome, min(max(trialWork/len(s.Pods), fewestTrials), mostTrials))
	for i := range outcomes {
		random.Shuffle(len(workloads), func(a, b int) { workloads[a], workloads[b] = workloads[b], workloads[a] })
		c := s.cluster(movers)
		c.cursor = random.IntN(len(c.nodes))
		if outcomes[i], finished = c.schedule(ctx, slices.Concat(workloads...)); !finished {
			return nil, false, false
		}
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return len(a) - len(b) })
	return outcomes[len(outcomes)/2], len(outcomes[0]) == 0 && len(outcomes[len(outcomes)-1]) > 0, true
}

// schedule places pods in the order given, and says why for each that finds no node.
// It reports false if ctx ended first.
func (c *cluster) schedule(ctx context.Context, pods []*workload.Pod) (unplaced outcome, finished bool) {
	for _, pod := range pods {
		c.repellersOf(pod)
	}
	for {
		unplaced = outcome{}
		var (
			f       *filter
			refusal string
			// hopeful pods were refused, but another pod's arrival may let them in.
			hopeful bool
			left    []*workload.Pod
		)
		for _, pod := range pods {
			if ctx.Err() != nil {
				return nil, false
			}
			if !f.serves(pod) {
				f, refusal = c.filterFor(pod), ""
			}
			if refusal == "" {
				if n := c.best(f, c.twins[workloadOf(pod)]); n != nil {
					c.place(f, pod, n)
					continue
				}
				refusal = c.explain(f)
			}
			unplaced[pod], left = refusal, append(left, pod)
			hopeful = hopeful || len(f.near)+len(f.spreads) > 0
		}
		if !hopeful || len(left) == len(pods) {
			return unplaced, true
		}
		pods = left
	}
}

// explain counts the nodes by their reason for refusing a pod, commonest first.
func (c *cluster) explain(f *filter) string {
	counts := map[string]int{}
	for _, n := range c.nodes {
		if !n.leaving {
			counts[f.refusal(n)]++
		}
	}
	if len(counts) == 0 {
		return "no other node is left"
	}
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s %s", pool.Count(counts[reason], "node"), reason)
	}
	return pool.Few(reasons)
}

// largestFirst orders pods as a packer would, with replicas side by side.
func largestFirst(pods []*workload.Pod, nodeSize pool.Resources) {
	slices.SortStableFunc(pods, func(a, b *workload.Pod) int {
		if order := cmp.Compare(share(&b.Requests, &nodeSize), share(&a.Requests, &nodeSize)); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Owner, b.Owner))
	})
}
