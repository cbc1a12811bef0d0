package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// enoughNodes is how many suitable nodes are compared for a pod. The scheduler
// samples large clusters too, and it keeps the work in step with the pods.
const enoughNodes = 100

// schedule places pods in the order given, and says why for each that finds no node.
// It reports false if ctx ended first.
func (c *cluster) schedule(ctx context.Context, pods []*workload.Pod) (unplaced map[*workload.Pod]string, finished bool) {
	for _, pod := range pods {
		c.repellersOf(pod)
	}
	for {
		unplaced = map[*workload.Pod]string{}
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
				if n := c.roomiest(f); n != nil {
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

// roomiest picks the suitable node that is least requested, as the default scheduler tends to.
func (c *cluster) roomiest(f *filter) (best *node) {
	least, found := math.Inf(1), 0
	for range c.nodes {
		c.cursor = (c.cursor + 1) % len(c.nodes)
		n := c.nodes[c.cursor]
		if n.leaving || f.refusal(n) != "" {
			continue
		}
		if load := share(&n.used, &n.Allocatable) + share(&f.pod.Requests, &n.Allocatable); load < least {
			best, least = n, load
		}
		if found++; found == enoughNodes {
			break
		}
	}
	return best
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
