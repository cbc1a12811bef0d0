//go:build lab

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/poolctl/test/term"
)

func TestLabInitThenTheDashboardShowsThePoolsOfBoth(t *testing.T) {
	u := newUser(t)
	install := func(variable, file, place string) string {
		text, err := os.ReadFile(filepath.Join(os.Getenv(variable), file))
		if err != nil {
			t.Fatalf("%s must name a lab's folder, as under `make test-lab`: %v", variable, err)
		}
		return u.write(place, string(text))
	}
	install("POOLCTL_MAGNUM_LAB", "clouds.yaml", ".config/openstack/clouds.yaml")
	addIdleNode(t, install("POOLCTL_KUBE_LAB", "kubeconfig", ".kube/config"), "newcomers")

	choice := term.Start(t, u.command("init"), 120, 40)
	choice.Await("lab (magnum)", "lab-appcred (magnum)", "kube-lab (kubernetes)")
	choice.Type(term.Enter)
	if code := choice.Wait(); code != 0 {
		t.Fatalf("exit %d:\n%s", code, choice.Screen())
	}
	term.Start(t, u.command(), 120, 60).Await(" lab/prod/web ", " lab/staging/web ", " kube-lab/kube-lab/newcomers ")

	// Three of the entries in clouds.yaml lead to one project.
	u.run("doctor").exits(0, "lab/prod and lab-appcred/prod are the same cluster", "may cordon and evict")
}

// addIdleNode gives the lab a pool of one node, on which no other test's pods can land.
func addIdleNode(t *testing.T, kubeconfig, pool string) {
	t.Helper()
	access, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(access)
	if err != nil {
		t.Fatal(err)
	}
	send := func(method, path, body string) {
		request, err := http.NewRequest(method, access.Host+"/api/v1/nodes"+path, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", "application/json")
		reply, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode >= http.StatusBadRequest {
			t.Fatalf("%s %s: %s", method, request.URL, reply.Status)
		}
	}
	send(http.MethodPost, "", fmt.Sprintf(`{
		"metadata": {"name": %[1]q, "labels": {"eks.amazonaws.com/nodegroup": %[1]q}},
		"spec": {"taints": [{"key": %[1]q, "effect": "NoSchedule"}]}
	}`, pool))
	t.Cleanup(func() { send(http.MethodDelete, "/"+pool, "") })
}
