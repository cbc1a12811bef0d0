package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
)

const patchesAtOnce = 16

// cordon journals the cordons that will be its own, and then sets them.
func (r *run) cordon(ctx context.Context, wanted []pool.NodeRef) error {
	var nodes []pool.Node
	err := r.retry(ctx, func() error {
		all, err := onCluster(ctx, r.Engine, r.op.Plan.Ref, (*kube.Client).Nodes)
		if err == nil {
			nodes, err = present(wanted, all)
		}
		return err
	})
	if err != nil {
		return err
	}
	var there, ours []pool.NodeRef
	for _, node := range nodes {
		if there = append(there, node.Ref()); !node.Cordoned {
			ours = append(ours, node.Ref())
		}
	}
	if gone := without(wanted, there); len(gone) > 0 {
		r.notef("no longer in the cluster: %s", pool.Few(plan.NodeNames(gone)))
	}
	if err := r.record(record{Type: recordCordon, Nodes: ours}); err != nil {
		return err
	}
	return r.patch(ctx, ours, (*kube.Client).SetCordon, true)
}

// lift takes cordons or holds off, and journals that afterwards.
func (r *run) lift(ctx context.Context, kind recordType, nodes []pool.NodeRef) error {
	set := (*kube.Client).SetCordon
	if kind == recordRelease {
		set = (*kube.Client).SetHold
	}
	if err := r.patch(ctx, nodes, set, false); err != nil {
		return err
	}
	return r.record(record{Type: kind, Nodes: nodes})
}

func (r *run) uncordonAfterFailure() {
	ctx, cancel := context.WithTimeout(r.life, time.Minute)
	defer cancel()
	nodes := r.op.surviving(r.op.Marks.Cordoned)
	if err := r.lift(ctx, recordUncordon, nodes); err != nil {
		r.notef("could not uncordon: %v", err)
	} else if len(nodes) > 0 {
		r.notef("uncordoned %s", pool.Few(plan.NodeNames(nodes)))
	}
}

// patch sets or clears one mark on each node that is still there.
func (r *run) patch(ctx context.Context, nodes []pool.NodeRef, set func(*kube.Client, context.Context, pool.NodeRef, bool) error, on bool) error {
	return r.retry(ctx, func() error {
		client, err := r.fleet.Kube(ctx, r.op.Plan.Ref)
		if err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(patchesAtOnce)
		for _, node := range nodes {
			group.Go(func() error {
				if err := set(client, ctx, node, on); cloud.KindOf(err) != cloud.NotFound {
					return err
				}
				return nil
			})
		}
		return group.Wait()
	})
}

// holdAll keeps the autoscaler off every node of the pool that nobody has held yet.
func (r *run) holdAll(ctx context.Context) error {
	var members []pool.Member
	err := r.retry(ctx, func() (err error) {
		members, err = r.members(ctx, true)
		return err
	})
	if err != nil {
		return err
	}
	var nodes []pool.NodeRef
	for _, m := range members {
		if m.Node != nil && !m.Node.Held {
			nodes = append(nodes, m.Node.Ref())
		}
	}
	if err := r.record(record{Type: recordHold, Nodes: nodes}); err != nil {
		return err
	}
	return r.patch(ctx, nodes, (*kube.Client).SetHold, true)
}

func (r *run) drain(ctx context.Context, step plan.Step) error {
	options := r.op.Plan.Intent.Drain
	request := kube.DrainRequest{
		Nodes: step.Nodes, Parallel: cmp.Or(options.Parallel, plan.DefaultParallel), GracePeriod: options.GracePeriod,
		MayLose: step.MayLose, SkipDead: r.skipDead, Retry: 10 * r.timing.Poll,
	}
	if preview := r.op.Plan.Preview; preview != nil {
		request.Order = preview.Order
	}
	return r.retry(ctx, func() error {
		client, err := r.fleet.Kube(ctx, r.op.Plan.Ref)
		if err != nil {
			return err
		}
		return client.Drain(ctx, request, r.reportDrain)
	})
}

// reportDrain journals each node's change, with words for those worth a line in a log.
func (r *run) reportDrain(nodes []kube.NodeProgress) {
	for _, node := range nodes {
		known := r.op.current().Nodes
		var was kube.NodeProgress
		if i := slices.IndexFunc(known, func(n kube.NodeProgress) bool { return n.Node == node.Node }); i >= 0 {
			was = known[i]
		}
		rec := record{Type: recordProgress, Progress: []kube.NodeProgress{node}}
		switch {
		case node == was:
			continue
		case node.Done && !was.Done && node.Abandoned > 0:
			rec.Text = fmt.Sprintf("%s: %s, as its kubelet is dead", node.Node, node.Outcome())
		case node.Done && !was.Done:
			rec.Text = fmt.Sprintf("%s is empty; %s left it", node.Node, pool.Count(node.Total, "pod"))
		case node.Waiting != "" && node.Waiting != was.Waiting:
			rec.Text = node.Node + ": " + node.Waiting
		}
		_ = r.record(rec) // the next change finds the journal broken
	}
}

// awaitReady waits for the nodes that the plan has added.
func (r *run) awaitReady(ctx context.Context, step plan.Step) error {
	old, answered := r.op.Plan.Baseline.Holds(), time.Now()
	err := r.until(ctx, func() (string, error) {
		if r.pool.Ref.ID == "" { // just created
			ref := r.pool.Ref
			ref.ID = r.op.CreatedID
			created, err := r.fleet.Get(ctx, ref)
			if err != nil {
				return "", err
			}
			r.pool = created
		}
		roster, err := r.fleet.Join(ctx, r.pool)
		if err != nil {
			return "", err
		}
		// With no old nodes to recognise it by, the right cluster looks wrong until a new one joins.
		if roster.KubeErr != nil && cloud.AsError(roster.KubeErr).Code != fleet.WrongCluster {
			if step.Optional && (!cloud.KindOf(roster.KubeErr).Transient() || time.Since(answered) > r.settle(r.op.Plan)) {
				r.notef("the machines run, but whether their nodes are Ready is unknown: %v", roster.KubeErr)
				return "", nil
			}
			return "", roster.KubeErr
		}
		answered = time.Now()
		return readiness(roster.Members, old, step.Count+r.refills(roster.Members, old), r.op.StartedAt)
	})
	if err == nil && step.Hold {
		return r.holdAll(ctx)
	}
	return err
}

func readiness(members []pool.Member, old func(pool.Member) bool, want int, since time.Time) (waiting string, err error) {
	ready := 0
	var late []string
	for _, m := range members {
		switch {
		case m.Leaving(), old(m):
		case m.Node != nil && m.Node.Ready:
			ready++
		case m.Node != nil:
			late = append(late, m.Name()+" is not Ready")
		case m.Machine.State == pool.MachineFailed && m.Machine.Created.After(since):
			err = fmt.Errorf("the new machine %s has failed: %s", m.Name(), cmp.Or(m.Machine.Reason, "the cloud gives no reason"))
		default:
			late = append(late, m.Name()+" has not joined")
		}
	}
	if ready >= want {
		return "", nil
	}
	waiting = fmt.Sprintf("%d of %d Ready", ready, want)
	if late != nil {
		waiting += "; " + pool.Few(late)
	}
	return waiting, err
}
