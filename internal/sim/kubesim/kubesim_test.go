package kubesim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/poolctl/internal/sim"
)

// fixture is a cluster with nodes n0, n1 and so on, in zones z0 and z1, and client-go's way in.
type fixture struct {
	*Cluster
	t   *testing.T
	api *rest.RESTClient
}

func start(t *testing.T, nodes int) fixture {
	f := fixture{Cluster: Start(Quick), t: t}
	t.Cleanup(f.Close)
	for i := range nodes {
		f.Join(machine(i))
	}
	f.api = f.client(runtime.ContentTypeProtobuf, func(*rest.Config) {})
	return f
}

func machine(i int) sim.Machine {
	return sim.Machine{NodeName: fmt.Sprint("n", i), Zone: fmt.Sprint("z", i%2)}
}

func (f fixture) client(media string, edit func(*rest.Config)) *rest.RESTClient {
	config := must(clientcmd.RESTConfigFromKubeConfig(f.Kubeconfig()))
	config.GroupVersion, config.APIPath, config.QPS = &corev1.SchemeGroupVersion, "/api", -1
	config.ContentType, config.NegotiatedSerializer = media, f.codecs.WithoutConversion()
	edit(config)
	return must(rest.RESTClientFor(config))
}

func (f fixture) do(request *rest.Request, reply runtime.Object) error {
	result := request.MaxRetries(0).Do(f.t.Context())
	if reply == nil {
		return result.Error()
	}
	return result.Into(reply)
}

func (f fixture) evict(name string, options *metav1.DeleteOptions) error {
	body := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: name}, DeleteOptions: options}
	return f.do(f.api.Post().Namespace("default").Resource("pods").Name(name).SubResource("eviction").Body(body), nil)
}

func (f fixture) expect(code int, err error) {
	f.t.Helper()
	if got := max(int(statusOf(err).Code), http.StatusOK); got != code {
		f.t.Fatalf("got %d (%v), want %d", got, err, code)
	}
}

func (f fixture) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("never saw " + what)
		}
	}
}

func (f fixture) expectWorkloads(node string, want ...string) {
	f.t.Helper()
	var got []string
	for _, p := range f.Pods(node) {
		got = append(got, p.Workload)
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("node %q has %v, want %v", node, got, want)
	}
}

func TestPagesAreOneSnapshot(t *testing.T) {
	f := start(t, 6)
	var names []string
	var page corev1.NodeList
	for first := true; first || page.Continue != ""; first = false {
		request := f.api.Get().Resource("nodes").Param("limit", "2").Param("labelSelector", corev1.LabelTopologyZone+"=z0").Param("continue", page.Continue)
		page = corev1.NodeList{}
		f.expect(200, f.do(request, &page))
		for _, n := range page.Items {
			names = append(names, n.Name)
		}
		f.Leave(machine(4))
	}
	if diff := cmp.Diff([]string{"n0", "n2", "n4"}, names); diff != "" {
		t.Error(diff)
	}

	f.expect(200, f.do(f.api.Get().Resource("nodes").Param("limit", "1"), &page))
	f.Compact()
	f.expect(410, f.do(f.api.Get().Resource("nodes").Param("continue", page.Continue), nil))
	f.expect(400, f.do(f.api.Get().Resource("pods").Param("fieldSelector", "spec.colour=red"), nil))
}

func TestWatchFollowsASelector(t *testing.T) {
	for _, media := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		f := start(t, 2)
		f.Add(Workload{Kind: Bare, Name: "a", Node: "n0"}, Workload{Kind: Bare, Name: "b", Node: "n1"})
		api := f.client(media, func(*rest.Config) {})
		onNode := func() *rest.Request { return api.Get().Resource("pods").Param("fieldSelector", "spec.nodeName=n0") }
		var list corev1.PodList
		f.expect(200, f.do(onNode(), &list))
		f.expect(200, f.evict("b", nil))
		f.expect(200, f.evict("a", nil))

		events := must(onNode().Param("watch", "true").Param("resourceVersion", list.ResourceVersion).Watch(t.Context()))
		for _, want := range []watch.EventType{watch.Modified, watch.Deleted} {
			event := <-events.ResultChan()
			if p, ok := event.Object.(*corev1.Pod); !ok || event.Type != want || p.Name != "a" || p.DeletionTimestamp == nil {
				t.Fatalf("%s: got %v, want a %s", media, event, want)
			}
		}
		f.Compact()
		if event := <-events.ResultChan(); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
			t.Errorf("%s: got %v after compaction", media, event)
		}
		events.Stop()
	}
}

func TestEvictionAnswers(t *testing.T) {
	f := start(t, 2)
	f.Add(Workload{Kind: StatefulSet, Name: "db", Replicas: 2})
	f.expect(404, f.evict("nobody", nil))
	f.expect(409, f.evict("db-0", metav1.NewPreconditionDeleteOptions("another")))
	f.expect(200, f.evict("db-0", &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))

	f.SetBudget(Budget{Name: "db", MinAvailable: "100%"})
	err := f.evict("db-0", nil)
	f.expect(429, err)
	if cause, _ := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); !strings.Contains(cause.Message, "db needs 2 healthy pods and has 2") {
		t.Errorf("the cause is %q", cause.Message)
	}
	f.SetBudget(Budget{Name: "second", Workload: "db", MaxUnavailable: "1"})
	f.expect(500, f.evict("db-0", nil))

	f.RemoveBudget("default", "db")
	f.Cordon("n0", true)
	f.Cordon("n1", true)
	f.expect(200, f.evict("db-0", nil))
	f.expect(429, f.evict("db-1", nil))
	f.Cordon("n0", false)
	f.await("the budget recover", func() bool { return f.evict("db-1", nil) == nil })
	if fewest := f.FewestHealthy("default", "second"); fewest != 1 {
		t.Errorf("the budget saw %d healthy pods", fewest)
	}
	if first := f.Evictions()[0]; first.Pod != "default/nobody" || first.Status != 404 {
		t.Errorf("the first eviction is %+v", first)
	}
}

func TestUnreadyPodsFollowTheBudgetsPolicy(t *testing.T) {
	f := start(t, 1)
	f.Add(Workload{Kind: StatefulSet, Name: "db", Crashing: true})
	f.SetBudget(Budget{Name: "db", MinAvailable: "1"})
	f.expect(429, f.evict("db-0", nil))
	f.SetBudget(Budget{Name: "db", MinAvailable: "1", AlwaysAllow: true})
	f.expect(200, f.evict("db-0", nil))
}

func TestControllersReplacePods(t *testing.T) {
	f := start(t, 2)
	f.Add(
		Workload{Kind: DaemonSet, Name: "agent"},
		Workload{Kind: Bare, Name: "bare", Node: "n0"},
		Workload{Kind: StatefulSet, Name: "db", Node: "n0"},
		Workload{Kind: Job, Name: "job", Node: "n0"},
		Workload{Name: "web", Node: "n0"},
	)
	before := f.Pods("n0")
	f.Cordon("n0", true)
	for _, p := range before {
		f.expect(200, f.evict(p.Name, nil))
	}
	f.await("every pod settle", func() bool {
		return !slices.ContainsFunc(append(f.Pods("n0"), f.Pods("n1")...), func(p Pod) bool { return !p.Ready })
	})
	f.expectWorkloads("n0", "agent")
	f.expectWorkloads("n1", "agent", "db", "web")
	if successor := f.Pods("n1")[1]; successor.Name != "db-0" || successor.UID == before[2].UID {
		t.Errorf("db-0 came back as %+v", successor)
	}

	f.Leave(machine(0))
	f.Leave(machine(1))
	f.expectWorkloads("", "db", "web")
	if killed := f.Killed(); len(killed) != 2 || killed[0] != "default/db-0" {
		t.Errorf("killed %v", killed)
	}
}

func TestSchedulerHonoursRoomSelectorsTaintsAndVolumes(t *testing.T) {
	f := start(t, 1)
	gpu := machine(1)
	gpu.GPU, gpu.Taints = true, []string{"gpu=yes:NoSchedule"}
	f.Join(gpu)
	f.Add(
		Workload{Name: "big", Replicas: 3, MilliCPU: NodeMilliCPU / 2},
		Workload{Name: "disk", VolumeZone: "z1"},
		Workload{Name: "lost", NodeSelector: map[string]string{"no": "such"}},
		Workload{Name: "train", Replicas: 2, GPUs: 1, Tolerates: []string{"gpu"}},
	)
	f.expectWorkloads("n0", "big", "big")
	f.expectWorkloads("n1", "train")
	f.expectWorkloads("", "big", "disk", "lost", "train")

	fresh := machine(3)
	fresh.Created = time.Now()
	f.Join(fresh)
	f.await("the new node take pods", func() bool { return len(f.Pods("n3")) == 2 })
	f.expectWorkloads("n3", "big", "disk")
}

func TestADeadKubeletHoldsItsPods(t *testing.T) {
	f := start(t, 2)
	f.Add(Workload{Kind: Bare, Name: "held", Node: "n0"}, Workload{Kind: Bare, Name: "free", Node: "n1"})
	f.KillKubelet("n0")
	f.expect(200, f.evict("held", nil))
	f.expect(200, f.evict("free", nil))
	f.await("the later eviction end", func() bool { return f.Drained("n1") })
	f.expectWorkloads("n0", "held")
	f.ReviveKubelet("n0")
	f.await("the held pod go", func() bool { return f.Drained("n0") })
}

func TestPatchChecksTheUIDAndSurvivesARejoin(t *testing.T) {
	f := start(t, 0)
	m := machine(0)
	m.Labels, m.Taints = map[string]string{"old": "x"}, []string{"old:NoSchedule"}
	f.Join(m)
	cordon := func(uid string) error {
		body := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{"by":"me"}},"spec":{"unschedulable":true}}`, uid)
		return f.do(f.api.Patch(types.MergePatchType).Resource("nodes").Name("n0").Body(body), nil)
	}
	f.expect(422, cordon("another"))
	f.expect(200, cordon(f.Nodes()[0].UID))

	m.Labels, m.Taints = map[string]string{"new": "y"}, []string{"new:NoSchedule"}
	f.Join(m)
	n, _ := f.Node("n0")
	wantTaints := []string{"new:NoSchedule", "node.kubernetes.io/unschedulable:NoSchedule"}
	if !n.Cordoned || n.Annotations["by"] != "me" || n.Labels["old"] != "" || n.Labels["new"] != "y" || !slices.Equal(n.Taints, wantTaints) {
		t.Errorf("got %+v", n)
	}
}

func TestDenialShowsInRequestsAndReviews(t *testing.T) {
	f := start(t, 0)
	mayEvict := func() bool {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"}
		f.expect(200, f.do(f.api.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").Body(review), review))
		return review.Status.Allowed
	}
	before := mayEvict()
	f.Deny("create", "pods/eviction")
	if !before || mayEvict() {
		t.Error("the review does not follow Deny")
	}
	f.expect(403, f.evict("any", nil))
	f.expect(401, f.do(f.client(runtime.ContentTypeJSON, func(c *rest.Config) { c.BearerToken = "wrong" }).Get().Resource("nodes"), nil))
}

func TestLeasesAreVersioned(t *testing.T) {
	f := start(t, 0)
	const path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}
	f.expect(200, f.do(f.api.Post().AbsPath(path).Body(lease), lease))
	f.expect(409, f.do(f.api.Post().AbsPath(path).Body(lease), nil))
	f.expect(200, f.do(f.api.Put().AbsPath(path, "mine").Body(lease), nil))
	f.expect(409, f.do(f.api.Put().AbsPath(path, "mine").Body(lease), nil))
	f.expect(200, f.do(f.api.Delete().AbsPath(path, "mine"), nil))
	f.expect(404, f.do(f.api.Get().AbsPath(path, "mine"), nil))
}

func TestFaults(t *testing.T) {
	f := start(t, 1)
	f.Add(Workload{Kind: Bare, Name: "a"})
	for fault, code := range map[sim.Fault]int{sim.Throttle: 429, sim.ServerError: 500, sim.Expired: 401, sim.Forbidden: 403, sim.ProxyPage: 502} {
		f.Inject(func(sim.Request) sim.Fault { return fault })
		f.expect(code, f.evict("a", nil))
	}
	f.Inject(func(sim.Request) sim.Fault { return sim.LoseReply })
	if err := f.evict("a", nil); err == nil || len(f.Evictions()) != 1 {
		t.Errorf("a lost reply gave %v after %v", err, f.Evictions())
	}

	ctx, giveUp := context.WithCancel(t.Context())
	f.Inject(func(sim.Request) sim.Fault {
		giveUp()
		return sim.Hang
	})
	if f.api.Get().Resource("nodes").Do(ctx).Error() == nil {
		t.Error("a hung request was answered")
	}
}
