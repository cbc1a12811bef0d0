// Package acksim simulates Alibaba Cloud ACK's node pool API (CS 2015-12-15),
// and as much of STS as assuming a role takes.
package acksim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"example.com/poolctl/internal/sim"
)

// Region is where every simulated cluster is.
const Region = "cn-hangzhou"

// The version that clusters run, and the one that seeded nodes do.
const (
	ClusterVersion = "1.32.1-aliyun.1"
	NodeVersion    = "1.31.1-aliyun.1"
)

// ACK is the simulated service. Reach its controls through sim.Cloud.Do.
type ACK struct {
	// Refill makes a removal keep the desired size, as one reference page says it does.
	Refill bool
	// SessionLife is how long the keys of an assumed role last.
	SessionLife time.Duration

	world    *sim.World
	mux      *http.ServeMux
	clusters []*cluster
	tasks    map[string]*task
	keys     map[string]key
	serial   int
}

type cluster struct {
	sim.ClusterSeed
	id    string
	pools []*nodePool
	tasks []*task // oldest first
}

// New returns an account with no clusters.
func New(world *sim.World) sim.Vendor {
	a := &ACK{
		SessionLife: time.Hour, world: world, mux: http.NewServeMux(),
		tasks: map[string]*task{}, keys: map[string]key{KeyID: {secret: KeySecret}},
	}
	const c, p = "/clusters/{cluster}", "/clusters/{cluster}/nodepools/{pool}"
	a.route("GET /api/v1/clusters", "DescribeClustersV1", a.listClusters)
	a.route("GET "+c, "DescribeClusterDetail", a.getCluster)
	a.route("GET /k8s/{cluster}/user_config", "DescribeClusterUserKubeconfig", a.issueKubeconfig)
	a.route("GET "+c+"/nodes", "DescribeClusterNodes", a.listNodes)
	a.route("GET "+c+"/nodepools", "DescribeClusterNodePools", a.listPools)
	a.route("POST "+c+"/nodepools", "CreateClusterNodePool", a.createPool)
	a.route("GET "+p, "DescribeClusterNodePoolDetail", a.getPool)
	a.route("PUT "+p, "ModifyClusterNodePool", a.modifyPool)
	a.route("DELETE "+p, "DeleteClusterNodepool", a.deletePool)
	a.route("PUT "+p+"/node_config", "ModifyNodePoolNodeConfig", a.modifyKubelet)
	a.route("DELETE "+p+"/nodes", "RemoveNodePoolNodes", a.removeNodes)
	a.route("POST "+p+"/attach", "AttachInstancesToNodePool", a.attachNodes)
	a.route("POST "+p+"/upgrade", "UpgradeClusterNodepool", a.upgradeNodes)
	a.route("GET "+c+"/tasks", "DescribeClusterTasks", a.listTasks)
	a.route("GET /tasks/{task}", "DescribeTaskInfo", a.getTask)
	a.route("POST /tasks/{task}/cancel", "CancelTask", a.cancelTask)
	a.mux.HandleFunc("/{$}", a.serveSTS)
	return a
}

func (a *ACK) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.mux.ServeHTTP(w, r) }

// request is an authenticated call, with what its path names.
type request struct {
	*http.Request
	body    []byte
	cluster *cluster
	pool    *nodePool
}

// refusal is the service's error reply.
type refusal struct {
	status        int
	code, message string
}

func invalid(code, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

type handler func(request) (json.RawMessage, *refusal)

func (a *ACK) route(pattern, action string, handle handler) {
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		call, refused := a.admit(r, action)
		var reply json.RawMessage
		if refused == nil {
			reply, refused = handle(call)
		}
		a.answer(w, reply, refused)
	})
}

func (a *ACK) admit(r *http.Request, action string) (request, *refusal) {
	body, _ := io.ReadAll(r.Body) // it is already in memory
	call := request{Request: r, body: body}
	if refused := a.authenticate(r, body); refused != nil {
		return call, refused
	}
	if r.Header.Get("x-acs-action") != action || r.Header.Get("x-acs-version") != "2015-12-15" {
		return call, &refusal{http.StatusNotFound, "InvalidAction.NotFound", "Specified api is not found, please check your url and method."}
	}
	if id := r.PathValue("cluster"); id != "" {
		if call.cluster = find(a.clusters, func(c *cluster) bool { return c.id == id }); call.cluster == nil {
			return call, &refusal{http.StatusNotFound, "ErrorClusterNotFound", "cluster " + id + " not found"}
		}
	}
	if id := r.PathValue("pool"); id != "" {
		if call.pool = find(call.cluster.pools, func(p *nodePool) bool { return p.id == id }); call.pool == nil {
			return call, &refusal{http.StatusNotFound, "ErrorNodePoolNotFound", "nodepool " + id + " not found"}
		}
		if state := call.pool.state(); r.Method != http.MethodGet && state != "active" && state != "delete_failed" {
			return call, invalid("InvalidNodePoolStatus.Forbidden", "cannot operate nodepool in state %s", state)
		}
	}
	return call, nil
}

func (a *ACK) answer(w http.ResponseWriter, reply json.RawMessage, refused *refusal) {
	id := a.newID("REQ-", 12)
	w.Header().Set("Content-Type", "application/json;charset=utf-8")
	w.Header().Set("x-acs-request-id", id)
	if refused != nil {
		w.WriteHeader(refused.status)
		reply = encode(map[string]string{"code": refused.code, "message": refused.message, "requestId": id})
	}
	_, _ = w.Write(reply)
}

// Refuse implements sim.Vendor. These come from the gateway, which capitalises its keys.
func (a *ACK) Refuse(w http.ResponseWriter, _ *http.Request, fault sim.Fault) {
	refused := map[sim.Fault]refusal{
		sim.Throttle:    {http.StatusBadRequest, "Throttling.User", "Request was denied due to user flow control."},
		sim.ServerError: {http.StatusServiceUnavailable, "ServiceUnavailable", "The request has failed due to a temporary failure of the server."},
		sim.Expired:     {http.StatusBadRequest, "InvalidSecurityToken.Expired", "Specified SecurityToken is expired."},
		sim.Forbidden:   {http.StatusForbidden, "Forbidden.RAM", "User not authorized to operate on the specified resource."},
	}[fault]
	if fault == sim.Throttle {
		w.Header().Set("x-acs-retry-after", strconv.FormatInt(max(a.world.Lag.Milliseconds(), 1), 10))
	}
	w.Header().Set("Content-Type", "application/json;charset=utf-8")
	w.WriteHeader(refused.status)
	_, _ = w.Write(encode(map[string]string{"Code": refused.code, "Message": refused.message, "RequestId": a.newID("REQ-", 12)}))
}

// AddCluster implements sim.Vendor.
func (a *ACK) AddCluster(seed sim.ClusterSeed) {
	a.clusters = append(a.clusters, &cluster{ClusterSeed: seed, id: a.newID("c", 32)})
}

func (a *ACK) clusterNamed(name string) *cluster {
	return find(a.clusters, func(c *cluster) bool { return c.Name == name })
}

func (c *cluster) view() json.RawMessage {
	return encode(map[string]string{
		"cluster_id": c.id, "name": c.Name, "region_id": Region, "state": "running",
		"cluster_type": "ManagedKubernetes", "profile": "Default", "current_version": ClusterVersion,
		"master_url": `{"api_server_endpoint":"","intranet_api_server_endpoint":"https://127.0.0.1:6443"}`,
	})
}

func (a *ACK) getCluster(r request) (json.RawMessage, *refusal) { return r.cluster.view(), nil }

func (a *ACK) listClusters(r request) (json.RawMessage, *refusal) {
	clusters := a.clusters
	if region := r.FormValue("region_id"); region != "" && region != Region {
		clusters = nil
	}
	return paging{"clusters", "page_info", "page_number", "page_size"}.reply(r, len(clusters),
		func(i int) json.RawMessage { return clusters[i].view() })
}

func (a *ACK) issueKubeconfig(r request) (json.RawMessage, *refusal) {
	life := 3 * 365 * 24 * time.Hour
	if text := r.FormValue("TemporaryDurationMinutes"); text != "" {
		minutes, _ := strconv.Atoi(text)
		if minutes < 15 || minutes > 4320 {
			return nil, invalid("InvalidParameter", "TemporaryDurationMinutes must be from 15 to 4320")
		}
		life = time.Duration(minutes) * time.Minute
	}
	if r.cluster.Kubernetes == nil {
		return nil, invalid("ErrorClusterState", "the cluster has no API server endpoint")
	}
	return encode(map[string]string{"config": string(r.cluster.Kubernetes.Kubeconfig()), "expiration": stamp(time.Now().Add(life))}), nil
}

// paging holds a listing's names for its items, its summary and its two parameters.
type paging struct{ items, summary, number, size string }

func (p paging) reply(r request, total int, item func(int) json.RawMessage) (json.RawMessage, *refusal) {
	parameter := func(name string, fallback int) int {
		if !r.URL.Query().Has(name) {
			return fallback
		}
		n, _ := strconv.Atoi(r.FormValue(name))
		return n
	}
	number, size := parameter(p.number, 1), parameter(p.size, 10)
	if number < 1 || size < 1 || size > 100 {
		return nil, invalid("InvalidParameter", "%s starts at 1, and %s is from 1 to 100", p.number, p.size)
	}
	items := []json.RawMessage{}
	for i := (number - 1) * size; i < min(number*size, total); i++ {
		items = append(items, item(i))
	}
	return encode(map[string]json.RawMessage{
		p.items:   encode(items),
		p.summary: encode(map[string]int{"page_number": number, "page_size": size, "total_count": total}),
	}), nil
}

func (a *ACK) newID(prefix string, digits int) string {
	a.serial++
	return fmt.Sprintf("%s%0*x", prefix, digits, a.serial)
}

func stamp(t time.Time) string { return t.In(time.FixedZone("CST", 8*60*60)).Format(time.RFC3339) }

func encode[T any](v T) json.RawMessage {
	text, _ := json.Marshal(v) // plain data
	return text
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
