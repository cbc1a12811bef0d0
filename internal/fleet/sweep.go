package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// sweep is how one listing of an account goes.
type sweep struct {
	// only narrows it to some clusters.
	only func(pool.Cluster) bool
	// countFor is how long to wait for Kubernetes' counts; zero does without them.
	countFor time.Duration
	paced    bool
}

// A paced sweep reads one cluster at a time, so that those on screen really come first.
const clustersAtOnce = 8

// list publishes each cluster's rows as they come. A cluster that fails keeps
// its old rows and hides no other's.
func (a *account) list(ctx context.Context, adapter cloud.Adapter, how sweep) *Fault {
	queue, err := a.listClusters(ctx, adapter)
	if err != nil {
		return &Fault{Err: cloud.AsError(err)}
	}
	if how.only != nil {
		queue = slices.DeleteFunc(queue, func(c pool.Cluster) bool { return !how.only(c) })
	}
	slots := make(chan struct{}, clustersAtOnce)
	if how.paced {
		slots = make(chan struct{}, 1)
	}
	var (
		group sync.WaitGroup
		mu    sync.Mutex
		fault *Fault
	)
	for len(queue) > 0 && ctx.Err() == nil {
		slots <- struct{}{}
		mu.Lock()
		rejected := fault.Halted()
		mu.Unlock()
		if rejected {
			break
		}
		next := max(slices.IndexFunc(queue, func(c pool.Cluster) bool { return a.fleet.focused(a.name, c.ID) }), 0)
		cluster := queue[next]
		queue = slices.Delete(queue, next, next+1)
		group.Go(func() {
			pools, err := a.listPools(ctx, adapter, cluster)
			if err != nil {
				mu.Lock()
				fault = fault.with(cluster.Name, cloud.AsError(err))
				mu.Unlock()
			}
			<-slots
			if how.countFor > 0 && len(pools) > 0 {
				a.count(ctx, pools, how.countFor)
			}
		})
	}
	group.Wait()
	return fault
}

// with adds a failed cluster. A rejection outranks other causes, and concerns the whole account.
func (f *Fault) with(cluster string, err *cloud.Error) *Fault {
	switch {
	case f.Halted():
		return f
	case err.Kind == cloud.Credentials:
		return &Fault{Err: err}
	case f == nil:
		f = &Fault{Err: err}
	}
	f.Clusters = append(f.Clusters, cluster)
	slices.Sort(f.Clusters)
	return f
}

func (a *account) listClusters(ctx context.Context, adapter cloud.Adapter) ([]pool.Cluster, error) {
	clusters, err := adapter.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	clusters = slices.Clone(clusters)
	present := map[string]bool{}
	for i := range clusters {
		c := &clusters[i]
		c.Name = cmp.Or(pool.Clean(c.Name), pool.Clean(c.ID), pool.NoCluster)
		present[c.ID] = true
	}
	a.update(func() {
		a.listing.Clusters = slices.Clone(clusters)
		for id := range a.rows {
			if !present[id] {
				a.setRows(id, nil)
			}
		}
	})
	return clusters, nil
}

func (a *account) listPools(ctx context.Context, adapter cloud.Adapter, cluster pool.Cluster) ([]pool.Pool, error) {
	asked := time.Now()
	listed, err := adapter.Pools(ctx, cluster)
	pools := make([]pool.Pool, len(listed))
	for i, p := range listed {
		pools[i] = a.admit(p, cluster, asked)
	}
	completeAt := asked
	if err != nil {
		completeAt = time.Time{}
	}
	a.update(func() { a.mergeRows(cluster.ID, a.withLastCounts(pools), completeAt) })
	return pools, err
}

// PoolsOf reads afresh all the pools of the cluster that holds ref.
func (f *Fleet) PoolsOf(ctx context.Context, ref pool.Ref) ([]pool.Pool, error) {
	a, err := f.account(ref.Account)
	if err != nil {
		return nil, err
	}
	adapter, err := a.open()
	if err != nil {
		return nil, err
	}
	cluster, err := f.Cluster(ctx, ref)
	if err != nil {
		return nil, err
	}
	return a.listPools(ctx, adapter, cluster)
}

// Cluster reads afresh the cluster that holds ref.
func (f *Fleet) Cluster(ctx context.Context, ref pool.Ref) (pool.Cluster, error) {
	a, err := f.account(ref.Account)
	if err != nil {
		return pool.Cluster{}, err
	}
	adapter, err := a.open()
	if err != nil {
		return pool.Cluster{}, err
	}
	clusters, err := a.listClusters(ctx, adapter)
	if err != nil {
		return pool.Cluster{}, err
	}
	if i := slices.IndexFunc(clusters, func(c pool.Cluster) bool { return c.ID == ref.ClusterID }); i >= 0 {
		return clusters[i], nil
	}
	return pool.Cluster{}, cloud.Errorf(cloud.NotFound, "the cluster %s is gone", ref.Cluster)
}
