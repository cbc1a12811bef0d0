package kube_test

import (
	"fmt"
	"testing"

	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/sim"
	"example.com/poolctl/internal/sim/kubesim"
)

// BenchmarkSnapshot has 30 pods on each node. The simulator's work is included.
func BenchmarkSnapshot(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			cluster := kubesim.Start(kubesim.Quick)
			defer cluster.Close()
			for i := range nodes {
				cluster.Join(sim.Machine{NodeName: fmt.Sprint("node-", i)})
			}
			for i := range nodes {
				cluster.Add(kubesim.Workload{Name: fmt.Sprint("app", i), Replicas: 30, MilliCPU: 10, MemoryMiB: 10})
			}
			client := must(kube.OpenIssued(cluster.Kubeconfig()))
			b.ReportAllocs()
			for b.Loop() {
				if got := len(must(client.Snapshot(b.Context())).Pods); got != 30*nodes {
					b.Fatalf("%d pods were read", got)
				}
			}
		})
	}
}
