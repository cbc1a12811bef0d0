package e2e

import (
	"os"
	"strings"
	"testing"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/test/term"
)

// everyConsent is all that a command line can say.
var everyConsent = []string{"--yes", "--force", "--delete-emptydir-data", "--ignore-lease", "--accept-unknown-outcome", "--reason", "because"}

// reductions returns a command for each verb that takes something from the web
// pool, which it calls name. It first leaves an operation to undo and one to resume.
func (o *operator) reductions(name string) [][]string {
	o.run("scale", web, "7", "--yes").exits(0)
	undo := o.operations()[0].ID
	o.refuseWrites("hangzhou", func() { o.run("update", web, "--set", "labels.a=b", "--yes").exits(1) })

	node := o.nodes(web)[0]
	o.env = append(o.env, "EDITOR=sh "+o.write("editor", `sed 's/^desired = .*/desired = 4/' "$1" > "$HOME/edited" && cat "$HOME/edited" > "$1"`))
	return [][]string{
		{"scale", name, "-1"}, {"scale", name, "-1", "--no-drain"}, {"scale", name, "--max", "5"},
		{"drain", name, node}, {"drain", "hangzhou/prod/*", node}, {"remove", name, node}, {"roll", name}, {"delete", name},
		{"update", name, "--set", "size.desired=4"}, {"edit", name},
		{"apply", "-f", o.write("spec.toml", "pool = '"+name+"'\nsize.desired = 4\n")},
		{"undo", undo}, {"ops", "resume", o.operations()[0].ID},
	}
}

func TestNoVerbOrNameGetsRoundAGuard(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	id := decode[listed](o.run("get", web, "-o", "json").exits(0)).ID
	commands := o.reductions("hangzhou/prod/" + id)
	o.configure(func(c *config.Config) { c.Guards = []pool.Guard{{Match: "hangzhou/prod/web", TypeName: true}} })
	commands = append(commands, []string{"scale", " hangzhou / prod / w%65b ", "-1"})
	for _, command := range commands {
		o.run(append(command, everyConsent...)...).exits(3, "at a terminal")
	}
	o.wantNothingSent()
	o.run("scale", web, "+1", "--yes").exits(0)
	o.run("cordon", web, "--all", "--yes").exits(0)
}

func TestNoVerbGetsRoundReadOnly(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	commands := o.reductions(web)
	for _, command := range commands {
		o.run(append(append(command, "--read-only"), everyConsent...)...).exits(3, "read-only")
	}
	o.configure(func(c *config.Config) {
		for name, account := range c.Accounts {
			account.ReadOnly = true
			c.Accounts[name] = account
		}
	})
	for _, command := range commands {
		o.run(append(command, everyConsent...)...).exits(3, "read")
	}
	o.run("scale", web, "+1", "--yes").exits(3, "read")
	o.run("cordon", web, "--all", "--yes").exits(3, "read")
	o.run("cordon", "edge/depot/cache", "--all", "--yes", "--context", "depot").exits(3, "read")
	o.run("scale", web, "+1", "--dry-run").exits(0, "7 -> 8", "would be refused")
	o.wantNothingSent()
}

func TestAGuardsSizeIsPassedOnlyAtATerminalWithAReason(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	const payments = "singapore/prod/payments"
	o.run(append([]string{"scale", payments, "13"}, everyConsent...)...).exits(3, "at a terminal")
	for _, reason := range []string{"", "the sale"} {
		o.wantNothingSent()
		terminal := o.terminal("scale", "payments", "13")
		terminal.Await("Accept that?")
		terminal.Type("y", term.Enter)
		terminal.Await("Why?")
		terminal.Type(reason, term.Enter)
		if reason != "" {
			if screen := terminal.AwaitMatch(`Go ahead\?|to confirm:`); screen[0] == "to confirm:" {
				terminal.Type("payments", term.Enter)
			} else {
				terminal.Type("y", term.Enter)
			}
		}
		if code := terminal.Wait(); (code == 0) != (reason != "") {
			t.Fatalf("exit %d with the reason %q:\n%s", code, reason, terminal.Screen())
		}
	}
	o.wantSize(payments, 13)
	if op := o.operations()[0]; op.Reason != "the sale" {
		t.Errorf("the journal has %+v", op)
	}
}

func TestAContextMeansWhatItDoesToKubectl(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	depot := string(o.fleet.Clusters["edge/depot"].KubeconfigAs("default"))
	configured := o.write("configured", depot)
	o.configure(func(c *config.Config) {
		c.Accounts = map[string]config.Account{"edge": {Cloud: config.Kubernetes, Kubeconfig: configured, Context: "default"}}
	})
	o.run("list", "--context", "default").exits(0, "edge/default/cache")

	o.env = append(o.env, "KUBECONFIG="+o.write("other", string(o.fleet.Clusters["private/prod"].KubeconfigAs("default"))))
	o.run("cordon", "edge/default/cache", "--all", "--yes", "--context", "default").exits(2, "to kubectl", configured)
	o.run("list", "--context", "default", "--config", os.DevNull).exits(0, "default/default/web")

	o.write("other", depot)
	o.run("doctor", "--context", "default").exits(0, "kubectl's usual files")
}

func TestACordonNamesTheWayRoundACloudThatIsDown(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.fleet.Clouds["private"].Close()
	failed := o.run("cordon", "private/prod/web", "--all", "--yes").exits(1, "KUBECONFIG=", "poolctl --context ")
	_, line, _ := strings.Cut(failed.stderr, "KUBECONFIG=")
	advice := strings.Fields("KUBECONFIG=" + line)
	context := advice[len(advice)-1]
	o.run("list", "--context", context).exits(2, "set KUBECONFIG") // every cluster's file has that name
	o.env = append(o.env, advice[0])
	pools := decode[[]listed](o.run("list", "web", "--context", context, "-o", "json").exits(0))
	o.run("cordon", pools[0].Ref, "--all", "--yes", "--context", context).exits(0)
	if cordoned := o.fleet.Clusters["private/prod"].Cordoned(); len(cordoned) != 4 {
		t.Errorf("cordoned %v", cordoned)
	}
}

func TestAContextNeedsNoConfig(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	cluster := o.fleet.Clusters["edge/depot"]
	o.write(".kube/config", string(cluster.KubeconfigAs("depot")))
	o.env = append(o.env, "POOLCTL_CONFIG=")
	o.run("list", "--context", "deopt").exits(2, `did you mean "depot"`)
	pools := decode[[]listed](o.run("list", "cache", "--context", "depot", "-o", "json").exits(0))
	o.run("cordon", pools[0].Ref, "--all", "--yes", "--context", "depot").exits(0)
	if cordoned := cluster.Cordoned(); len(cordoned) != 4 || !strings.Contains(cordoned[0], "cache") || len(o.operations()) != 1 {
		t.Errorf("cordoned %v", cordoned)
	}
	// An operation knows its context.
	o.run("ops", "report").exits(0, "is still cordoned")
	o.run("undo", o.operations()[0].ID, "--yes").exits(0)
	if cordoned := cluster.Cordoned(); len(cordoned) > 0 {
		t.Errorf("%v is still cordoned", cordoned)
	}
	if _, err := os.Stat(o.home + "/.config"); err == nil {
		t.Error("a config folder was made")
	}
}
