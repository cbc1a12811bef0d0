package e2e

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/test/term"
)

func TestEachCloudScalesOutAndIn(t *testing.T) {
	t.Parallel()
	for pool, size := range map[string]int{"hangzhou/prod/web": 6, "singapore/prod/general": 5, "private/prod/web": 4, "gcp/analytics/workers": 9} {
		t.Run(pool, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t)
			if out := o.run("scale", pool, "+2", "--yes").exits(0, "Done"); out.stdout != "" || strings.Contains(out.stderr, "\x1b") {
				t.Errorf("progress is not a plain log on standard error: %q, %q", out.stdout, out.stderr)
			}
			o.wantSize(pool, size+2)
			o.run("scale", pool, "-3", "--yes").exits(0, "drain")
			o.wantSize(pool, size-1)
			if killed := o.fleet.Clusters[filepath.Dir(pool)].Killed(); len(killed) > 0 {
				t.Errorf("pods ended with their machines: %v", killed)
			}
			o.run("undo", o.operations()[0].ID, "--yes").exits(0)
			o.wantSize(pool, size+2)
		})
	}
}

func TestBadSizesAndMissingConsentSendNothing(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	for _, size := range []string{"", "1.5", "-0.5", "1e3", "50%", "six", "-5", "-200%", "99999999999999999999"} {
		o.run("scale", "private/prod/web", size, "--yes").exits(2)
	}
	o.run("scale", "runners", "7", "--yes").exits(2, "full name")
	o.run("scale", "private/prod/web", "5").exits(3, "4 -> 5", "--yes")
	o.pipe("y\n", "scale", "private/prod/web", "5").exits(3, "--yes")
	o.run("scale", "private/prod/web", "9", "--yes").exits(3, "--max")
	o.run("update", "private/prod/web", "--set", "size.desired=9", "--yes").exits(3, "add --set size.max=9")
	o.pipe("pool = 'private/prod/web'\nsize.desired = 9", "apply", "-f", "-", "--yes").exits(3, "move the bound first")
	o.run("scale", "private/prod/web", "5", "--auto-pay", "--yes").exits(2, "does not apply")
	o.run("drain", "hangzhou/staging/tools", "--all", "--yes").exits(3, "--force", "--delete-emptydir-data")
	o.run("drain", "hangzhou/staging/tools", "--all", "--yes", "--force").exits(3, "--delete-emptydir-data")
	o.run("scale", "edge/depot/cache", "5", "--yes").exits(3)
	o.fleet.Clusters["private/prod"].Close()
	o.run("scale", "private/prod/web", "3", "--yes").exits(3, "--no-drain")
	o.wantNothingSent()

	o.run("scale", "private/prod/web", "3", "--yes", "--no-drain").exits(0)
	o.wantSize("private/prod/web", 3)
}

func TestAFlagConsentsToALossWithoutHidingIt(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.run("drain", "hangzhou/staging/tools", "--all", "--dry-run", "--force", "--delete-emptydir-data").exits(0, "having no controller", "emptyDir data")
	o.run("scale", web, "-1", "--yes", "--no-drain").exits(0, "undrained")
	o.run("ops", "show", o.operations()[0].ID).exits(0, "undrained")
}

func TestAChangeWithNothingToDoPrintsNoID(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	if id := o.run("scale", web, "6", "--yes", "--detach").exits(0, "nothing to do").stdout; id != "" {
		t.Errorf("standard output has %q", id)
	}
}

func TestOnlyAPlainYesConfirms(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	for _, answer := range []string{term.Enter, "no" + term.Enter, "yy" + term.Enter, term.CtrlD} {
		terminal := o.terminal("scale", "private/prod/web", "5")
		terminal.Await("size.desired  4 -> 5", "Go ahead?")
		terminal.Type(answer)
		if code := terminal.Wait(); code != 3 {
			t.Errorf("exit %d after %q", code, answer)
		}
	}
	o.wantNothingSent()
}

func TestAnAnswerTypedBeforeThePlanDoesNotConfirmIt(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	typed := make(chan struct{})
	o.fleet.Clouds["private"].Inject(func(sim.Request) sim.Fault { <-typed; return sim.NoFault })
	terminal := o.terminal("scale", "private/prod/web", "5")
	terminal.Type("y", term.Enter)
	terminal.Await("y")
	close(typed)
	terminal.Await("Go ahead?")
	terminal.Type(term.CtrlD)
	if code := terminal.Wait(); code != 3 {
		t.Errorf("exit %d:\n%s", code, terminal.Screen())
	}
	o.wantNothingSent()
}

func TestAStalePlanIsRefused(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	terminal := o.terminal("scale", "private/prod/web", "6")
	terminal.Await("4 -> 6", "Go ahead?")
	o.group("private/prod/web", func(g *sim.Group) { g.Resize(5) })
	terminal.Type("y", term.Enter)
	terminal.Await("refused")
	if code := terminal.Wait(); code != 3 {
		t.Errorf("exit %d:\n%s", code, terminal.Screen())
	}
	o.wantNothingSent()
}

func TestAStockOutSaysWhatItGotAndOffersWaysOut(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.group("hangzhou/prod/web", func(g *sim.Group) { g.Stock = 1 })
	o.run("scale", "hangzhou/prod/web", "10", "--yes").exits(1, "7 of 10", "Ways to get the missing machines", "ops put-back")
	o.run("ops", "put-back", o.operations()[0].ID, "--yes").exits(0)
	o.wantSize("hangzhou/prod/web", 7)
}

func TestAnUnwritableStateFolderAllowsOnlyBrowsing(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.env = append(o.env, "POOLCTL_STATE_DIR="+filepath.Join(o.write("a-file", ""), "state"))
	o.run("list").exits(0, "private/prod/web")
	o.run("scale", "private/prod/web", "5", "--dry-run").exits(0, "4 -> 5")
	if refused := o.run("scale", "private/prod/web", "5", "--yes"); refused.code == 0 || !strings.Contains(refused.stderr, "--state-dir") {
		t.Errorf("exit %d: %s", refused.code, refused.stderr)
	}
	o.wantNothingSent()
	o.run("scale", "private/prod/web", "5", "--yes", "--state-dir", "elsewhere").exits(0)
	o.wantSize("private/prod/web", 5)
}

func TestTenProcessesScalingByOneAgreeOnTheSize(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	const pool, size = "hangzhou/prod/web", 6
	var all sync.WaitGroup
	codes, outputs := make([]int, 10), make([][]byte, 10)
	for i := range codes {
		cmd := o.command("scale", pool, "+1", "--yes")
		all.Go(func() {
			outputs[i], _ = cmd.CombinedOutput()
			codes[i] = cmd.ProcessState.ExitCode()
		})
	}
	all.Wait()
	done := 0
	for i, code := range codes {
		if code == 0 {
			done++
		} else if code != 3 {
			t.Errorf("exit %d:\n%s", code, outputs[i])
		}
	}
	if done == 0 {
		t.Error("all ten were refused")
	}
	o.wantSize(pool, size+done)
}
