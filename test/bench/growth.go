package main

import "fmt"

// cost is what one journey through the dashboard takes.
type cost struct {
	time seconds
	peak mebibytes
}

// medianCost repeats a journey, each time in a new process.
func (b *bench) medianCost(journey func(*bench) cost) cost {
	var times []seconds
	var peaks []mebibytes
	for range b.sized(3) {
		c := briefly(b, journey)
		times, peaks = append(times, c.time), append(peaks, c.peak)
	}
	return cost{median(times), median(peaks)}
}

func growths(what string, small, large cost) []result {
	return []result{growth(what+": time", small.time, large.time), growth(what+": peak memory", small.peak, large.peak)}
}

func growthWithPools(b *bench) []result {
	type costs struct{ uncached, cached cost }
	measure := func(pools int) costs {
		return briefly(b, func(b *bench) costs {
			demo := b.cachedDemo(pools)
			load := func(b *bench, f fleet) cost {
				cmd := b.poolctl(f)
				_, took := b.open(cmd, fmt.Sprintf(` %d pools `, pools))
				return cost{took, b.peakMemory(cmd)}
			}
			return costs{
				cached:   b.medianCost(func(b *bench) cost { return load(b, demo) }),
				uncached: b.medianCost(func(b *bench) cost { return load(b, b.uncached(demo)) }),
			}
		})
	}
	small, large := measure(b.sized(1000)), measure(b.sized(10_000))
	return append(
		growths("1,000 to 10,000 pools, from the cache", small.cached, large.cached),
		growths("1,000 to 10,000 pools, empty cache", small.uncached, large.uncached)...)
}

// growthWithNodes puts all the nodes in one pool, and previews the drain of a
// tenth of them, so that both the pods to move and the places to try grow.
func growthWithNodes(b *bench) []result {
	type costs struct{ open, preview cost }
	measure := func(nodes int) costs {
		return briefly(b, func(b *bench) costs {
			demo := b.demo(1, nodes)
			b.run(b.poolctl(demo, "list"))
			journey := func(b *bench, preview bool) cost {
				cmd := b.poolctl(demo)
				screen, _ := b.open(cmd, demoRow)
				took := b.openPool(screen, fmt.Sprintf(`Nodes %d\b`, nodes))
				if preview {
					marked := max(nodes/10, 1)
					for range marked {
						screen.Type(" ")
					}
					screen.Await(fmt.Sprintf(" %d marked", marked))
					took = b.timeKey(screen, "d", `fit elsewhere`)
				}
				return cost{took, b.peakMemory(cmd)}
			}
			return costs{
				open:    b.medianCost(func(b *bench) cost { return journey(b, false) }),
				preview: b.medianCost(func(b *bench) cost { return journey(b, true) }),
			}
		})
	}
	small, large := measure(b.sized(500)), measure(b.sized(5000))
	return append(
		growths("500 to 5,000 nodes with 150,000 pods, opening the pool", small.open, large.open),
		growths("likewise, previewing a drain of a tenth", small.preview, large.preview)...)
}
