package fleet

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

const (
	quickCount   = 3 * time.Second
	patientCount = 20 * time.Second
	// countsLast is how long a row's Kubernetes counts may stand in until new ones come.
	countsLast = 5 * time.Minute
)

// Census is a cluster's nodes and waiting pods, which is all that counts need.
type Census struct {
	Nodes   []pool.Node
	Pending []workload.Pod

	byProvider map[string]int
}

// Census reads the cluster that holds ref, without loading its running pods.
func (f *Fleet) Census(ctx context.Context, ref pool.Ref) (Census, error) {
	return Within(ctx, func(ctx context.Context) (Census, error) {
		client, err := f.Kube(ctx, ref)
		if err != nil {
			return Census{}, err
		}
		var census Census
		var group errgroup.Group
		group.Go(func() error {
			// Someone who may list nodes but not pods still gets the ready counts.
			census.Pending, _ = client.PendingPods(ctx)
			return nil
		})
		group.Go(func() (err error) {
			census.Nodes, err = client.Nodes(ctx)
			return err
		})
		err = group.Wait()
		census.byProvider = indexProviders(census.Nodes)
		return census, err
	})
}

// NodesOf picks a pool's nodes by its hint.
func (c Census) NodesOf(p pool.Pool) []pool.Node {
	if p.Hint.Selector != "" {
		nodes, _ := kube.Select(c.Nodes, p.Hint.Selector) // a selector that does not parse picks none
		return nodes
	}
	var nodes []pool.Node
	for _, provider := range p.Hint.Providers {
		if i, ok := c.byProvider[provider]; ok {
			nodes = append(nodes, c.Nodes[i])
		}
	}
	return nodes
}

// count replaces the cloud's ready counts with Kubernetes' and adds the pending pods.
func (a *account) count(ctx context.Context, pools []pool.Pool, patience time.Duration) {
	ref := pools[0].Ref
	var census Census
	var err error
	if !pools[0].Caps.NoKubernetes && a.contacted(ref) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		census, err = a.fleet.Census(ctx, ref)
		a.noteAccess(ref, err)
	}

	counted, recognised := make(map[string]pool.Status, len(pools)), false
	for _, p := range pools {
		nodes := census.NodesOf(p)
		recognised = recognised || len(nodes) > 0
		counted[p.Ref.ID] = tally(p, nodes, census.Pending)
	}
	// A cluster that knows none of the machines is another one, and its zeros would mislead.
	if err != nil || !recognised {
		for _, p := range pools {
			counted[p.Ref.ID] = p.Status
		}
	}
	a.update(func() {
		rows := slices.Clone(a.rows[ref.ClusterID])
		for i, row := range rows {
			if counts, ok := counted[row.Ref.ID]; ok {
				rows[i].Status = withCounts(row.Status, counts)
			}
		}
		a.setRows(ref.ClusterID, rows)
	})
}

func tally(p pool.Pool, nodes []pool.Node, pending []workload.Pod) pool.Status {
	counts := pool.Status{Ready: new(0), Pending: new(0)}
	if len(pending) > 0 {
		*counts.Pending = fit.Pending(pending, fit.Template(p, nodes)).Pods
	}
	for _, node := range nodes {
		counts.Nodes = append(counts.Nodes, node.Name)
		if node.Ready {
			*counts.Ready++
		}
		if node.Cordoned {
			counts.Cordoned++
		}
	}
	return counts
}

// withLastCounts lets the previous counts stand until count renews them, so
// that rows do not flicker. It needs a.mu.
func (a *account) withLastCounts(pools []pool.Pool) []pool.Pool {
	pools = slices.Clone(pools)
	for i, p := range pools {
		rows := a.rows[p.Ref.ClusterID]
		j, found := slices.BinarySearchFunc(rows, p, byName)
		if found && rows[j].Status.Pending != nil && time.Since(rows[j].FetchedAt) < countsLast {
			pools[i].Status = withCounts(p.Status, rows[j].Status)
		}
	}
	return pools
}

func withCounts(status, counts pool.Status) pool.Status {
	status.Ready, status.Cordoned, status.Pending, status.Nodes = counts.Ready, counts.Cordoned, counts.Pending, counts.Nodes
	return status
}
