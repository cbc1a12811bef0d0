//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/test/kubelab"
)

func TestLabAContextIsListedAndDrainedWithNoConfig(t *testing.T) {
	lab := kubelab.Open(t)
	for name, group := range map[string]string{"general-0": "general", "general-1": "general", "batch-0": "batch"} {
		lab.Join(sim.Machine{NodeName: name, Labels: map[string]string{"eks.amazonaws.com/nodegroup": group}})
	}
	lab.AwaitNodes()
	lab.Add(kubelab.Workload{Name: "shop", Replicas: 3, Prefer: []string{"general-0"}}, kubelab.Workload{Name: "logs", Kind: kubelab.DaemonSet})
	lab.SetBudget("shop", 2)
	u := newUser(t)
	t.Cleanup(u.killRunners)
	u.write(".kube/config", string(lab.Kubeconfig()))
	run := func(args ...string) result { return u.run(append(args, "--context", kubelab.Context)...) }
	const general = "kube-lab/kube-lab/general"

	var pools []string
	for _, p := range decode[[]listed](run("list", "-o", "json").exits(0)) {
		pools = append(pools, p.Ref)
	}
	if slices.Sort(pools); !slices.Equal(pools, []string{"kube-lab/kube-lab/batch", general}) {
		t.Errorf("the pools are %v", pools)
	}

	if lab.Drained("general-0") {
		t.Fatal("there is nothing to drain")
	}
	run("drain", general, "general-0", "--yes").exits(0, lab.Namespace+"/shop", "Done")
	if !lab.Drained("general-0") || !slices.Equal(lab.Cordoned(), []string{"general-0"}) {
		t.Errorf("drained: %t, cordoned: %v", lab.Drained("general-0"), lab.Cordoned())
	}

	type node struct {
		Name            string
		Ready, Cordoned bool
	}
	want := []node{{"general-0", true, true}, {"general-1", true, false}}
	if diff := cmp.Diff(want, decode[[]node](run("nodes", general, "-o", "json").exits(0))); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
	if _, err := os.Stat(filepath.Join(u.home, ".config")); err == nil {
		t.Error("a config folder was made")
	}
}
