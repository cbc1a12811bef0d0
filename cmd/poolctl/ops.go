package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

func newOps(a *app) *cobra.Command {
	var filter ops.Filter
	cmd := &cobra.Command{
		Use:   "ops",
		Short: "List running and past operations",
		Long: `List this user's operations, newest first. Wherever a command takes an
operation's ID, a unique beginning or end of it will do.`,
		Example: `  poolctl ops
  poolctl ops --pool prod/web --since 12h -o wide`,
		Args: between(0, 0),
		RunE: func(*cobra.Command, []string) error { return a.listOps(filter) },
	}
	a.addFilterFlags(cmd, &filter)
	addGroup(cmd, "Commands:", newOpsShow(a), newOpsWatch(a), newOpsCancel(a), newOpsResume(a), newOpsPutBack(a), newOpsSkipDeadKubelets(a), newOpsReport(a))
	return cmd
}

func (a *app) addFilterFlags(cmd *cobra.Command, filter *ops.Filter) {
	cmd.Flags().Var(sinceFlag(&filter.Since), "since", "leave out what is older than this, such as 12h or 2026-03-01T22:00:00Z")
	cmd.Flags().Var(funcFlag{"POOL", func(text string) error {
		name, err := pool.ParseName(text)
		filter.Pool = &name
		return err
	}}, "pool", "keep only the operations on this pool")
	completeFlag(cmd, "pool", a.completePool(nil))
}

func (a *app) listOps(filter ops.Filter) error {
	s, err := a.openJournals()
	if err != nil {
		return err
	}
	list, err := s.engine.List(filter)
	switch {
	case err != nil:
		return err
	case a.output == formatJSON:
		rows := make([]operationJSON, len(list))
		for i, op := range list {
			rows[i] = newOperationJSON(op)
		}
		return writeJSON(a.out, rows)
	case len(list) == 0:
		a.say("No operations.")
		return nil
	}
	if err := writeTable(a.out, a.output, operationColumns, list); err != nil {
		return err
	}
	for _, op := range list {
		if op.Open() && op.State != ops.Running {
			a.say("")
			writeParagraph(a.errOut, "", fmt.Sprintf("%s on %s %s: %s", op.ID, op.Pool, op.State, op.Cause))
			a.writeWhatNext(a.errOut, op)
		}
	}
	return nil
}

var operationColumns = []column[ops.Operation]{
	{"ID", always, func(o ops.Operation) string { return o.ID }},
	{"POOL", always, func(o ops.Operation) string { return o.Pool }},
	{"ACTION", always, func(o ops.Operation) string { return string(o.Action) }},
	{"STATE", always, func(o ops.Operation) string { return string(o.State) }},
	{"AGE", always, func(o ops.Operation) string { return age(o.StartedAt) }},
	{"WHO", ifWide, func(o ops.Operation) string { return o.Who }},
	{"WHAT", ifRoom, ops.Operation.Summary},
	{"REASON", ifWide, func(o ops.Operation) string { return o.Reason }},
	{"STATUS", ifWide, ops.Operation.Status},
}

// onOperation completes a command whose one argument is an operation's id.
func (a *app) onOperation(cmd *cobra.Command, run func(*cobra.Command, *session, ops.Operation) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = between(1, 1), a.completeOperations
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id := strings.TrimSpace(args[0])
		if id == "" {
			return usagef("the operation's id is empty; `poolctl ops` lists them")
		}
		s, err := a.openJournals()
		if err != nil {
			return err
		}
		op, err := s.engine.Get(id)
		if err != nil {
			return err
		}
		return run(cmd, s, op)
	}
	return cmd
}

func newOpsShow(a *app) *cobra.Command {
	return a.onOperation(&cobra.Command{
		Use:   "show ID",
		Short: "Show who did what and why, step by step",
		Long: `Show an operation's plan, how far each step came, the cloud's request ids and
the timeline.`,
		Example: `  poolctl ops show 7f3a`,
	}, func(_ *cobra.Command, _ *session, op ops.Operation) error {
		if a.output == formatJSON {
			return writeJSON(a.out, newOperationJSON(op))
		}
		return a.writeOperation(a.out, op)
	})
}

func (a *app) writeOperation(w io.Writer, op ops.Operation) error {
	rows := [][]string{
		{"operation", op.ID}, {"plan", planTitle(op.Plan)}, {"state", string(op.State)}, {"cause", op.Cause},
		{"who", op.Who}, {"reason", op.Reason}, {"started", words.Timestamp(op.StartedAt)},
	}
	if !op.EndedAt.IsZero() {
		rows = append(rows, []string{"ended", fmt.Sprintf("%s, after %s", words.Timestamp(op.EndedAt), op.EndedAt.Sub(op.StartedAt).Round(time.Second))})
	}
	for _, kind := range op.Consent.Granted {
		rows = append(rows, []string{"accepted", string(kind)})
	}
	if err := writeRows(w, "", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })); err != nil {
		return err
	}
	fmt.Fprintln(w)
	writeChanges(w, op.Plan.Changes)
	for i, status := range op.Steps {
		indent := writeStep(w, op.Plan.Steps, i, op.Plan.Steps[i].Text)
		writeParagraph(w, indent, strings.TrimSpace("["+stepState(op, status)+"] "+status.Detail))
		for _, node := range status.Nodes {
			if !status.Done() {
				writeParagraph(w, indent, nodeLine(node))
			}
		}
		for _, id := range status.RequestIDs {
			writeParagraph(w, indent, "request "+id)
		}
	}
	fmt.Fprintln(w)
	writeNotes(w, op.Plan.Notes)
	for _, event := range op.Events {
		printLine(w, "%s", eventLine(op, event))
	}
	if op.State != ops.Running {
		a.writeWhatNext(w, op)
	}
	return nil
}

func stepState(op ops.Operation, status ops.StepStatus) string {
	switch {
	case status.Done():
		return "done"
	case status.Started.IsZero():
		return "not begun"
	}
	return string(op.State)
}

func newOpsWatch(a *app) *cobra.Command {
	return a.onOperation(&cobra.Command{
		Use:   "watch ID",
		Short: "Follow an operation to its end",
		Long: `Follow an operation. The exit code is 0 only if it succeeds. Ctrl-C stops only
the following.`,
		Example: `  poolctl ops watch 7f3a`,
	}, func(cmd *cobra.Command, s *session, op ops.Operation) error {
		a.say("Operation %s: %s.", op.ID, describeOperation(op))
		return a.followToEnd(cmd.Context(), s, op.ID)
	})
}

func newOpsReport(a *app) *cobra.Command {
	var filter ops.Filter
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Print a post-mortem timeline, and what still differs",
		Long: `Print a UTC timeline as Markdown, or with -o json. It ends with what still
differs from before: fields under their Terraform names, cordons and new pools.
Without --since it covers the last 24 hours.`,
		Example:           `  poolctl ops report --since 12h > incident.md`,
		Args:              between(0, 0),
		Annotations:       map[string]string{extraFormat: string(formatMarkdown)},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.openJournals()
			if err != nil {
				return err
			}
			filter.Since = cmp.Or(filter.Since, time.Now().Add(-24*time.Hour))
			report, err := s.engine.Report(cmd.Context(), filter)
			if err != nil {
				return err
			}
			if a.output == formatJSON {
				return writeJSON(a.out, report)
			}
			_, err = io.WriteString(a.out, report.Markdown())
			return err
		},
	}
	a.addFilterFlags(cmd, &filter)
	return cmd
}
