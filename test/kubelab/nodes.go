package kubelab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"example.com/poolctl/internal/sim"
)

// What every node offers to pods.
const (
	NodeMilliCPU  = 8000
	NodeMemoryMiB = 32 << 10
)

var _ sim.Kubernetes = (*Lab)(nil)

// Join registers a machine's node, or updates its labels, taints and version. The node soon turns Ready.
func (l *Lab) Join(m sim.Machine) {
	l.forCloud("register "+m.NodeName, func() error {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.NodeName}, Spec: corev1.NodeSpec{ProviderID: m.ProviderID}}
		describe(node, m)
		if _, err := l.Core.Nodes().Create(l.ctx, node, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			node, err := l.Core.Nodes().Get(l.ctx, m.NodeName, metav1.GetOptions{})
			if err != nil {
				return err
			}
			describe(node, m)
			if node, err = l.Core.Nodes().Update(l.ctx, node, metav1.UpdateOptions{}); err != nil {
				return err
			}
			describe(node, m)
			_, err = l.Core.Nodes().UpdateStatus(l.ctx, node, metav1.UpdateOptions{})
			return err
		})
	})
}

func describe(node *corev1.Node, m sim.Machine) {
	node.Labels = map[string]string{
		testLabel: "true", corev1.LabelHostname: m.NodeName, corev1.LabelOSStable: "linux",
		corev1.LabelTopologyZone: m.Zone, corev1.LabelInstanceTypeStable: m.Type,
	}
	maps.DeleteFunc(node.Labels, func(_, value string) bool { return value == "" })
	maps.Copy(node.Labels, m.Labels)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return !strings.HasPrefix(t.Key, "node.kubernetes.io/") })
	for _, taint := range m.Taints {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.OperatingSystem = cmp.Or(m.Version, "v1.34.3"), "linux"
	if m.Address != "" {
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: m.Address}}
	}
	if m.GPU && node.Status.Capacity == nil {
		node.Status.Capacity = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
	}
}

// Leave deletes a machine's node and, sooner than the garbage collector would, its pods.
func (l *Lab) Leave(m sim.Machine) {
	l.forCloud("remove "+m.NodeName, func() error {
		pods, err := l.Core.Pods("").List(l.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + m.NodeName})
		if err != nil {
			return err
		}
		err = unlessGone(l.Core.Nodes().Delete(l.ctx, m.NodeName, metav1.DeleteOptions{}))
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil && !perNode(pod) {
				l.killed = append(l.killed, pod.Namespace+"/"+pod.Name)
			}
			err = errors.Join(err, unlessGone(l.Core.Pods(pod.Namespace).Delete(l.ctx, pod.Name, *metav1.NewDeleteOptions(0))))
		}
		return err
	})
}

// forCloud runs on a simulator's goroutine, which may not stop the test and may outlive it.
func (l *Lab) forCloud(what string, do func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if err := do(); err != nil {
		l.t.Errorf("kube lab: %s: %v", what, err)
	}
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Killed names the pods whose machine was taken from under them, undrained.
func (l *Lab) Killed() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.killed)
}

// AddNodes adds Ready nodes PREFIX-0, PREFIX-1 and so on, labelled pool=PREFIX, and returns their names.
func (l *Lab) AddNodes(prefix string, count int) (names []string) {
	l.t.Helper()
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%d", prefix, i))
		l.Join(sim.Machine{NodeName: names[i], Labels: map[string]string{"pool": prefix}})
	}
	l.AwaitNodes()
	return names
}

// AwaitNodes waits until the scheduler may use every node that has joined.
func (l *Lab) AwaitNodes() {
	l.t.Helper()
	l.Await("the nodes to be ready", func() bool {
		return !slices.ContainsFunc(l.Nodes(), func(node corev1.Node) bool {
			return node.Status.Allocatable.Pods().IsZero() ||
				slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		})
	})
}

// Nodes lists the nodes, by name.
func (l *Lab) Nodes() []corev1.Node {
	l.t.Helper()
	nodes, err := l.Core.Nodes().List(l.ctx, ours)
	l.must(err)
	return nodes.Items
}

// Cordoned names the nodes that are cordoned.
func (l *Lab) Cordoned() (names []string) {
	l.t.Helper()
	for _, node := range l.Nodes() {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}
