package fit_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// large has 30 pods on each node, in workloads of 50. One workload in ten keeps
// its replicas apart, one spreads over zones, and one has a budget.
func large(size int) (snap workload.Snapshot) {
	const podsPerNode, replicas = 30, 50
	for i := range size {
		snap.Nodes = append(snap.Nodes, node(fmt.Sprintf("%c%d", 'a'+i%3, i)))
		snap.Nodes[i].Labels["pool"] = "web"
	}
	for w := range size * podsPerNode / replicas {
		name := fmt.Sprint("app", w)
		rules := workload.Rules{NodeSelector: map[string]string{"pool": "web"}}
		switch w % 10 {
		case 0:
			rules.AntiAffinity = byHost(name)
		case 1:
			rules.Spread = []corev1.TopologySpreadConstraint{{MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, LabelSelector: app(name)}}
		case 2:
			snap.Budgets = append(snap.Budgets, workload.Budget{Namespace: "shop", Name: name, Selector: app(name), Allowed: 1})
		}
		shared := with(rules)
		for r := range replicas {
			snap.Pods = append(snap.Pods, pod(fmt.Sprint(name, "-", r), snap.Nodes[(w*replicas+r)%size].Name, 100, shared))
		}
	}
	return snap
}

func atBothSizes(b *testing.B, run func(*testing.B, workload.Snapshot)) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size, " nodes"), func(b *testing.B) {
			b.ReportAllocs()
			run(b, large(size))
		})
	}
}

// BenchmarkDrain empties one node in fifty.
func BenchmarkDrain(b *testing.B) {
	atBothSizes(b, func(b *testing.B, snap workload.Snapshot) {
		var leaving []pool.NodeRef
		for i := 0; i < len(snap.Nodes); i += 50 {
			leaving = append(leaving, snap.Nodes[i].Ref())
		}
		for b.Loop() {
			if preview := fit.Drain(b.Context(), snap, leaving, nil); preview.Verdict != fit.Fits {
				b.Fatal(preview.Unplaced[0])
			}
		}
	})
}

func BenchmarkVictims(b *testing.B) {
	atBothSizes(b, func(b *testing.B, snap workload.Snapshot) {
		for b.Loop() {
			fit.Victims(snap, snap.Nodes, len(snap.Nodes)/10)
		}
	})
}

// BenchmarkPending has one pod in thirty waiting.
func BenchmarkPending(b *testing.B) {
	atBothSizes(b, func(b *testing.B, snap workload.Snapshot) {
		waiting := snap.Pods[:len(snap.Nodes)]
		for i := range waiting {
			waiting[i].Node = ""
		}
		for b.Loop() {
			fit.Pending(waiting, snap.Nodes[0])
		}
	})
}
