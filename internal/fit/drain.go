package fit

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// scene is a drain that is being thought through.
type scene struct {
	workload.Snapshot
	arriving []pool.Node
	// leaving has the nodes that still exist, by name; model is the first of them.
	leaving map[string]bool
	model   pool.Node
	evicted []*workload.Pod
}

// Drain previews emptying some nodes, while others, not yet real, arrive. If
// ctx ends first the verdict is Unknown, and all that needs no placing is still there.
func Drain(ctx context.Context, snap workload.Snapshot, leaving []pool.NodeRef, arriving []pool.Node) Preview {
	s := newScene(snap, leaving, arriving)
	movers := slices.DeleteFunc(slices.Clone(s.evicted), func(pod *workload.Pod) bool { return !pod.Moves() })
	unplaced, tight, finished := s.typical(ctx, movers)

	preview := Preview{Verdict: Fits, Unmodelled: s.unmodelled(movers, unplaced), Cautions: s.cautions()}
	switch {
	case !finished:
		preview.Verdict = Unknown
	case len(unplaced) > 0:
		preview.Verdict = TooFull
	}
	if tight {
		preview.Unmodelled = append(preview.Unmodelled, "the order in which pods are scheduled (room is tight: all fit in some orders, and not in others)")
	}

	position := map[string]int{}
	for i, ref := range leaving {
		position[ref.Name] = i
		preview.Nodes = append(preview.Nodes, NodePreview{Node: ref})
	}
	for _, pod := range s.evicted {
		node := &preview.Nodes[position[pod.Node]]
		node.Evicts = append(node.Evicts, pod.PodRef)
		if why, ok := unplaced[pod]; ok {
			node.Unplaced++
			preview.Unplaced = append(preview.Unplaced, Finding{pod.String(), "fits nowhere else: " + why})
		}
		if pod.Bare() {
			preview.Bare = append(preview.Bare, pod.PodRef)
		}
		if pod.LosesData() {
			preview.LocalData = append(preview.LocalData, pod.PodRef)
		}
	}
	covered := coverage(s.Budgets, s.evicted)
	preview.Budgets, preview.Blocked = budgetFindings(covered, unplaced)
	preview.OnlyReplica = s.onlyReplicas(covered)
	return preview
}

func newScene(snap workload.Snapshot, leaving []pool.NodeRef, arriving []pool.Node) *scene {
	s := &scene{Snapshot: snap, arriving: arriving, leaving: map[string]bool{}}
	uids := map[string]string{}
	for _, ref := range leaving {
		uids[ref.Name] = ref.UID
	}
	for _, n := range slices.Backward(snap.Nodes) {
		if uid, ok := uids[n.Name]; ok && (uid == "" || uid == n.UID) {
			s.leaving[n.Name], s.model = true, n
		}
	}
	for i := range snap.Pods {
		if pod := &snap.Pods[i]; s.evicts(pod) {
			s.evicted = append(s.evicted, pod)
		}
	}
	return s
}

func (s *scene) evicts(pod *workload.Pod) bool { return s.leaving[pod.Node] && pod.Evictable() }

// cluster is how things stand once the evicted pods, and those already stopping, have gone.
func (s *scene) cluster(movers []*workload.Pod) *cluster {
	c := newCluster(s.Volumes)
	for _, pod := range movers {
		c.twins[workloadOf(pod)] = &twins{onNode: map[*node]int{}, inZone: map[string]int{}}
	}
	c.residents.all = make([]resident, 0, len(s.Pods))
	byName := make(map[string]*node, len(s.Nodes))
	for _, n := range s.Nodes {
		byName[n.Name] = &node{Node: n, leaving: s.leaving[n.Name]}
		c.nodes = append(c.nodes, byName[n.Name])
	}
	for i := range s.Pods {
		if pod := &s.Pods[i]; byName[pod.Node] != nil && pod.Live() && !s.evicts(pod) {
			c.settle(pod, byName[pod.Node])
		}
	}
	if len(s.arriving) > 0 {
		daemons := daemonsAmong(s.Pods, func(node string) bool { return s.leaving[node] })
		for _, template := range s.arriving {
			if !sizeKnown(template) {
				template.Allocatable = s.model.Allocatable
			}
			c.addNew(template, daemons)
		}
	}
	return c
}

func (s *scene) cautions() (cautions []Finding) {
	for _, n := range s.Nodes {
		if !s.leaving[n.Name] {
			continue
		}
		if n.Held {
			cautions = append(cautions, Finding{n.Name, "is marked for autoscalers to keep"})
		}
		for _, taint := range n.Taints {
			if slices.Contains(drainTaints, taint.Key) {
				cautions = append(cautions, Finding{n.Name, "is already being drained by an autoscaler (" + taint.Key + ")"})
			}
		}
		if n.Dead && slices.ContainsFunc(s.evicted, func(pod *workload.Pod) bool { return pod.Node == n.Name }) {
			cautions = append(cautions, Finding{n.Name, "has a kubelet that no longer reports: its pods will never finish stopping"})
		}
	}
	for _, pod := range s.evicted {
		if pod.Keep != "" && pod.Live() {
			cautions = append(cautions, Finding{pod.String(), "asks not to be evicted (" + pod.Keep + ")"})
		}
		if pod.Moves() && tolerationOf(rulesOf(pod), cordon) != nil {
			cautions = append(cautions, Finding{pod.String(), "tolerates the cordon, so its replacement may come back"})
		}
	}
	return cautions
}

func (s *scene) unmodelled(movers []*workload.Pod, unplaced outcome) []string {
	found := map[string]bool{}
	note := func(applies bool, what string) {
		if applies {
			found[what] = true
		}
	}
	var lowest int32
	for i := range s.Pods {
		if i == 0 || s.Pods[i].Priority < lowest {
			lowest = s.Pods[i].Priority
		}
	}
	note(s.BudgetsUnread && len(s.evicted) > 0, "disruption budgets (they may not be listed)")
	note(slices.ContainsFunc(s.arriving, func(n pool.Node) bool { return !sizeKnown(n) }), "the new nodes' size (taken to be the old ones')")
	for _, pod := range movers {
		rules := rulesOf(pod)
		note(len(pod.Claims) > 0 && s.VolumesUnread, "volume zones (volumes may not be listed)")
		note(len(pod.Claims) > 0, "limits on volumes per node")
		note(rules.Devices, "dynamic resource claims")
		note(unplaced[pod] != "" && pod.Priority > lowest, "preemption of pods with a lower priority")
		note(slices.ContainsFunc(rules.Affinity, needsNamespaceLabels) || slices.ContainsFunc(rules.AntiAffinity, needsNamespaceLabels),
			"namespace selectors in pod affinity")
		if rules.Scheduler != "" {
			found["scheduler "+rules.Scheduler] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func needsNamespaceLabels(t corev1.PodAffinityTerm) bool {
	return t.NamespaceSelector != nil && !selectorOf(t.NamespaceSelector).Empty()
}

// onlyReplicas names the workloads whose ready pods would all be evicted, with no budget to make them take turns.
func (s *scene) onlyReplicas(covered []cover) []string {
	paced := map[*workload.Pod]bool{}
	for _, c := range covered {
		for _, pod := range c.pods {
			paced[pod] = paced[pod] || c.Needed > 0
		}
	}
	serving := func(pod *workload.Pod) bool { return pod.Moves() && pod.Ready && !strings.HasPrefix(pod.Owner, "Job/") }
	exposed := map[workloadID]bool{}
	for _, pod := range s.evicted {
		if serving(pod) {
			id := workloadOf(pod)
			_, second := exposed[id]
			exposed[id] = !second || !paced[pod]
		}
	}
	for i := range s.Pods {
		if pod := &s.Pods[i]; serving(pod) && !s.leaving[pod.Node] {
			delete(exposed, workloadOf(pod))
		}
	}
	var names []string
	for id, down := range exposed {
		if down {
			names = append(names, id.namespace+"/"+id.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type workloadID struct{ namespace, kind, name string }

// workloadOf counts all the ReplicaSets of one Deployment as one.
func workloadOf(pod *workload.Pod) workloadID {
	kind, name, _ := strings.Cut(pod.Owner, "/")
	if hash := pod.Labels["pod-template-hash"]; hash != "" && strings.HasSuffix(name, hash) {
		name = strings.TrimSuffix(name[:len(name)-len(hash)], "-")
	}
	return workloadID{pod.Namespace, kind, name}
}
