package fit

import (
	"math"
	"slices"
)

// enoughNodes is how many suitable nodes are compared for a pod. The scheduler
// samples large clusters too, and it keeps the work in step with the pods.
const enoughNodes = 100

// twins counts one workload's pods.
type twins struct {
	onNode map[*node]int
	inZone map[string]int
}

// best picks among the suitable nodes as the default scheduler's profile does:
// for room, for a balance of CPU and memory, and away from the pod's twins.
func (c *cluster) best(f *filter, t *twins) (best *node) {
	suitable := make([]*node, 0, enoughNodes)
	var zones []string
	for i := 0; i < len(c.nodes) && len(suitable) < enoughNodes; i++ {
		c.cursor = (c.cursor + 1) % len(c.nodes)
		if n := c.nodes[c.cursor]; !n.leaving && f.refusal(n) == "" {
			suitable = append(suitable, n)
			if !slices.Contains(zones, n.Zone) {
				zones = append(zones, n.Zone)
			}
		}
	}

	// The scheduler's built-in spread allows a skew of 3 among nodes and 5 among
	// zones, and applies to pods with no spread of their own.
	const skews, spreadWeight = (3 - 1) + (5 - 1), 2
	perNode, perZone := math.Log(float64(len(suitable)+2)), math.Log(float64(len(zones)+2))
	crowding := func(n *node) float64 {
		if len(f.spreads) > 0 {
			return skews
		}
		return math.Round(float64(t.onNode[n])*perNode + float64(t.inZone[n.Zone])*perZone + skews)
	}
	var worst float64
	for _, n := range suitable {
		worst = max(worst, crowding(n))
	}
	lowest := math.Inf(1)
	for _, n := range suitable {
		cpu := float64(n.used.MilliCPU+f.pod.Requests.MilliCPU) / float64(max(n.Allocatable.MilliCPU, 1))
		memory := float64(n.used.Memory+f.pod.Requests.Memory) / float64(max(n.Allocatable.Memory, 1))
		if cost := (cpu+memory)/2 + math.Abs(cpu-memory)/2 + spreadWeight*crowding(n)/worst; cost < lowest {
			best, lowest = n, cost
		}
	}
	return best
}
