package fleet_test

import (
	"fmt"
	"testing"

	"example.com/poolctl/internal/demo"
)

func BenchmarkLoad(b *testing.B) {
	for _, pools := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(pools), func(b *testing.B) {
			s, simulated := demoSite(b, demo.Options{Pools: pools, Nodes: 100})
			s.listed()
			simulated.Close()
			b.ReportAllocs()
			for b.Loop() {
				loaded := 0
				for _, a := range s.fleet().Load().Accounts {
					loaded += len(a.Pools)
				}
				if loaded < pools {
					b.Fatalf("only %d pools were loaded", loaded)
				}
			}
		})
	}
}
