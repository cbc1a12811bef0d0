package fit

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"example.com/poolctl/internal/workload"
)

// nodeChoice is the node selector and affinity of all the pods that share some rules.
type nodeChoice struct {
	rules    *workload.Rules
	affinity *nodeaffinity.LazyErrorNodeSelector
	// answers is by node number. In a large cluster, reading labels again would be most of a preview's time.
	answers []answer
}

type answer struct{ known, selected bool }

func (c *cluster) nodeChoiceOf(pod *workload.Pod) *nodeChoice {
	rules := rulesOf(pod)
	if c.choices[rules] == nil {
		c.choices[rules] = &nodeChoice{rules: rules}
		if rules.NodeAffinity != nil {
			c.choices[rules].affinity = nodeaffinity.NewLazyErrorNodeSelector(rules.NodeAffinity)
		}
	}
	return c.choices[rules]
}

func (c *nodeChoice) selectsAll() bool { return c.affinity == nil && len(c.rules.NodeSelector) == 0 }

func (c *nodeChoice) selects(n *node) bool {
	if c.selectsAll() {
		return true
	}
	if missing := n.number + 1 - len(c.answers); missing > 0 {
		c.answers = append(c.answers, make([]answer, missing)...)
	}
	if !c.answers[n.number].known {
		c.answers[n.number] = answer{true, c.matches(n)}
	}
	return c.answers[n.number].selected
}

func (c *nodeChoice) matches(n *node) bool {
	for key, want := range c.rules.NodeSelector {
		if value, ok := n.Labels[key]; !ok || value != want {
			return false
		}
	}
	return c.affinity == nil || matchesNode(c.affinity, n)
}

func matchesNode(selector *nodeaffinity.LazyErrorNodeSelector, n *node) bool {
	matches, _ := selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}})
	return matches
}
