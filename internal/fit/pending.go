package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// Pending works out how many unscheduled pods new nodes like template could
// take, and how many nodes that needs. DaemonSet pods that have a node count as
// each new node's overhead. If the template's size is unknown, only its labels
// and taints are considered.
func Pending(pods []workload.Pod, template pool.Node) (demand Demand) {
	daemons := daemonsAmong(pods, func(string) bool { return true })
	empty := newCluster(nil).addNew(template, daemons)
	empty.Labels[corev1.LabelHostname], empty.number = "unused", 0 // or it would pass for the first new node
	waiting := waitingAmong(pods)
	slices.SortStableFunc(waiting, largestFirst(template.Allocatable))

	c := newCluster(nil)
	for _, pod := range waiting {
		c.repellersOf(pod)
	}
	var f *filter
	var first int // the nodes before it have refused this pod's twins
	for _, pod := range waiting {
		if !f.serves(pod) {
			f, first = c.filterFor(pod), 0
		}
		if f.unsuited(empty) != "" || sizeKnown(template) && f.refusal(empty) != "" {
			continue
		}
		demand.Pods++
		if !sizeKnown(template) {
			continue
		}
		for first < len(c.nodes) && f.refusal(c.nodes[first]) != "" {
			first++
		}
		if first == len(c.nodes) {
			c.addNew(template, daemons)
		}
		r := &resident{Pod: pod}
		c.residents.add(r)
		c.place(f, r, c.nodes[first])
	}
	demand.Nodes = len(c.nodes)
	return demand
}

// waitingAmong returns copies of the unscheduled pods, with only the rules that
// one kind of node can answer: those about zones and other pods need the whole cluster.
func waitingAmong(pods []workload.Pod) (waiting []*workload.Pod) {
	reduced := map[*workload.Rules]*workload.Rules{}
	for _, pod := range pods {
		rules := rulesOf(&pod)
		if pod.Node != "" || !pod.Live() || pod.Daemon || rules.Gated {
			continue
		}
		if reduced[rules] == nil {
			local := *rules
			local.Affinity, local.Spread = nil, nil
			local.AntiAffinity = slices.DeleteFunc(slices.Clone(rules.AntiAffinity), func(t corev1.PodAffinityTerm) bool {
				return t.TopologyKey != corev1.LabelHostname
			})
			reduced[rules] = &local
		}
		pod.Rules = reduced[rules]
		waiting = append(waiting, &pod)
	}
	return waiting
}
