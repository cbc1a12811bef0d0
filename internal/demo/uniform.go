package demo

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/internal/sim/kubesim"
)

const (
	poolsPerCluster = 50
	// podsPerNode counts the daemon's pod.
	podsPerNode = 30
)

// uniform spreads exactly so many nodes over exactly so many pools; a zero is
// chosen to suit the other. Full clusters are dealt to the four clouds in
// turn, so that a few pools with many nodes make one large cluster.
func uniform(pools, nodes int) layout {
	pools = cmp.Or(pools, min(nodes, 20))
	nodes = cmp.Or(nodes, min(3*pools, MaxNodes))
	accounts := []account{hangzhou(), singapore(), private(), gcp()}
	for i := range accounts {
		accounts[i].clusters = nil
	}
	for first := 0; first < pools; first += poolsPerCluster {
		number := first / poolsPerCluster
		c := cluster{name: fmt.Sprintf("cluster-%03d", number+1)}
		for i := first; i < min(first+poolsPerCluster, pools); i++ {
			size := nodes / pools
			if i < nodes%pools {
				size++
			}
			c.addUniformPool(fmt.Sprintf("pool-%05d", i+1), size)
		}
		a := &accounts[number%len(accounts)]
		a.clusters = append(a.clusters, c)
	}
	return layout{refresh: 10 * time.Second, accounts: slices.DeleteFunc(accounts, func(a account) bool { return a.clusters == nil })}
}

func (c *cluster) addUniformPool(name string, size int) {
	c.pools = append(c.pools, sim.PoolSeed{Name: name, Size: size, Max: size + 20})
	if size > 0 {
		c.workloads = append(c.workloads, kubesim.Workload{
			Namespace: "load", Name: name, Replicas: size * (podsPerNode - 1), MilliCPU: 60, MemoryMiB: 256, NodeSelector: on(name),
		})
	}
}
