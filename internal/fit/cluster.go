package fit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// node is a node with what has been placed on it.
type node struct {
	pool.Node
	used    pool.Resources
	ports   []corev1.ContainerPort
	leaving bool
}

// resident is a pod on a node.
type resident struct {
	*workload.Pod
	on *node
}

// cluster is a snapshot in the form that placing pods needs.
type cluster struct {
	nodes     []*node
	residents podIndex
	volumes   map[workload.Claim]*corev1.NodeSelector
	// repellers are the anti-affinity terms of all pods, which keep newcomers away too.
	repellers map[ruleOwner][]*repeller
	// repellersBy files them under a label that they demand, or else under the zero label.
	repellersBy map[label][]*repeller
	// twins is kept for the workloads that are being placed.
	twins map[workloadID]*twins
	// domains remembers the values that nodes have for a label.
	domains map[string]map[string]int
	// cursor is where the next search for a node begins.
	cursor int
}

type label struct{ key, value string }

type ruleOwner struct {
	namespace string
	rules     *workload.Rules
}

// repeller is one anti-affinity term, and the domains where pods that carry it live.
type repeller struct {
	term
	domains map[string]bool
}

func newCluster(volumes map[workload.Claim]*corev1.NodeSelector) *cluster {
	return &cluster{
		volumes: volumes, repellers: map[ruleOwner][]*repeller{}, repellersBy: map[label][]*repeller{},
		twins: map[workloadID]*twins{}, domains: map[string]map[string]int{},
	}
}

// addNew adds a node that does not exist yet, with the pods that every such node runs.
func (c *cluster) addNew(template pool.Node, daemons []*workload.Pod) *node {
	n := &node{Node: template}
	n.Name = fmt.Sprintf("new node %d", len(c.nodes))
	n.Ready, n.Cordoned = true, false
	n.Taints = slices.DeleteFunc(slices.Clone(n.Taints), passing)
	n.Labels = map[string]string{corev1.LabelOSStable: "linux"}
	if n.Zone != "" {
		n.Labels[corev1.LabelTopologyZone] = n.Zone
	}
	if n.Type != "" {
		n.Labels[corev1.LabelInstanceTypeStable] = n.Type
	}
	maps.Copy(n.Labels, template.Labels)
	n.Labels[corev1.LabelHostname] = n.Name
	if n.Allocatable.Pods == 0 {
		const kubeletDefault = 110
		n.Allocatable.Pods = kubeletDefault
	}
	c.nodes = append(c.nodes, n)
	for _, daemon := range daemons {
		c.settle(daemon, n)
	}
	return n
}

func (c *cluster) settle(pod *workload.Pod, n *node) {
	add(&n.used, pod)
	n.ports = append(n.ports, rulesOf(pod).HostPorts...)
	c.residents.add(resident{pod, n})
	if t := c.twins[workloadOf(pod)]; t != nil {
		t.onNode[n]++
		t.inZone[n.Zone]++
	}
	for _, r := range c.repellersOf(pod) {
		if domain, ok := n.Labels[r.topologyKey]; ok {
			r.domains[domain] = true
		}
	}
}

func (c *cluster) repellersOf(pod *workload.Pod) []*repeller {
	terms := rulesOf(pod).AntiAffinity
	if len(terms) == 0 {
		return nil
	}
	owner := ruleOwner{pod.Namespace, pod.Rules}
	if c.repellers[owner] == nil {
		for _, t := range terms {
			r := &repeller{affinityTerm(pod, t), map[string]bool{}}
			var filed label
			for demanded := range r.demands {
				filed = demanded
			}
			c.repellers[owner], c.repellersBy[filed] = append(c.repellers[owner], r), append(c.repellersBy[filed], r)
		}
	}
	return c.repellers[owner]
}

// repellersAgainst returns the anti-affinity terms that pick a pod.
func (c *cluster) repellersAgainst(pod *workload.Pod) []*repeller {
	found := slices.Clone(c.repellersBy[label{}])
	for key, value := range pod.Labels {
		found = append(found, c.repellersBy[label{key, value}]...)
	}
	return slices.DeleteFunc(found, func(r *repeller) bool { return !r.matches(pod) })
}

// daemonsAmong returns the DaemonSet and mirror pods of whichever node has the most.
func daemonsAmong(pods []workload.Pod, counts func(node string) bool) (most []*workload.Pod) {
	byNode := map[string][]*workload.Pod{}
	for i := range pods {
		if pod := &pods[i]; (pod.Daemon || pod.Mirror) && pod.Live() && pod.Node != "" && counts(pod.Node) {
			byNode[pod.Node] = append(byNode[pod.Node], pod)
			if len(byNode[pod.Node]) > len(most) {
				most = byNode[pod.Node]
			}
		}
	}
	return most
}

// term picks pods by namespace and labels, and groups nodes into domains by one label.
type term struct {
	selector labels.Selector
	// namespaces picks by name when inNamespace is nil, and in addition to it otherwise.
	namespaces  []string
	inNamespace labels.Selector
	topologyKey string
}

func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

func affinityTerm(pod *workload.Pod, t corev1.PodAffinityTerm) term {
	parsed := term{selector: selectorOf(t.LabelSelector), namespaces: t.Namespaces, topologyKey: t.TopologyKey}
	if t.NamespaceSelector != nil {
		parsed.inNamespace = selectorOf(t.NamespaceSelector)
	} else if len(t.Namespaces) == 0 {
		parsed.namespaces = []string{pod.Namespace}
	}
	return parsed
}

// matches knows only one label of a namespace: its name.
func (t term) matches(pod *workload.Pod) bool {
	return (slices.Contains(t.namespaces, pod.Namespace) ||
		t.inNamespace != nil && t.inNamespace.Matches(labels.Set{corev1.LabelMetadataName: pod.Namespace})) &&
		t.selector.Matches(labels.Set(pod.Labels))
}

// demands yields the labels that every pod picked by the term has.
func (t term) demands(yield func(label) bool) {
	requirements, _ := t.selector.Requirements()
	for _, requirement := range requirements {
		if value, exact := t.selector.RequiresExactMatch(requirement.Key()); exact && !yield(label{requirement.Key(), value}) {
			return
		}
	}
}

// podIndex finds the pods that a term picks, without a pass over all of them for each term.
type podIndex struct {
	all []resident
	// byLabel is filled for a key when a term first asks for it.
	byLabel map[string]map[string][]resident
}

func (x *podIndex) add(r resident) {
	x.all = append(x.all, r)
	for key, byValue := range x.byLabel {
		if value, ok := r.Labels[key]; ok {
			byValue[value] = append(byValue[value], r)
		}
	}
}

func (x *podIndex) labelled(key, value string) []resident {
	if x.byLabel[key] == nil {
		byValue := map[string][]resident{}
		for _, r := range x.all {
			if value, ok := r.Labels[key]; ok {
				byValue[value] = append(byValue[value], r)
			}
		}
		if x.byLabel == nil {
			x.byLabel = map[string]map[string][]resident{}
		}
		x.byLabel[key] = byValue
	}
	return x.byLabel[key][value]
}

func (x *podIndex) each(t term, visit func(resident)) {
	candidates := x.all
	for demanded := range t.demands {
		if fewer := x.labelled(demanded.key, demanded.value); len(fewer) < len(candidates) {
			candidates = fewer
		}
	}
	for _, r := range candidates {
		if t.matches(r.Pod) {
			visit(r)
		}
	}
}
