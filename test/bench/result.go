package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// result is one line of the table.
type result struct {
	row, what          string
	ours, peer, target string
	met                bool
}

func (r result) String() string {
	verdict := "**missed**"
	if r.met {
		verdict = "met"
	}
	return "| " + strings.Join([]string{r.row, r.what, r.ours, r.peer, r.target, verdict}, " | ") + " |"
}

func table(results []result) string {
	var text strings.Builder
	text.WriteString("| row | what | poolctl | peer | target | |\n|---|---|---|---|---|---|\n")
	for _, r := range results {
		fmt.Fprintln(&text, r)
	}
	return text.String()
}

// The units that figures are printed in.
type (
	seconds   float64
	mebibytes float64
	percent   float64
)

type figure interface {
	~float64
	fmt.Stringer
}

func since(began time.Time) seconds { return seconds(time.Since(began).Seconds()) }

func (s seconds) String() string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", 1000*float64(s))
	}
	return fmt.Sprintf("%.1f s", float64(s))
}

func (m mebibytes) String() string { return fmt.Sprintf("%.0f MiB", float64(m)) }
func (p percent) String() string   { return fmt.Sprintf("%.2f%%", float64(p)) }

// atMost judges a figure against a limit, which rule explains.
func atMost[F figure](what string, ours F, peer, rule string, limit F) result {
	return result{what: what, ours: ours.String(), peer: peer, target: rule + ": " + limit.String(), met: ours <= limit}
}

// growth judges the cost of ten times the work.
func growth[F figure](what string, small, large F) result {
	const limit = 12
	times := float64(large / small)
	return result{
		what: what, ours: fmt.Sprintf("%s to %s: %.1f times", small, large, times),
		target: fmt.Sprintf("at most %d times", limit), met: times <= limit,
	}
}

// percentile is the least sample that at least p percent of them do not exceed.
func percentile[T cmp.Ordered](samples []T, p float64) T {
	rank := int(math.Ceil(p * float64(len(samples)) / 100))
	return slices.Sorted(slices.Values(samples))[max(rank, 1)-1]
}

func median[T cmp.Ordered](samples []T) T { return percentile(samples, 50) }

// inTurns returns each trial's median. They take turns, so that a change in
// the machine's load falls on all alike, and the first turn only warms up.
func inTurns(b *bench, turns int, trials ...func(*bench) seconds) []seconds {
	samples := make([][]seconds, len(trials))
	for range 1 + b.sized(turns) {
		for i, trial := range trials {
			samples[i] = append(samples[i], briefly(b, trial))
		}
	}
	medians := make([]seconds, len(trials))
	for i := range samples {
		medians[i] = median(samples[i][1:])
	}
	return medians
}
