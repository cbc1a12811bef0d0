package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// Prepare plans an intent from a fresh read. It changes nothing, and so works
// in read-only mode. A plan that needs consent is no error; see plan.Need.
func (e *Engine) Prepare(ctx context.Context, ref pool.Ref, in plan.Intent) (plan.Plan, error) {
	return e.prepare(ctx, ref, in, nil)
}

func (e *Engine) prepare(ctx context.Context, ref pool.Ref, in plan.Intent, resume *plan.Resume) (plan.Plan, error) {
	adapter, err := e.fleet.Cloud(ref.Account)
	if err != nil {
		return plan.Plan{}, err
	}
	// Kubernetes is asked beside the cloud, so that it costs no round trip of its own.
	glance, stop := context.WithTimeout(ctx, e.timing.Glance)
	defer stop()
	colleagues := background(func() ([]kube.Announcement, error) { return e.announcements(glance, ref) })
	census := func() (fleet.Census, error) { return e.fleet.Census(glance, ref) }
	if slices.Contains([]plan.Action{plan.Scale, plan.Update, plan.Undo, plan.Create}, in.Action) {
		census = background(census)
	}

	live, err := e.gather(ctx, ref, in, resume, census)
	if err != nil {
		return plan.Plan{}, err
	}
	estimate, cancel := context.WithTimeout(ctx, e.timing.Estimate)
	defer cancel()
	p, err := plan.Make(estimate, in, live, e.guards(ref.Account), adapter)
	if err != nil || p.Empty() {
		return p, err
	}
	if err := e.checkPermissions(ctx, p); err != nil {
		return plan.Plan{}, err
	}
	if in.Action == plan.Roll && adapter.Identity().Temporary {
		p.Notes = append(p.Notes, pool.Notef(pool.Warning, "the credentials are temporary: if they expire and their file has no new ones, the roll stops and can be resumed"))
	}
	announced, _ := colleagues() // advisory: a cluster that will not tell is no obstacle
	e.addCompany(&p, announced)
	return p, nil
}

// background starts fn now, and returns a way to wait for its result.
func background[T any](fn func() (T, error)) func() (T, error) {
	result := sync.OnceValues(fn)
	go func() { _, _ = result() }()
	return result
}

func (e *Engine) gather(ctx context.Context, ref pool.Ref, in plan.Intent, resume *plan.Resume, census func() (fleet.Census, error)) (plan.Live, error) {
	live := plan.Live{Resume: resume}
	completed := resume != nil && resume.Completed
	var err error
	switch {
	case in.Action == plan.Create && (!completed || ref.ID == ""):
		live.Pool, err = e.vacancy(ctx, ref, completed)
	case wholeCluster(ref):
		live.Pool = e.standIn(ref)
	default:
		live.Pool, err = e.fleet.GetResolved(ctx, ref)
		if in.Action == plan.Delete && completed {
			return plan.Live{Pool: e.standIn(ref), Resume: resume}, nil // it may be gone already
		}
	}
	if err != nil {
		return live, err
	}
	if !completed && !wholeCluster(ref) && in.Action != plan.Update { // spare the slow reads
		if err := plan.Possible(live.Pool, in.Action); err != nil {
			return live, err
		}
	}

	depth := plan.Wants(in, live.Pool)
	if resume != nil && in.Action != plan.Create && (len(in.Nodes.Chosen) > 0 || !resume.Left.Empty()) {
		depth = max(depth, plan.RollCall)
	}
	switch depth {
	case plan.PoolOnly:
	case plan.Glance:
		e.glance(ctx, &live, census)
	case plan.RollCall, plan.Survey:
		err = e.callRoll(ctx, &live, depth == plan.Survey && (!in.Drain.Skip || in.Action == plan.Update || in.Action == plan.Upgrade))
	}
	return live, err
}

// glance finds the pool's nodes by its hint. Only when some machine has none is
// the cloud asked which, within the same short time.
func (e *Engine) glance(ctx context.Context, live *plan.Live, census func() (fleet.Census, error)) {
	ctx, cancel := context.WithTimeout(ctx, e.timing.Glance)
	defer cancel()
	var seen fleet.Census
	seen, live.KubeErr = census()
	live.Pending = seen.Pending
	for _, node := range seen.NodesOf(live.Pool) {
		live.Members = append(live.Members, pool.Member{Node: &node})
	}
	switch status := live.Pool.Status; {
	case live.KubeErr != nil:
	case len(live.Members) == 0 && pool.Or(status.Ready, 0) > 0:
		live.KubeErr = errors.New("none of the pool's nodes is in the cluster that the kubeconfig points at")
	case len(live.Members) < pool.Or(status.Existing, 0):
		if roster, err := e.fleet.Join(ctx, live.Pool); err == nil && roster.KubeErr == nil {
			live.Members = roster.Members
		}
	}
}

func wholeCluster(ref pool.Ref) bool { return ref.Name == pool.AllPools && ref.ID == "" }

// standIn is for a ref that no pool answers to: a whole cluster, or one to be created.
func (e *Engine) standIn(ref pool.Ref) pool.Pool {
	account := e.fleet.Config().Accounts[ref.Account]
	return pool.Pool{Ref: ref, Cloud: account.Cloud, Region: account.Region, FetchedAt: time.Now()}
}

// vacancy returns the pool to be created, once its name is seen to be free.
func (e *Engine) vacancy(ctx context.Context, ref pool.Ref, ours bool) (pool.Pool, error) {
	ref.ID = ""
	p := e.standIn(ref)
	cluster, err := e.fleet.Cluster(ctx, ref)
	if err != nil {
		return p, err
	}
	p.Region, p.Caps.Lock = cluster.Region, cmp.Or(cluster.Lock, "create/"+ref.Name)
	if ours {
		return p, nil
	}
	if cluster.NoCreate != "" {
		return p, plan.Refusef("cannot create %s: %s", ref, pool.Clean(cluster.NoCreate))
	}
	pools, err := e.fleet.PoolsOf(ctx, ref)
	if slices.ContainsFunc(pools, func(other pool.Pool) bool { return other.Ref.Name == ref.Name }) {
		return p, plan.Refusef("%s exists already", ref)
	}
	return p, err
}

// callRoll joins machines to nodes and, for a survey, reads the cluster's pods beside that.
func (e *Engine) callRoll(ctx context.Context, live *plan.Live, survey bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ref, pools := live.Pool.Ref, []pool.Pool{live.Pool}
	snapshot := func() (workload.Snapshot, error) { return workload.Snapshot{}, nil }
	if survey && !live.Pool.Caps.NoKubernetes {
		snapshot = background(func() (workload.Snapshot, error) {
			return onCluster(ctx, e, ref, (*kube.Client).Snapshot)
		})
	}
	if wholeCluster(ref) {
		var err error
		if pools, err = e.fleet.PoolsOf(ctx, ref); err != nil || len(pools) == 0 {
			return err
		}
	}
	rosters, err := e.fleet.JoinAll(ctx, pools)
	if err != nil {
		return err
	}
	if wholeCluster(ref) {
		// One pool whose machines never joined says nothing against the cluster.
		live.KubeErr = rosters[0].KubeErr
		for i, roster := range rosters {
			live.Pools = append(live.Pools, plan.PoolMembers{Pool: pools[i], Members: roster.Members})
			if slices.ContainsFunc(roster.Members, func(m pool.Member) bool { return m.Node != nil }) {
				live.KubeErr = nil
			}
		}
	} else {
		live.Members, live.KubeErr = rosters[0].Members, rosters[0].KubeErr
	}
	if live.KubeErr == nil {
		live.Snapshot, live.KubeErr = snapshot()
	}
	return nil
}

// onCluster makes one call to the cluster that holds ref, and returns when ctx ends at the latest.
func onCluster[T any](ctx context.Context, e *Engine, ref pool.Ref, call func(*kube.Client, context.Context) (T, error)) (T, error) {
	return fleet.Within(ctx, func(ctx context.Context) (none T, err error) {
		client, err := e.fleet.Kube(ctx, ref)
		if err != nil {
			return none, err
		}
		return call(client, ctx)
	})
}

// checkPermissions finds out now what would otherwise fail half-way, with nodes cordoned.
func (e *Engine) checkPermissions(ctx context.Context, p plan.Plan) error {
	if !p.Has(plan.StepCordon, plan.StepUncordon, plan.StepHold, plan.StepRelease, plan.StepDrain) {
		return nil
	}
	client, err := e.fleet.Kube(ctx, p.Ref)
	if err != nil {
		return err
	}
	var evictErr error
	var group sync.WaitGroup
	if p.Has(plan.StepDrain) {
		group.Go(func() { evictErr = client.MayEvict(ctx, evictedNamespaces(p.Preview)) })
	}
	if p.Has(plan.StepCordon, plan.StepUncordon, plan.StepHold, plan.StepRelease) {
		err = client.MayCordon(ctx)
	}
	group.Wait()
	// A review that fails for another reason proves nothing, and must not block a rescue.
	for _, denial := range []error{err, evictErr} {
		if cloud.KindOf(denial) == cloud.Permission {
			return plan.Refusef("cannot %s in %s: %v", p.Intent.Action, p.Ref, denial)
		}
	}
	return nil
}

func evictedNamespaces(preview *fit.Preview) []string {
	var namespaces []string
	for _, node := range preview.Nodes {
		for _, pod := range node.Evicts {
			namespaces = append(namespaces, pod.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// Demand says what the pool could do for pending pods, for the scale dialog.
func (e *Engine) Demand(ctx context.Context, p pool.Pool) (fit.Demand, error) {
	ctx, cancel := context.WithTimeout(ctx, e.timing.Glance)
	defer cancel()
	if p.Hint.Selector == "" && p.Hint.Providers == nil { // a row from the cache
		var err error
		if p, err = e.fleet.Get(ctx, p.Ref); err != nil {
			return fit.Demand{}, err
		}
	}
	census, err := e.fleet.Census(ctx, p.Ref)
	if err != nil {
		return fit.Demand{}, fmt.Errorf("pending pods are unknown: %w", err)
	}
	return fit.Pending(census.Pending, fit.Template(p, census.NodesOf(p))), nil
}
