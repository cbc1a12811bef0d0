package plan

import (
	"errors"
	"testing"

	"example.com/poolctl/internal/pool"
)

func TestMachinesAlreadyBeingRemovedNeedNoConsent(t *testing.T) {
	// The cloud has lowered the size and still lists both machines, whose nodes have gone.
	live := liveOf(2, 0, 2, pool.ByDesired)
	removal := pool.Write{Verb: pool.Remove}
	for i, m := range live.Members {
		removal.Targets, live.Members[i].Node = append(removal.Targets, *m.Machine), nil
	}
	removal.Changes = RemovalChanges(2, removal)
	live.Pool.Spec.Size.Desired, live.KubeErr = new(0), errors.New("none of the pool's machines is a node there")
	live.Resume = &Resume{InFlight: &Step{Kind: StepCloud, Verb: "remove", Write: &removal}}

	p, err := Make(t.Context(), Intent{Action: Delete}, live, plainCloud{})
	if got, want := sketch(p), "remove desired=0; delete; needs type-name"; err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
