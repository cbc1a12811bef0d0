//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/test/kubelab"
	"example.com/poolctl/test/term"
)

func TestLabInitThenTheDashboardShowsThePoolsOfBoth(t *testing.T) {
	clouds, err := os.ReadFile(filepath.Join(os.Getenv("POOLCTL_MAGNUM_LAB"), "clouds.yaml"))
	if err != nil {
		t.Fatalf("POOLCTL_MAGNUM_LAB must name the lab's folder, as under `make test-lab`: %v", err)
	}
	cluster := kubelab.Open(t)
	cluster.Join(sim.Machine{NodeName: "newcomer", Labels: map[string]string{"eks.amazonaws.com/nodegroup": "general"}})
	cluster.AwaitNodes()
	u := newUser(t)
	u.write(".config/openstack/clouds.yaml", string(clouds))
	u.write(".kube/config", string(cluster.Kubeconfig()))

	choice := u.terminal("init")
	choice.Await("lab (magnum)", "lab-appcred (magnum)", "kube-lab (kubernetes)")
	choice.Type(term.Enter)
	if code := choice.Wait(); code != 0 {
		t.Fatalf("exit %d:\n%s", code, choice.Screen())
	}
	term.Start(t, u.command(), 120, 60).Await(" lab/prod/web ", " lab/staging/web ", " kube-lab/kube-lab/general ")

	// Three of the entries in clouds.yaml lead to one project.
	u.run("doctor").exits(0, "lab/prod and lab-appcred/prod are the same cluster", "may cordon and evict")
}
