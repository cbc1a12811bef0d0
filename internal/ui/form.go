package ui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// form edits a pool's spec, or that of a pool to be created.
type form struct {
	*dashboard
	// source is the pool being edited or cloned; it says which options are offered.
	source  pool.Pool
	draft   *pool.Draft
	options pool.Options

	changes  []pool.Change
	problems pool.Problems
	all      []formRow
	rows     []formRow // those that match the search
	finder   finder
	cursor   cursor
	edit     *edit
}

func newForm(d *dashboard, source pool.Pool, draft *pool.Draft) *form {
	f := &form{dashboard: d, source: source, draft: draft}
	f.finder = newFinder("", func() {
		f.arrange()
		f.cursor.at = 0
	})
	f.update()
	return f
}

// openForm opens at once on the cached pool, and moves to a fresh read unless the user has begun.
func (d *dashboard) openForm(p pool.Pool) *form {
	f := newForm(d, p, pool.NewDraft(p))
	d.push(f)
	if row := d.pools.byKey[p.Ref.Key()]; row != nil && row.fault != nil {
		return f // the cloud is not answering, and the plan will say so
	}
	f.readAgain(func(fresh pool.Pool, err error) {
		if err == nil && len(f.changes) == 0 && f.edit == nil && f.top() == f {
			f.rebase(fresh)
		}
	})
	return f
}

func (f *form) readAgain(then func(pool.Pool, error)) {
	ref := f.source.Ref
	f.load(f, func(ctx context.Context) func() {
		fresh, err := f.Fleet.Get(ctx, ref)
		return func() { then(fresh, err) }
	})
}

// rebase makes the same edits to a newer reading of the pool.
func (f *form) rebase(fresh pool.Pool) {
	draft, secrets := pool.NewDraft(fresh), f.draft.Secrets()
	for _, c := range f.changes {
		if c.To == pool.Hidden {
			c.To = pool.ValueOf(secrets[c.Path])
		}
		f.report(draft.Assign(c.Path, c.To))
	}
	f.source, f.draft = fresh, draft
	f.update()
}

func (f *form) report(err error) {
	if err != nil {
		f.fail(err)
	}
}

func (f *form) creating() bool { return f.draft.Pool().Ref.ID == "" }

// update works out everything that follows from the draft.
func (f *form) update() {
	f.changes, f.problems, f.all = f.draft.Changes(), f.draft.Problems(), f.buildRows()
	f.arrange()
}

func (f *form) arrange() {
	was, filter := f.selected(), f.finder.filter()
	f.rows = slices.DeleteFunc(slices.Clone(f.all), func(r formRow) bool {
		return !filter.Matches(strings.ToLower(string(r.field.Path) + " " + r.field.Help))
	})
	// A field whose name matches comes before one whose help does.
	byHelp := func(r formRow) int {
		if filter.Matches(strings.ToLower(string(r.field.Path))) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(f.rows, func(a, b formRow) int { return byHelp(a) - byHelp(b) })
	if i := slices.IndexFunc(f.rows, func(r formRow) bool { return was != nil && r.same(*was) }); i >= 0 {
		f.cursor.at = i
	}
	f.cursor.clamp(len(f.rows))
}

func (f *form) selected() *formRow {
	if f.cursor.at < len(f.rows) {
		return &f.rows[f.cursor.at]
	}
	return nil
}

// goTo selects a field, dropping the search if that hides it.
func (f *form) goTo(path pool.Path) {
	find := func() int { return slices.IndexFunc(f.rows, func(r formRow) bool { return r.field.Path.Under(path) }) }
	if find() < 0 {
		f.finder.in.set("")
		f.arrange()
	}
	if i := find(); i >= 0 {
		f.cursor.at = i
	}
}

// refused is told why the form's plan came to nothing.
func (f *form) refused(err error) {
	if problems, ok := errors.AsType[pool.Problems](err); ok && len(problems) > 0 {
		f.problems = problems
		f.goTo(problems[0].Path)
	}
	if _, ok := errors.AsType[*plan.Refusal](err); ok && !f.creating() {
		f.notice.text += "\nYour edits are kept; r reads the pool again beneath them."
	}
}

func (f *form) place() place { return inForm }

func (f *form) typing() *input {
	if f.edit != nil {
		return f.edit.in
	}
	return f.finder.typing()
}

func (f *form) actions() actions {
	if f.edit != nil {
		return f.edit.actions()
	}
	offered := actions{cmdReview: {run: f.review}}
	if len(f.changes) > 0 {
		offered[cmdBack] = action{label: "discard", run: func() { f.ask("Discard your edits?", func() { f.close(f) }) }}
	}
	if !f.creating() {
		offered[cmdRefresh] = action{run: func() {
			f.readAgain(func(fresh pool.Pool, err error) {
				if f.report(err); err == nil && f.edit == nil && f.top() == f {
					f.rebase(fresh)
					f.notice = notice{text: "The pool was read again, and your edits kept."}
				}
			})
		}}
	}
	if row := f.selected(); row != nil {
		offered.with(f.rowActions(*row))
	}
	return f.finder.around(f.cursor.moves(len(f.rows)), offered)
}

func (f *form) review() {
	switch {
	case len(f.problems) > 0:
		f.fail(f.problems)
		f.goTo(f.problems[0].Path)
	case len(f.changes) == 0:
		f.say("Nothing has been changed yet.")
	default:
		intent := plan.Intent{Action: plan.Update, Changes: f.changes, Options: f.options}
		if f.creating() {
			intent.Action = plan.Create
		}
		r := f.intentRequest(f.draft.Pool().Ref, intent)
		r.secrets = f.draft.Secrets()
		f.openConfirm(r)
	}
}

const formHelpHeight = 5

func (f *form) draw(width, height int) []line {
	title := "Edit "
	if f.creating() {
		title = "Create "
	}
	tally := spaced(2,
		when(len(f.changes) > 0, accent.of(pool.Count(len(f.changes), "change"))),
		when(len(f.problems) > 0, bad.of(pool.Count(len(f.problems), "problem"))))

	const helpWidth = 60
	left, helpHeight := width, min(formHelpHeight, height/3)
	if width >= wide {
		left, helpHeight = width-helpWidth-3, 0
	}
	page := height - 2 - helpHeight
	lines, at := f.drawRows(left)
	view := cursor{at: at}
	from, to := view.window(len(lines), page)
	f.cursor.page = page * 3 / 4 // headings take the rest
	head := []line{
		spread(width, strong.of(title+f.draft.Pool().Ref.String()), tally),
		spread(width, f.finder.draw(width, len(f.rows), len(f.all)), view.pages(len(lines))),
	}
	if width >= wide {
		return append(head, beside(page, lines[from:to], left, paragraphs(f.drawHelp(helpWidth), drawChanges(helpWidth, f.source.Cloud, f.changes)))...)
	}
	return slices.Concat(head, exactly(page, lines[from:to]), []line{rule(width, nil)}, atMost(helpHeight-1, f.drawHelp(width)))
}

// drawRows also returns the line of the selected row.
func (f *form) drawRows(width int) (lines []line, at int) {
	if len(f.rows) == 0 {
		return []line{plain.of("  No field matches the search. Esc clears it.")}, 0
	}
	labelWidth, group := min(30, width/2-6), ""
	for i, row := range f.rows {
		if row.group != group {
			group = row.group
			lines = append(lines, strong.of(group))
		}
		selected := i == f.cursor.at
		mark, t := gap(2), emphasis(selected)
		if row.changed {
			mark = accent.of("* ")
		}
		if row.locked != nil && !selected {
			t = faint
		}
		l := cat(pointer(selected), mark, t.of(row.label).squeeze(labelWidth).fit(labelWidth+2))
		value := row.value
		if selected {
			if at = len(lines); f.edit != nil {
				value = f.edit.draw(width - l.width())
			}
		}
		if problem := f.problemOf(row, selected); problem != "" {
			value = spaced(2, value.clip(max(width-l.width()-12, 12)), bad.of("! "+problem))
		}
		lines = append(lines, cat(l, value))
	}
	return lines, at
}

func (f *form) problemOf(row formRow, selected bool) string {
	if selected && f.edit != nil && f.edit.problem != nil {
		return f.edit.problem.Error()
	}
	for _, problem := range f.problems {
		if problem.Path == row.field.Path && row.kind != recordRow {
			return problem.Message
		}
	}
	return ""
}

// drawHelp describes the selected field, the most pressing thing first.
func (f *form) drawHelp(width int) []line {
	row := f.selected()
	if row == nil {
		return nil
	}
	var lines []line
	if problem := f.problemOf(*row, true); problem != "" {
		lines = alert(width, bad, problem)
	}
	field := row.field
	facts := describeInput(field)
	if field.Kind == pool.Records { // a dialog asks for each, so there is no syntax to learn
		facts = strings.TrimSuffix("a list; "+field.Describe(), "; ")
	}
	switch {
	case row.locked != nil:
		facts = row.locked.Error()
	case row.kind == optionRow:
		facts += "; for this change only"
	case field.Effect == pool.Fixed:
		facts += "; fixed once the pool exists"
	case !f.creating():
		facts += "; effect: " + string(field.Effect)
	}
	if c, ok := pool.Find(f.changes, field.Path); ok && !c.Secret && !f.creating() {
		was, _ := c.Texts()
		facts += "; was " + was
	}
	return slices.Concat(lines, hang(width, nil, plain, field.Help), hang(width, nil, effectTone(field.Effect), words.Capital(facts)))
}
