package ui

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/sim"
	"example.com/poolctl/internal/sim/kubesim"
)

func TestScaleOutTakesOneYAndCanBeUndone(t *testing.T) {
	r := newRig(t, pool.Guard{Match: "*/prod/*", MaxSize: new(50)}).open()
	r.press("s+2")
	r.expect("+2 from 4 comes to 6")
	r.press("enter")
	r.run("Scale hz/prod/web", "size.desired 4 -> 6")
	r.expectSize("web", 6)

	r.press("u")
	r.run("Undo", "6 -> 4")
	r.expectSize("web", 4)
}

func TestKeysTypedBeforeThePlanNeverConfirmIt(t *testing.T) {
	r := newRig(t).open()
	r.press("s6", "enter", "yy")
	// The plan arrives and is drawn, but no frame has left for the terminal.
	for c := r.shell.top().(*confirm); c.plan == nil; {
		r.send(<-r.replies)
	}
	r.press("y", "y")
	r.await("4 -> 6")
	r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true})
	r.press("enter")
	r.expect("Press y to confirm")
	r.expectNothingSent()
}

func TestABadSizeGoesNoFurtherThanTheDialog(t *testing.T) {
	r := newRig(t).open()
	r.press("s")
	for size, want := range map[string]string{"": "give a size", "1.5": "is not a size", "-9": "less than zero", "9999999": "past the limit"} {
		r.press("ctrl+u", size, "enter")
		r.expect("> size", want)
	}
	r.expectNothingSent()
}

func TestAStalePlanIsMadeAgainFromTheSameInput(t *testing.T) {
	r := newRig(t).open()
	r.press("s8", "enter")
	r.await("4 -> 8")
	r.cloud.Group("prod", "web", func(g *sim.Group) { g.Resize(5) })
	r.press("y")
	r.await("this is a new plan", "5 -> 8")
	r.expectNothingSent()
	r.run()
	r.expectSize("web", 8)
}

func TestAFailedPlanReturnsToTheDialogIntact(t *testing.T) {
	r := newRig(t).open()
	r.cloud.Inject(func(sim.Request) sim.Fault { return sim.Forbidden })
	r.press("s7", "enter")
	r.await("> size 7", "ask for the permission")
	r.cloud.Inject(nil)
	r.press("enter")
	r.await("4 -> 7")
}

func TestGoingPastAGuardNeedsAChoiceAReasonAndTheName(t *testing.T) {
	r := newRig(t, pool.Guard{Match: "*/prod/*", TypeName: true, MinSize: new(4)}).open()
	r.press("s3", "enter")
	r.await("4 -> 3", "> [ ]")
	r.press("y")
	r.expect("needs more than a yes")
	r.press("space", "INC-7", "enter", "wbe", "enter")
	r.expect("! Type web to confirm")
	r.expectNothingSent()
	r.press("ctrl+u", "web", "enter")
	r.await("succeeded", "reason: INC-7")
	r.expectSize("web", 3)
}

func TestSkippingTheDrainIsAnExplicitChoice(t *testing.T) {
	r := newRig(t).open()
	r.press("s3", "enter")
	r.await("drain", "o drain options")
	r.press("o", "up", "space", "enter")
	r.await("> [ ]")
	r.press("space")
	r.run()
	r.expectSize("web", 3)
	if done, _ := r.engine.List(ops.Filter{}); !done[0].Plan.Intent.Drain.Skip {
		t.Error("the drain was not skipped")
	}
}

func TestTheDialogSaysWhatPendingPodsNeed(t *testing.T) {
	r := newRig(t)
	r.cluster.Add(kubesim.Workload{Name: "big", Replicas: 7, MilliCPU: 3000, NodeSelector: map[string]string{"tier": "web"}})
	r.open().press("s")
	r.await("3 pending pods", "size of 7")
}

func TestAStockOutOffersWaysOut(t *testing.T) {
	r := newRig(t).open()
	r.cloud.Group("prod", "web", func(g *sim.Group) { g.Stock = 1 })
	r.press("s8", "enter")
	r.await("4 -> 8")
	r.press("y")
	r.await("failed", "5 of 8", "f ways out")
	r.press("f")
	r.await("could not supply 3 machines", "enter choose")
	r.press("enter")
	r.await("Edit hz/prod/web", "> instance_types")
}

func TestReadOnlyModeExplainsItself(t *testing.T) {
	r := newRig(t)
	r.launch("prod/web", true)
	r.await("> hz/prod/web", "read-only")
	r.press("s")
	r.expect("! ", "ead-only", "> hz/prod/web")
}

func TestAtTheCeilingOnlyTheMaximumIsProposed(t *testing.T) {
	p := samplePool("api", 20, 20)
	p.Spec.Size.Autoscale = new(true)
	l := listOf(t, colourful, p)
	l.press("s")
	l.expect("(now 20)", "maximum 30", "at its maximum")
	l.press("40")
	l.expect("maximum (now 20)")
}

func TestOneConfirmationTakesOverABusyPool(t *testing.T) {
	r := newRig(t)
	r.blockDrain()
	r.openNodes().press("d")
	r.await("y confirm")
	r.press("y")
	r.await("2 of 2 left")
	r.press("esc", "s6", "enter")
	r.run("4 -> 6", "stops it first")
	r.expectSize("web", 6)
}

func TestRejectedCredentialsAreTriedAgainOnlyWhenAsked(t *testing.T) {
	r := newRig(t).open()
	r.cloud.Inject(func(sim.Request) sim.Fault { return sim.Expired })
	r.await("stale", "then press r")
	r.press("enter")
	r.expect("The nodes could not be read")
	if r.shell.top().(*detail).reading {
		t.Error("opening the pool sent the rejected credentials again")
	}
	r.cloud.Inject(nil)
	r.press("r")
	r.await("Nodes 4")
}
