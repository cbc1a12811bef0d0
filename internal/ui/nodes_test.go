package ui

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/poolctl/internal/sim"
	"example.com/poolctl/internal/sim/acksim"
	"example.com/poolctl/internal/sim/kubesim"
)

func TestDetailShowsNodesTheirPodsAndMachinesThatNeverJoined(t *testing.T) {
	r := newRig(t)
	node := r.blockDrain()
	r.cloud.Group("prod", "web", func(g *sim.Group) {
		g.Duds = 1
		g.Resize(5)
	})
	r.open().press("enter")
	r.until("a machine that never joined, on top", func(string) bool {
		r.shell.top().(*detail).read()
		r.press("g")
		return shows(r.selected(), "not joined")
	})
	r.press("/"+node, "enter", "enter")
	r.expect(node, "shop/cart-", "Running", "100m")
}

func TestMarkedNodesAreCordonedAndUncordoned(t *testing.T) {
	r := newRig(t).openNodes()
	r.press("space", "j", "space")
	r.expect("2 marked")
	r.press("c")
	r.run("Cordon hz/prod/web")
	if diff := cmp.Diff([]string{r.nodes()[0], r.nodes()[2]}, r.cluster.Cordoned()); diff != "" {
		t.Fatal(diff)
	}
	r.press("esc")
	r.expectNo("marked")
	r.press("*U")
	r.run("Uncordon")
	if left := r.cluster.Cordoned(); left != nil {
		t.Errorf("still cordoned: %v", left)
	}
}

func TestAZoneIsDrainedAcrossTheCluster(t *testing.T) {
	r := newRig(t).openNodes()
	const zoneLabel = "topology.kubernetes.io/zone"
	first, _ := r.cluster.Node(r.nodes()[0])
	var want []string
	for _, node := range r.cluster.Nodes() {
		if node.Labels[zoneLabel] == first.Labels[zoneLabel] {
			want = append(want, node.Name)
		}
	}
	r.press("z", "enter")
	r.run("Drain hz/prod/*")
	if diff := cmp.Diff(want, r.cluster.Cordoned()); diff != "" {
		t.Error(diff)
	}
}

func TestLosingAPodNeedsAnExplicitChoice(t *testing.T) {
	r := newRig(t)
	node := r.nodes()[0]
	r.cluster.Add(kubesim.Workload{Kind: kubesim.Bare, Name: "debug", Node: node})
	r.openNodes().press("x", "enter")
	r.await("Remove nodes from hz/prod/web", "debug", "> [ ]", "Agree with space")
	r.press("y")
	r.expectNothingSent()
	r.press("space")
	r.run()
	if r.expectSize("web", 3); slices.Contains(r.nodes(), node) {
		t.Errorf("%s is still there", node)
	}
}

func TestCancelOffersToPutBackWhatWasCordoned(t *testing.T) {
	r := newRig(t)
	r.blockDrain()
	r.openNodes().press("d")
	r.await("shop/cart", "y confirm")
	r.press("y")
	r.await("running", "2 of 2 left", "shop/cart")
	r.press("c", "y")
	r.run("Put back")
	if left := r.cluster.Cordoned(); left != nil {
		t.Errorf("still cordoned: %v", left)
	}
}

func TestANewDashboardShowsUnfinishedWorkFirstAndResumesIt(t *testing.T) {
	r := newRig(t)
	node := r.blockDrain()
	r.openNodes().press("d")
	r.await("y confirm")
	r.press("y")
	r.await("2 of 2 left")
	r.press("c", "y")
	r.await("Put back")

	r.cluster.RemoveBudget("shop", "cart")
	r.launch("", false)
	r.await("Operations", "> cancelled", node, "1 unfinished")
	r.press("r")
	r.run("Resume")
	if !r.cluster.Drained(node) {
		t.Errorf("%s is not drained", node)
	}
}

func TestTheWaitForADeadKubeletCanBeStopped(t *testing.T) {
	r := newRig(t)
	node := r.nodes()[2]
	r.cluster.Add(kubesim.Workload{Name: "cart", Replicas: 2, Node: node})
	r.cluster.KillKubelet(node)
	r.openNodes().expect("> " + node)
	r.press("d")
	r.await("y confirm")
	r.press("y")
	r.await("w stop waiting")
	r.press("w", "y")
	r.await("succeeded")
}

func TestRollReplacesTheMarkedNode(t *testing.T) {
	r := newRig(t).openNodes()
	before := r.nodes()
	r.press("space", "R", "enter")
	r.run("Roll hz/prod/web")
	kept := slices.DeleteFunc(r.nodes(), func(name string) bool { return !slices.Contains(before, name) })
	if diff := cmp.Diff(before[1:], kept); diff != "" {
		t.Error(diff)
	}
	r.expectSize("web", 4)
}

func TestDeleteNeedsTheNameTyped(t *testing.T) {
	r := newRig(t).open()
	r.press("X")
	if !shows(r.await("Delete hz/prod/web", "esc cancel"), "Reading") {
		r.press("enter") // past the cloud's options
	}
	r.await("Type web to confirm")
	r.press("y", "enter")
	r.expectNothingSent()
	r.press("backspace", "web", "enter")
	r.await("succeeded")
	r.expectSize("web", 0)
}

func TestEveryScreenFitsEverySize(t *testing.T) {
	r := newRig(t)
	r.blockDrain()
	r.openNodes()
	look := func(texts ...string) {
		t.Helper()
		r.await(texts...)
		for _, size := range [][2]int{{1, 1}, {minWidth, minHeight}, {61, 15}, {152, 13}, {200, 50}, {80, 24}} {
			r.resize(size[0], size[1])
			if screen := r.screen(); size[0] >= minWidth && !shows(screen, "esc ") {
				t.Errorf("at %v the screen does not say how to leave:\n%s", size, screen)
			}
		}
	}
	for _, visit := range [][2]string{
		{"tab", "[Spec]"}, {"tab", "[Operations]"}, {"tab", "[Nodes 4]"}, {"enter", "shop/cart"}, {"?", "Keys"}, {"esc", "POD"}, {"esc", "NODE"},
		{"e", "Edit"}, {"esc", "NODE"}, {"s", "size"}, {"esc", "NODE"}, {"V", "version"}, {"esc", "NODE"}, {"a", "instances"}, {"esc", "NODE"},
		{"d", "y confirm"}, {"y", "2 of 2 left"}, {"esc", "NODE"}, {"o", "> running"},
	} {
		r.press(visit[0])
		look(visit[1])
	}
}

func TestUpgradeAndAttach(t *testing.T) {
	r := newRig(t).open()
	r.press("V", "enter")
	r.run("Upgrade hz/prod/web")
	r.press("esc", "enter")
	r.resize(200, 50)
	r.await(acksim.ClusterVersion)

	r.press("a", "i-spare", "enter")
	r.run("Attach machines to hz/prod/web", "erase")
	r.expectSize("web", 5)
}
