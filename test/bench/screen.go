package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"example.com/poolctl/test/term"
)

// What shows that the first rows are on screen.
const (
	demoRow = `pool-\d{5} `
	labPool = `lab/kube-lab/batch `
	labNode = `node-batch-\d{4} `
)

// restOfFrame is ample for a frame to arrive whole once part of it has.
const restOfFrame = 50 * time.Millisecond

// open starts a program at 80x24, and times it until the screen matches a pattern.
func (b *bench) open(cmd *exec.Cmd, pattern string) (*term.Terminal, seconds) {
	began := time.Now()
	screen := term.Start(b, cmd, 80, 24)
	screen.AwaitMatch(pattern)
	return screen, since(began)
}

func (b *bench) timeTo(cmd *exec.Cmd, pattern string) seconds {
	_, took := b.open(cmd, pattern)
	return took
}

// firstRows gives k9s its best case: a warm discovery cache, and the faster of its two settings.
func firstRows(b *bench) []result {
	c, demo := b.filledCluster(b.sized(100)), b.cachedDemo(b.sized(1000))
	lab, k9sHome := c.asFleet(), b.tempDir()
	times := inTurns(b, 9,
		func(b *bench) seconds { return b.timeTo(b.poolctl(demo), demoRow) },
		func(b *bench) seconds { return b.timeTo(b.poolctl(b.uncached(lab)), labPool) },
		func(b *bench) seconds { return b.timeTo(b.k9s(c, k9sHome, true), labNode) },
		func(b *bench) seconds { return b.timeTo(b.k9s(c, k9sHome, false), labNode) })
	cached, uncached, k9s := times[0], times[1], min(times[2], times[3])
	peer := bothK9s(times[2], times[3])
	return []result{
		atMost("first rows, from the cache, 1,000 pools", cached, peer, "a tenth of the lower", k9s/10),
		atMost("first rows, empty cache, 100 nodes", uncached, peer, "half of the lower", k9s/2),
	}
}

func bothK9s[F figure](counting, notCounting F) string {
	return fmt.Sprintf("k9s: %s, or %s with pod counting off", counting, notCounting)
}

// upkeep is what a program costs while nobody touches it.
type upkeep struct {
	peak mebibytes
	cpu  percent
}

func (b *bench) atRest(cmd *exec.Cmd, window time.Duration) upkeep {
	const settle = 10 * time.Second
	b.sleep(settle / time.Duration(b.shrink))
	before, began := b.cpuTime(cmd), time.Now()
	b.sleep(window / time.Duration(b.shrink))
	return upkeep{b.peakMemory(cmd), percent(100 * (b.cpuTime(cmd) - before).Seconds() / time.Since(began).Seconds())}
}

// idleCost watches each program alone, for a whole number of its refreshes.
func idleCost(b *bench) []result {
	c := b.filledCluster(b.sized(1000))
	k9s := func(countPods bool) upkeep {
		return briefly(b, func(b *bench) upkeep {
			cmd := b.k9s(c, b.tempDir(), countPods)
			b.open(cmd, labNode)
			return b.atRest(cmd, 20*time.Second)
		})
	}
	counting, notCounting := k9s(true), k9s(false)

	cmd := b.poolctl(c.asFleet())
	screen, _ := b.open(cmd, labPool)
	b.openPool(screen, labNode)
	ours := b.atRest(cmd, time.Minute)
	return []result{
		atMost("peak memory, 1,000 nodes and 10,000 pods, one pool open", ours.peak,
			bothK9s(counting.peak, notCounting.peak), "half of the lower", min(counting.peak, notCounting.peak)/2),
		atMost("idle CPU, likewise", ours.cpu,
			bothK9s(counting.cpu, notCounting.cpu), "a tenth of the lower", min(counting.cpu, notCounting.cpu)/10),
	}
}

// cursorMove takes the median, since a move may share its frame with the ticking of the ages.
func cursorMove(b *bench) []result {
	const moves, limit = 15, 600
	screen, _ := b.open(b.poolctl(b.cachedDemo(b.sized(1000))), demoRow)
	costs := make([]int, moves)
	for i := range costs {
		const selection = `>.*(pool-\d{5})`
		before, was := screen.Bytes(), screen.AwaitMatch(selection)[1]
		screen.Type(term.Down)
		screen.Until("the cursor to move", func(string) bool { return screen.AwaitMatch(selection)[1] != was })
		b.sleep(restOfFrame)
		costs[i] = screen.Bytes() - before
	}
	return []result{{
		what: "one cursor move at 80x24", ours: fmt.Sprint(median(costs), " bytes"),
		target: fmt.Sprint("at most ", limit, " bytes"), met: median(costs) <= limit,
	}}
}

// keyToFrame counts only the keys that were pressed and drawn while a refresh ran.
func keyToFrame(b *bench) []result {
	const (
		twoFrames  seconds = 2.0 / 60
		refreshing         = "reading "
		sought             = "pool-00042"
	)
	screen, _ := b.open(b.poolctl(b.cachedDemo(b.sized(10_000))), demoRow)
	var delays []seconds
	for refreshes := 0; len(delays) < b.sized(200); refreshes++ {
		if refreshes == 50 {
			b.Fatalf("the refreshes end too soon: only %d keys fell within them", len(delays))
		}
		screen.AwaitGone(refreshing)
		screen.Type("r")
		screen.Await(refreshing)
		screen.Type("/")
		for busy, typed := true, 0; busy; typed++ {
			// Uneven pauses, so that the keys fall anywhere between two frames.
			b.sleep(time.Duration(30+typed*7%17) * time.Millisecond)
			key, length := typeAndErase(sought, typed)
			began := time.Now()
			screen.Type(key)
			shown := screen.Until("the filter", func(s string) bool { return filterOn(s) == sought[:length] })
			if busy = strings.Contains(shown, refreshing); busy {
				delays = append(delays, since(began))
			}
		}
		screen.Type(term.Esc)
		screen.Await("/ filter")
	}
	r := atMost("key to frame, filtering 10,000 pools during a refresh", percentile(delays, 95), "", "two frames", twoFrames)
	r.ours = fmt.Sprintf("%s at the 95th percentile; median %s, worst %s", r.ours, median(delays), percentile(delays, 100))
	return []result{r}
}

// typeAndErase returns the nth key of typing text and erasing it, over and over, and how much of the text then stands.
func typeAndErase(text string, n int) (key string, length int) {
	if n %= 2 * len(text); n < len(text) {
		return text[n : n+1], n + 1
	}
	return term.Backspace, 2*len(text) - n - 1
}

// filterOn reads the list's filter, which is on the second line.
func filterOn(screen string) string {
	line := strings.Split(screen, "\n")[1]
	text, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "/"), "  ")
	return strings.Trim(text, " _")
}

// timeKey times a key until the screen matches a pattern.
func (b *bench) timeKey(screen *term.Terminal, key, pattern string) seconds {
	began := time.Now()
	screen.Type(key)
	screen.AwaitMatch(pattern)
	return since(began)
}

// openPool times Enter until the pool's nodes match a pattern. Their pods must have been read too.
func (b *bench) openPool(screen *term.Terminal, pattern string) seconds {
	took := b.timeKey(screen, term.Enter, pattern)
	b.sleep(restOfFrame)
	if shown := screen.Screen(); strings.Contains(shown, "no Kubernetes view") {
		b.Fatalf("the pool opened without its pods:\n%s", shown)
	}
	return took
}
