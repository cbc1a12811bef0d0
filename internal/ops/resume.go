package ops

import (
	"context"
	"slices"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
)

// PrepareResume plans what remains of an operation that stopped short, from
// what is live now and under today's guards.
func (e *Engine) PrepareResume(ctx context.Context, id string) (plan.Plan, error) {
	op, err := e.Get(id)
	if err != nil {
		return plan.Plan{}, err
	}
	if !op.Resumable() {
		return plan.Plan{}, plan.Refusef("%s cannot be resumed: %s", op.ID, whyClosed(op))
	}
	resume := &plan.Resume{Left: op.Left, Baseline: op.Plan.Baseline, NodeUIDs: map[string]string{}}
	for _, node := range op.Plan.Nodes() {
		resume.NodeUIDs[node.Name] = node.UID
	}
	inFlight, err := e.inFlight(ctx, op)
	if err != nil {
		return plan.Plan{}, err
	}
	in, written := op.Plan.Intent, []pool.Change(nil)
	for i, step := range op.Plan.Steps {
		if i == inFlight {
			step.Write = op.Steps[i].sent
			resume.InFlight = &step
		}
		if arrived := i == inFlight || op.Steps[i].Done(); step.Write != nil {
			if arrived {
				written = append(written, step.Write.Changes...)
			}
			if string(step.Write.Verb) == string(in.Action) && !slices.Contains([]plan.Action{plan.Update, plan.Remove}, in.Action) {
				resume.Completed = arrived
			}
		}
	}
	// A plan that only closes an operation has no write to show that it was completed.
	resume.Completed = resume.Completed || op.Plan.Has(plan.StepClose)
	var lost []string
	in.Changes = slices.DeleteFunc(slices.Clone(in.Changes), func(c pool.Change) bool {
		_, done := pool.Find(written, c.Path)
		if c.To == pool.Hidden && !done {
			lost = append(lost, string(c.Path))
		}
		return c.To == pool.Hidden || done && !c.Path.Under("size")
	})
	if lost != nil && in.Action == plan.Create {
		return plan.Plan{}, plan.Refusef("%s cannot be resumed, since no journal keeps %s; apply the file again", op.ID, pool.Few(lost))
	}
	p, err := e.prepare(ctx, op.Plan.Ref, in, resume)
	if lost != nil {
		p.Notes = append(p.Notes, pool.Notef(pool.Warning, "no journal keeps a secret, so set %s again with update", pool.Few(lost)))
	}
	p.Resumes, p.Undoes = op.ID, op.Plan.Undoes
	return closing(p), err
}

// closing gives a plan with nothing left to do one step, so that confirming it
// takes the earlier operation off the list.
func closing(p plan.Plan) plan.Plan {
	if p.Empty() {
		p.Steps = []plan.Step{{Kind: plan.StepClose, Verb: "close", Text: "nothing is left to do"}}
	}
	return p
}

func whyClosed(op Operation) string {
	switch {
	case op.FollowedBy != "":
		return op.FollowedBy + " has taken it up"
	case op.Action == "":
		return op.Cause
	}
	return "its state is " + string(op.State)
}

// inFlight returns the step whose write the cloud has and is not known to have
// failed, or -1. A write that may only be slow to show is waited for, unless
// sending it again would do no harm.
func (e *Engine) inFlight(ctx context.Context, op Operation) (int, error) {
	i := op.currentIndex()
	if i < 0 || op.Steps[i].sent == nil || op.Steps[i].failed {
		return -1, nil
	}
	w, receipt := *op.Steps[i].sent, op.Steps[i].receipt
	adapter, err := e.fleet.Cloud(op.Plan.Ref.Account)
	if err != nil {
		return -1, err
	}
	harmless := !w.Once && !receipt.Accepted && (w.Verb == pool.Resize || w.Verb == pool.Update)
	settled := receipt.At.Add(e.settle(op.Plan))
	for {
		late := time.Now().After(settled)
		progress, err := adapter.Check(ctx, op.Plan.Ref, w, receipt)
		switch {
		case err != nil:
			return -1, err
		case progress.Phase == cloud.Working, progress.Phase == cloud.Done:
			return i, nil
		case progress.Phase == cloud.Failed, harmless, late:
			return -1, nil
		case !sleep(ctx, 4*e.timing.Poll):
			return -1, ctx.Err()
		}
	}
}
