package ui

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

const watchPace = 200 * time.Millisecond

// operation shows one operation as it goes.
type operation struct {
	*dashboard
	op      ops.Operation
	readErr error
	scroll  scroll
	// scrolled is set once the user has moved; until then the current step is kept in sight.
	scrolled bool
	// cancelled is set from this screen's cancel until putting back has been offered.
	cancelled bool
}

func (d *dashboard) openOperation(op ops.Operation) *operation {
	o := &operation{dashboard: d, op: op}
	d.push(o)
	o.follow()
	return o
}

// watch returns the operation's screen, opening it if need be.
func (d *dashboard) watch(op ops.Operation) *operation {
	if o, ok := d.top().(*operation); ok && o.op.ID == op.ID {
		return o
	}
	return d.openOperation(op)
}

func (o *operation) follow() {
	id := o.op.ID
	o.load(o, func(context.Context) func() {
		op, err := o.Engine.Get(id)
		return func() {
			if o.readErr = err; err == nil {
				if op.State != o.op.State {
					o.readOperations(func() {})
				}
				o.op = op
			}
			if o.op.State == ops.Running {
				o.after(o, watchPace, o.follow)
				return
			}
			if o.cancelled && canPutBack(o.op) && o.top() == o {
				o.openPutBack(o.op)
			}
			o.cancelled = false
			o.after(o, operationsPace, o.follow)
		}
	})
}

func (o *operation) cancel() {
	o.cancelled = true
	o.tell(o.Engine.Cancel)
}

// tell leaves word for the runner.
func (o *operation) tell(mark func(id string) error) {
	id := o.op.ID
	o.finish(o, func(context.Context) func() {
		err := mark(id)
		return func() {
			if err != nil {
				o.fail(err)
			}
		}
	})
}

func (o *operation) place() place { return inOperation }

func (o *operation) actions() actions {
	offered := o.operationActions(o.op)
	for command, move := range o.scroll.moves() {
		offered[command] = action{run: func() {
			o.scrolled = true
			move.run()
		}}
	}
	return offered
}

func (o *operation) draw(width, height int) []line {
	op := &o.op
	head := []line{spread(width, strong.of(words.Title(op.Action, op.Pool)), faint.of(op.ID)), drawState(op)}
	if !op.StartedAt.IsZero() {
		lasted := when(op.State == ops.Running || !op.EndedAt.IsZero(), plain.of(took(o.now(), op.StartedAt, op.EndedAt)))
		head[1] = spaced(2, head[1], lasted, faint.f("by %s at %s", op.Who, words.Timestamp(op.StartedAt)))
	}
	head = append(append(head, atMost(height/2, o.drawOutcome(width))...), nil)
	height -= len(head)

	left := width
	if width >= wide {
		left = width * 11 / 20
	}
	steps, current := o.drawProgress(left)
	changes := drawChanges(left, op.Plan.Cloud, op.Plan.Changes)
	body := paragraphs(changes, steps)
	if half := max(height/2, 1); !o.scrolled { // by half a screen at a time, to keep redraws rare
		o.scroll.top = max(len(body)-len(steps)+current-half/2, 0) / half * half
	}
	if width < wide {
		return append(head, o.scroll.show(paragraphs(body, drawEvents(width, op.Events)), height)...)
	}
	events := drawEvents(width-left-3, op.Events)
	if !o.scrolled {
		events = events[max(len(events)-height, 0):]
	}
	body = o.scroll.show(exactly(max(len(body), len(events)), body), height)
	if o.scrolled {
		events = events[min(o.scroll.top, len(events)):]
	}
	return append(head, beside(height, body, left, events)...)
}

// drawOutcome says why it was done, how it ended, and what that left.
func (o *operation) drawOutcome(width int) []line {
	op := &o.op
	var lines []line
	if op.Reason != "" {
		lines = hang(width, faint.of("reason: "), plain, op.Reason)
	}
	if o.readErr != nil {
		lines = append(lines, alert(width, bad, words.Explain(o.readErr))...)
	}
	if op.Cause != "" {
		lines = append(lines, alert(width, drawState(op)[0].tone, op.Cause)...)
	}
	switch {
	case op.State == ops.Running:
		lines = append(lines, faint.of("It goes on if you leave this screen, quit or lose the link."))
	case op.FollowedBy != "":
		lines = append(lines, faint.of("Taken up by operation "+op.FollowedBy+"."))
	}
	return append(lines, drawLeftovers(width, op)...)
}

// drawProgress also returns the line of the last step that has begun.
func (o *operation) drawProgress(width int) (lines []line, current int) {
	op, verbs := &o.op, verbWidth(o.op.Plan.Steps)
	for i, step := range op.Plan.Steps {
		var status ops.StepStatus
		if i < len(op.Steps) {
			status = op.Steps[i]
		}
		mark, t, begun := faint.of("[ ] "), faint, !status.Started.IsZero()
		switch {
		case status.Done():
			mark, t = good.of("[x] "), plain
		case begun && op.State == ops.Running:
			mark, t = accent.of("[>] "), strong
		case begun:
			mark, t = bad.of("[!] "), plain
		}
		if begun {
			current = len(lines)
		}
		prefix := cat(gap(2), mark, t.of(step.Verb).fit(verbs))
		indent := gap(prefix.width())
		lines = append(lines, hang(width, prefix, t, stepText(step, status))...)
		if status.Detail != "" && (len(status.Nodes) == 0 || status.Done()) {
			lines = append(lines, hang(width, indent, detailTone(status), status.Detail)...)
		}
		lines = append(lines, drawDrains(width, indent, status.Nodes)...)
		if ids := strings.Join(status.RequestIDs, ", "); !strings.Contains(status.Detail, ids) {
			lines = append(lines, hang(width, indent, faint, "request "+ids)...)
		}
	}
	return lines, current
}

// stepText gives way to the nodes' progress once there is some.
func stepText(step plan.Step, status ops.StepStatus) string {
	if len(status.Nodes) > 0 {
		return pool.Count(len(status.Nodes), "node")
	}
	return strings.Join(append([]string{step.Text}, step.Lines...), "\n")
}

func detailTone(status ops.StepStatus) tone {
	if status.Done() {
		return faint
	}
	return accent
}

// drawDrains puts the nodes that are held up first.
func drawDrains(width int, indent line, nodes []kube.NodeProgress) []line {
	nameWidth := 0
	for _, n := range nodes {
		nameWidth = max(nameWidth, min(plain.of(n.Node).width(), width-indent.width()-26))
	}
	var held, others []line
	for _, n := range nodes {
		progress := spaced(2, bar(8, accent, int64(n.Total-n.Left), int64(n.Total)), plain.f("%d of %d left", n.Left, n.Total))
		switch {
		case n.Done:
			progress = spaced(2, bar(8, good, 1, 1), plain.of("empty"))
		case !n.Started:
			progress = spaced(2, bar(8, faint, 0, 1), faint.of("queued"))
		}
		row := cat(indent, plain.of(n.Node).squeeze(nameWidth).fit(nameWidth+2), progress)
		if n.Waiting == "" || n.Done {
			others = append(others, row)
			continue
		}
		held = append(append(held, row), hang(width, cat(indent, warn.of("! ")), warn, n.Waiting)...)
	}
	return slices.Concat(held, others)
}

func drawEvents(width int, events []ops.Event) []line {
	var lines []line
	for _, e := range events {
		lines = append(lines, hang(width, faint.of("  "+words.Clock(e.At)+"  "), faint, e.Text)...)
	}
	return lines
}
