package fit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/workload"
)

// tight fits only if the big pod is placed before the small ones have taken a node each.
func tight(editBig ...func(*workload.Pod)) workload.Snapshot {
	return workload.Snapshot{Nodes: nodes("a1", "b1", "b2"), Pods: []workload.Pod{
		pod("small-1", "a1", 1000), pod("small-2", "a1", 1000), pod("big-1", "a1", 3500, editBig...),
	}}
}

func warnsOfTightRoom(p fit.Preview) bool {
	return strings.Contains(fmt.Sprint(p.Unmodelled), "room is tight")
}

func TestATightFitIsSaidToBe(t *testing.T) {
	if got := fit.Drain(t.Context(), tight(), a1, nil); !warnsOfTightRoom(got) || got.Order != nil {
		t.Errorf("preview = %+v", got)
	}
}

func TestAnOrderMakesATightFitSure(t *testing.T) {
	got := fit.OrderedDrain(t.Context(), tight(), a1)
	if got.Verdict != fit.Fits || warnsOfTightRoom(got) || !slices.Equal(got.Order, []workload.PodRef{ref("big-1"), ref("small-1"), ref("small-2")}) {
		t.Errorf("preview = %+v, want the largest first", got)
	}
}

func TestTheLargestIsNotAlwaysFirst(t *testing.T) {
	snap := workload.Snapshot{Nodes: nodes("a1", "b1", "c1"), Pods: []workload.Pod{
		pod("big-1", "a1", 3000), pod("choosy-1", "a1", 2000, with(workload.Rules{NodeAffinity: inZone("b")})), pod("db-1", "c1", 500),
	}}
	got := fit.OrderedDrain(t.Context(), snap, a1)
	if got.Verdict != fit.Fits || !slices.Equal(got.Order, []workload.PodRef{ref("choosy-1"), ref("big-1")}) {
		t.Errorf("preview = %+v, want the choosy pod first", got)
	}
	if diff := cmp.Diff(got, fit.OrderedDrain(t.Context(), snap, a1)); diff != "" {
		t.Errorf("the same cluster got another preview: %s", diff)
	}
}

func TestNoOrderIsSetWhereItCannotHelp(t *testing.T) {
	for milliCPU, verdict := range map[int64]fit.Verdict{100: fit.Fits, 9000: fit.TooFull} {
		got := fit.OrderedDrain(t.Context(), tight(func(p *workload.Pod) { p.Requests.MilliCPU = milliCPU }), a1)
		if got.Verdict != verdict || got.Order != nil || warnsOfTightRoom(got) {
			t.Errorf("%dm: preview = %+v", milliCPU, got)
		}
	}
}

func TestAPodThatIsReplacedLateGetsNoTurn(t *testing.T) {
	budgeted := tight()
	budgeted.Budgets = []workload.Budget{{Namespace: "shop", Name: "big", Selector: app("big"), Needed: 1}}
	for name, snap := range map[string]workload.Snapshot{
		"StatefulSet": tight(func(p *workload.Pod) { p.Owner = "StatefulSet/big" }),
		"budget":      budgeted,
	} {
		if got := fit.OrderedDrain(t.Context(), snap, a1); slices.Contains(got.Order, ref("big-1")) || !warnsOfTightRoom(got) {
			t.Errorf("%s: preview = %+v", name, got)
		}
	}
}

func TestAnOrderNamesThePreferencesThatItIgnores(t *testing.T) {
	got := fit.OrderedDrain(t.Context(), tight(with(workload.Rules{Prefers: true})), a1)
	if !strings.Contains(fmt.Sprint(got.Unmodelled), "preferred affinities") {
		t.Errorf("preview = %+v", got)
	}
}
