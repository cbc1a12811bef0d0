package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// operations lists running and past operations, the unfinished first.
type operations struct {
	*dashboard
	finder finder
	table  operationRows
}

func newOperations(d *dashboard) *operations {
	return &operations{dashboard: d, finder: newFinder("", func() {})}
}

func (o *operations) place() place   { return inOperations }
func (o *operations) typing() *input { return o.finder.typing() }

func (o *operations) rows() []*ops.Operation {
	var open, closed []*ops.Operation
	filter := o.finder.filter()
	for i := range o.operations {
		switch op := &o.operations[i]; {
		case len(filter) > 0 && !filter.Matches(searchText(op)):
		case op.Open():
			open = append(open, op)
		default:
			closed = append(closed, op)
		}
	}
	return append(open, closed...)
}

func searchText(op *ops.Operation) string {
	return strings.ToLower(strings.Join([]string{op.ID, op.Pool, string(op.Action), string(op.State), op.Who, op.Reason}, " "))
}

func touches(op *ops.Operation, key pool.Key) bool {
	return op.Plan.Ref.Key() == key || slices.ContainsFunc(op.Plan.Reach, func(r plan.Reach) bool { return r.Ref.Key() == key })
}

func (o *operations) actions() actions {
	rows, offered := o.rows(), actions{}
	if op := o.table.selected(rows); op != nil {
		offered = o.operationActions(*op)
		offered[cmdOpen] = action{run: func() { o.openOperation(*op) }}
	}
	return o.finder.around(o.table.moves(rows), offered)
}

func (o *operations) draw(width, height int) []line {
	rows := o.rows()
	head := []line{strong.of("Operations"), o.finder.draw(width, len(rows), len(o.operations))}
	if o.operationsErr != nil {
		head = append(head, atMost(2, alert(width, bad, words.Explain(o.operationsErr)))...)
	}
	return append(head, o.table.draw(width, height-len(head), rows, o.now(), true)...)
}

// operationRows is a table of operations whose cursor stays on one of them.
type operationRows struct {
	cursor cursor
	id     string
}

func (t *operationRows) selected(rows []*ops.Operation) *ops.Operation {
	if len(rows) == 0 {
		return nil
	}
	if i := slices.IndexFunc(rows, func(op *ops.Operation) bool { return op.ID == t.id }); i >= 0 {
		t.cursor.at = i
	}
	t.cursor.clamp(len(rows))
	t.id = rows[t.cursor.at].ID
	return rows[t.cursor.at]
}

func (t *operationRows) moves(rows []*ops.Operation) actions {
	moves := t.cursor.moves(len(rows))
	for command, move := range moves {
		moves[command] = action{run: func() {
			move.run()
			t.id = ""
			t.selected(rows)
		}}
	}
	return moves
}

var operationColumns = []column{
	{title: "STATE"},
	{title: "AGE", right: true},
	{title: "POOL", name: true},
	{title: "ACTION"},
	{title: "CHANGE", spare: 1},
	{title: "WHO", spare: luxury},
	{title: "ID", spare: luxury + 1},
	{title: "REASON", rest: true},
}

func (t *operationRows) draw(width, height int, rows []*ops.Operation, now time.Time, withPool bool) []line {
	selected := t.selected(rows)
	if selected == nil {
		return []line{nil, plain.of("  No operations to show. Each confirmed change appears here.")}
	}
	footHeight := min(5, height/3)
	from, to := t.cursor.window(len(rows), height-footHeight-2)
	columns := slices.Clone(operationColumns)
	if !withPool {
		columns[2] = column{spare: 1}
	}
	var cells [][]line
	for _, op := range rows[from:to] {
		cells = append(cells, []line{
			drawState(op), faint.of(age(now, op.StartedAt)), when(withPool, emphasis(op == selected).of(op.Pool)), plain.of(string(op.Action)),
			plain.of(op.Summary()).clip(max(width/3-2, 24)), plain.of(op.Who), faint.of(op.ID), plain.of(op.Reason),
		})
	}
	status := selected.Status()
	if selected.State == ops.Succeeded {
		status = fmt.Sprintf("%s took %s, from %s", selected.ID, took(now, selected.StartedAt, selected.EndedAt), words.Timestamp(selected.StartedAt))
	}
	foot := append(hang(width, nil, plain, status), drawLeftovers(width, selected)...)
	return slices.Concat(exactly(height-footHeight-1, table(width, columns, cells, t.cursor.at-from)),
		[]line{spread(width, nil, t.cursor.pages(len(rows)))}, atMost(footHeight, foot))
}

func drawState(op *ops.Operation) line {
	if op.State == ops.Running && op.Cancelling {
		return warn.of("cancelling")
	}
	tones := map[ops.State]tone{ops.Running: accent, ops.Succeeded: good, ops.Failed: bad, ops.Cancelled: warn, ops.Interrupted: bad}
	return tones[op.State].of(string(op.State))
}

func drawLeftovers(width int, op *ops.Operation) []line {
	var lines []line
	if op.State != ops.Running && op.FollowedBy == "" {
		for _, left := range op.Leftovers() {
			lines = append(lines, alert(width, warn, left)...)
		}
	}
	return lines
}

func (d *dashboard) operationActions(op ops.Operation) actions {
	only := func(applies bool, otherwise string, run func()) action {
		if !applies {
			return action{why: errors.New(otherwise)}
		}
		return action{run: run, why: d.Engine.Locked(op.Plan.Ref)}
	}
	running := op.State == ops.Running
	stuck := running && slices.ContainsFunc(op.Steps, func(s ops.StepStatus) bool {
		return !s.Done() && slices.ContainsFunc(s.Nodes, func(n kube.NodeProgress) bool { return n.DeadKubelet && !n.Done })
	})
	var followed string
	if op.FollowedBy != "" {
		followed = "operation " + op.FollowedBy + " has taken this one up"
	}
	return actions{
		cmdCancel: only(running, "only a running operation can be cancelled", func() {
			d.ask("Stop the "+string(op.Action)+" of "+op.Pool+" at the next safe point?", func() { d.watch(op).cancel() })
		}),
		cmdStopWaiting: only(stuck, "this operation is not waiting for a dead kubelet", func() {
			d.ask("Stop waiting? If the machine is alive after all, its pods may still be running.", func() { d.watch(op).tell(d.Engine.SkipDeadKubelets) })
		}),
		cmdResume: only(op.Resumable(), cmp.Or(followed, "only an operation that stopped short can be resumed"), func() {
			d.openConfirm(request{title: "Resume " + string(op.Action) + " of " + op.Pool, settled: true, about: describeStop(op),
				prepare: func(ctx context.Context, _ plan.Intent) (plan.Plan, error) { return d.Engine.PrepareResume(ctx, op.ID) }})
		}),
		cmdUndo: only(!running && followed == "", cmp.Or(followed, "this operation is still running; cancel it first"), func() {
			d.openConfirm(request{title: "Undo " + string(op.Action) + " of " + op.Pool, intent: plan.Intent{Action: plan.Undo},
				prepare: func(ctx context.Context, i plan.Intent) (plan.Plan, error) {
					return d.Engine.PrepareUndo(ctx, op.ID, i.Drain)
				}})
		}),
		cmdPutBack:  only(canPutBack(op), cmp.Or(followed, "this operation has left nothing to put back"), func() { d.openPutBack(op) }),
		cmdRemedies: only(op.Shortfall > 0 || op.Kind == cloud.SoldOut || op.Kind == cloud.Quota, "this operation met no stock-out", func() { d.openRemedies(op.Plan.Ref, op.Shortfall) }),
	}
}

// describeStop says how an operation stopped short, and in what state it left things.
func describeStop(op ops.Operation) string {
	lines := []string{words.Sentence(cmp.Or(op.Cause, string(op.State)))}
	for _, left := range op.Leftovers() {
		lines = append(lines, "- "+left)
	}
	return strings.Join(lines, "\n")
}

func canPutBack(op ops.Operation) bool {
	return op.Resumable() && !op.Left.Empty()
}

func (d *dashboard) openPutBack(op ops.Operation) {
	d.openConfirm(request{title: "Put back what the " + string(op.Action) + " of " + op.Pool + " left", settled: true, about: describeStop(op),
		prepare: func(ctx context.Context, _ plan.Intent) (plan.Plan, error) {
			return d.Engine.PreparePutBack(ctx, op.ID)
		}})
}
