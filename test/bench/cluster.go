package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	poolLabel = "bench/pool"
	// siteLabel keeps a workload on the nodes that were made for it.
	siteLabel = "bench/site"

	nodesPath       = "/api/v1/nodes"
	podsPath        = "/api/v1/namespaces/default/pods"
	deploymentsPath = "/apis/apps/v1/namespaces/default/deployments"
)

// cluster is a real Kubernetes control plane. It is filled through the API,
// many objects at a time: the lab's own seed would take minutes at these sizes.
type cluster struct {
	*bench
	dir, kubeconfig, server string
	client                  *http.Client
}

func (b *bench) cluster() *cluster {
	dir := b.lab("kube-lab", "KUBE_LAB_PORTS=", "KUBE_LAB_AUDIT=")
	c := &cluster{bench: b, dir: dir, kubeconfig: filepath.Join(dir, "kubeconfig")}
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	b.check(err)
	c.server = config.Host
	c.client, err = rest.HTTPClientFor(config)
	b.check(err)
	return c
}

// filledCluster has three pools, and ten running pods on each node. The pods are
// created already bound, which spares the controllers and the scheduler.
func (b *bench) filledCluster(size int) *cluster {
	const podsPerNode = 10
	c, pools := b.cluster(), []string{"batch", "compute", "general"}
	nodes := make([]corev1.Node, size)
	for i := range nodes {
		nodes[i] = newNode("all", pools[i%len(pools)], i)
	}
	c.addNodes(nodes)
	pods := make([]corev1.Pod, size*podsPerNode)
	for i := range pods {
		template := podTemplate(fmt.Sprint("web-", i/100))
		template.Name, template.Spec.NodeName = fmt.Sprintf("%s-%05d", template.Labels["app"], i), nodes[i%size].Name
		pods[i] = corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	}
	create(c, podsPath, pods)
	c.await("the pods to run", func() bool { return len(c.pods("status.phase!=Running")) == 0 })
	return c
}

// asFleet is the cluster as a plain Kubernetes account, whose pools are lab/kube-lab/NAME.
func (c *cluster) asFleet() fleet {
	return c.fleetOf(fmt.Sprintf("[accounts.lab]\ncloud = 'kubernetes'\nkubeconfig = %q\ncontext = 'kube-lab'\npool_label = %q\n", c.kubeconfig, poolLabel))
}

// addNodes returns once they can take pods.
func (c *cluster) addNodes(nodes []corev1.Node) {
	create(c, nodesPath, nodes)
	c.await("the nodes to be ready", func() bool {
		return !slices.ContainsFunc(read[corev1.NodeList](c, nodesPath).Items, func(n corev1.Node) bool {
			return !n.Spec.Unschedulable && len(n.Spec.Taints) > 0
		})
	})
}

// deploy runs replicas on the nodes of a site.
func (c *cluster) deploy(name, site string, replicas int) {
	template := podTemplate(name)
	template.Spec.NodeSelector = map[string]string{siteLabel: site}
	create(c, deploymentsPath, []appsv1.Deployment{{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}})
}

func (c *cluster) awaitDeployments() {
	c.await("the deployments to be ready", func() bool {
		return !slices.ContainsFunc(read[appsv1.DeploymentList](c, deploymentsPath).Items, func(d appsv1.Deployment) bool {
			return d.Status.ReadyReplicas != *d.Spec.Replicas
		})
	})
}

func (c *cluster) pods(fieldSelector string) []corev1.Pod {
	return read[corev1.PodList](c, podsPath+"?limit=500&fieldSelector="+fieldSelector).Items
}

func newNode(site, pool string, number int) corev1.Node {
	name := fmt.Sprintf("node-%s-%04d", pool, number)
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			poolLabel: pool, siteLabel: site, corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelInstanceTypeStable: "m1.xlarge", corev1.LabelTopologyRegion: "lab", corev1.LabelTopologyZone: "lab-" + strconv.Itoa(number/3%3),
		}},
		Spec: corev1.NodeSpec{ProviderID: "lab:///" + name},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("127.1.%d.%d", number/256, number%256)}},
			NodeInfo:  corev1.NodeSystemInfo{KubeletVersion: "v" + kubectlVersion, OperatingSystem: "linux", Architecture: "amd64"},
		},
	}
}

func podTemplate(app string) corev1.PodTemplateSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "main", Image: "example.invalid/app", Resources: corev1.ResourceRequirements{Requests: requests}},
		}},
	}
}

func create[T any](c *cluster, path string, objects []T) {
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(16)
	for _, object := range objects {
		group.Go(func() error {
			body, err := json.Marshal(object)
			if err == nil {
				_, err = c.request(ctx, http.MethodPost, path, body)
			}
			return err
		})
	}
	c.check(group.Wait())
}

func read[T any](c *cluster, path string) (reply T) {
	body, err := c.request(c.ctx, http.MethodGet, path, nil)
	c.check(err)
	c.check(json.Unmarshal(body, &reply))
	return reply
}

func (c *cluster) request(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s", method, path, reply)
	}
	return reply, err
}
