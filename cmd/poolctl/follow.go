package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// followToEnd follows an operation, and fails unless it succeeds.
func (a *app) followToEnd(ctx context.Context, s *session, id string) error {
	op, err := a.follow(ctx, s, id, 0)
	if err != nil {
		return err
	}
	if err := a.printOutcome(ctx, s, op); err != nil || op.State == ops.Succeeded {
		return err
	}
	return reported(exitFailed)
}

// follow prints an operation's progress, after the events already seen, until
// it ends. When ctx ends first, only the following stops.
func (a *app) follow(ctx context.Context, s *session, id string, seen int) (ops.Operation, error) {
	progress := a.newProgress(id, seen)
	op, err := s.engine.Watch(ctx, id, progress.show)
	if err != nil && ctx.Err() != nil {
		a.say("")
		a.say("Stopped following. The operation goes on.")
		a.say("  Watch it:   %s", a.commandLine("ops", "watch", id))
		a.say("  Cancel it:  %s", a.commandLine("ops", "cancel", id))
		return op, reported(exitStopped)
	}
	if err == nil {
		progress.show(op)
	}
	return op, err
}

// followStop shows an operation on its way to a stop, until that or the end of ctx.
func (a *app) followStop(ctx context.Context, s *session, id string) {
	a.say("Stopping %s at its next safe point.", id)
	op, err := s.engine.Get(id)
	if err != nil {
		return // whoever waits for it says why
	}
	progress := a.newProgress(id, len(op.Events))
	_, _ = s.engine.Watch(ctx, id, progress.show)
	if op, err = s.engine.Get(id); err == nil {
		progress.show(op)
	}
}

func (a *app) newProgress(id string, seen int) *progress {
	return &progress{
		w: a.errOut, live: isTerminal(a.errOut) && a.host.Getenv("TERM") != "dumb",
		skipDead: a.commandLine("ops", "skip-dead-kubelets", id), events: seen,
	}
}

// progress prints each event once. What is being waited for is redrawn in
// place on a terminal, and added line by line to a log.
type progress struct {
	w        io.Writer
	live     bool
	skipDead string // the command to offer once a dead kubelet holds a drain

	events int
	waits  []string
}

func (p *progress) show(op ops.Operation) {
	var text strings.Builder
	if p.live && len(p.waits) > 0 {
		fmt.Fprintf(&text, "\r%s%s", ansi.CursorUp(len(p.waits)), ansi.EraseScreenBelow)
	}
	for ; p.events < len(op.Events); p.events++ {
		printLine(&text, "%s", eventLine(op, op.Events[p.events]))
	}
	nodes := drainingNodes(op)
	if p.skipDead != "" && slices.ContainsFunc(nodes, func(n kube.NodeProgress) bool { return n.DeadKubelet }) {
		printLine(&text, "To stop waiting for a dead kubelet: %s", p.skipDead)
		p.skipDead = ""
	}

	waits := p.waitLines(op, nodes)
	for _, line := range waits {
		if p.live || !slices.Contains(p.waits, line) {
			printLine(&text, "%s%s", waitIndent, line)
		}
	}
	p.waits = waits
	fmt.Fprint(p.w, text.String())
}

// waitLines leaves out of a log what its events already say, which is all but the counts of pods.
func (p *progress) waitLines(op ops.Operation, nodes []kube.NodeProgress) (lines []string) {
	if !p.live {
		for _, node := range nodes {
			node.Waiting = ""
			lines = append(lines, nodeLine(node))
		}
		return lines
	}
	if op.State == ops.Running {
		lines = append(lines, op.Status())
	}
	for _, node := range nodes {
		lines = append(lines, "  "+nodeLine(node))
	}
	return fitted(lines, columns(p.w))
}

// waitIndent sets waits under the text of the events, beside their times.
const waitIndent = "          "

// fitted breaks lines so that each takes one row of the screen, and keeps them few.
func fitted(lines []string, width int) []string {
	const mostRows = 12
	var rows []string
	for _, line := range lines {
		rows = append(rows, strings.Split(ansi.Wrap(pool.Clean(line), max(width-len(waitIndent)-1, 1), ""), "\n")...)
	}
	if len(rows) > mostRows {
		rows = append(rows[:mostRows-1], "  ...")
	}
	return rows
}

func eventLine(op ops.Operation, e ops.Event) string {
	if e.Step == 0 {
		return words.Clock(e.At) + "  " + e.Text
	}
	return fmt.Sprintf("%s  [%d/%d] %s", words.Clock(e.At), e.Step, len(op.Steps), e.Text)
}

// drainingNodes returns the nodes that a running operation is emptying now.
func drainingNodes(op ops.Operation) []kube.NodeProgress {
	var nodes []kube.NodeProgress
	for _, step := range op.Steps {
		for _, node := range step.Nodes {
			if op.State == ops.Running && !step.Done() && node.Started && !node.Done {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

func nodeLine(n kube.NodeProgress) string {
	switch {
	case n.Done:
		return n.Node + ": empty"
	case !n.Started:
		return n.Node + ": not begun"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %d of %s left; %s", n.Node, n.Left, pool.Count(n.Total, "pod"), n.Waiting), "; ")
}

// printOutcome says how an operation ended and, if it stopped short, what can be done next.
func (a *app) printOutcome(ctx context.Context, s *session, op ops.Operation) error {
	if op.State == ops.Succeeded {
		a.say("Done: %s.", describeOperation(op))
	} else {
		a.say("")
		writeParagraph(a.errOut, "", fmt.Sprintf("Operation %s %s: %s", op.ID, op.State, op.Cause))
		a.writeWhatNext(a.errOut, op)
	}
	if op.Shortfall > 0 && op.FollowedBy == "" {
		a.printRemedies(s.engine.Remedies(ctx, op.Plan.Ref, op.Shortfall))
	}
	if a.output == formatJSON {
		return writeJSON(a.out, newOperationJSON(op))
	}
	return nil
}

func describeOperation(op ops.Operation) string {
	if op.Action == plan.Create || op.Action == plan.Delete {
		return fmt.Sprintf("%s %s", op.Action, op.Pool)
	}
	return fmt.Sprintf("%s %s, %s", op.Action, op.Pool, op.Summary())
}

func (a *app) writeWhatNext(w io.Writer, op ops.Operation) {
	if op.FollowedBy != "" {
		printLine(w, "It was taken up by %s.", op.FollowedBy)
		return
	}
	for _, left := range op.Leftovers() {
		writeParagraph(w, "  Left:       ", left)
	}
	if op.Resumable() {
		printLine(w, "  Resume it:  %s", a.commandLine("ops", "resume", op.ID))
	}
	if op.State != ops.Running && !op.Left.Empty() {
		printLine(w, "  Put back:   %s", a.commandLine("ops", "put-back", op.ID))
	}
}

func (a *app) printRemedies(remedies []ops.Remedy) {
	if len(remedies) > 0 {
		a.say("Ways to get the missing machines:")
	}
	for _, remedy := range remedies {
		writeParagraph(a.errOut, "  - ", remedy.Text)
		if remedy.Command != "" {
			a.say("      %s%s", remedy.Command, strings.TrimRight(strings.TrimPrefix(a.commandLine(), "poolctl"), " "))
		}
	}
}
