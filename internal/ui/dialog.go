package ui

import (
	"fmt"
	"slices"
)

// dialog asks for a few values before a plan is made.
type dialog struct {
	shell *shell
	// intro is drawn above the rows, and outlook below them.
	title, intro string
	outlook      func(width int) []line
	cursor       cursor[question]
	// submit is called once every row reads without error.
	submit func() error
	verb   string // for Enter, in place of "show plan"
}

func (sh *shell) openDialog(title, intro string, rows ...*question) *dialog {
	d := &dialog{shell: sh, title: title, intro: intro, cursor: cursor[question]{rows: rows}}
	sh.push(d)
	return d
}

func (d *dialog) place() place { return inDialog }

func (d *dialog) typing() *input {
	if q := d.cursor.selected(); !q.closed {
		return q.in
	}
	return nil
}

func (d *dialog) actions() actions {
	offered := actions{cmdSubmit: {run: d.enter, label: d.verb}, cmdBack: {run: func() { d.shell.close(d) }, label: "cancel"}}
	if n := len(d.cursor.rows); n > 1 {
		offered[cmdNextRow] = action{run: func() { d.cursor.at = (d.cursor.at + 1) % n }}
		offered[cmdPreviousRow] = action{run: func() { d.cursor.at = (d.cursor.at + n - 1) % n }}
	}
	if q := d.cursor.selected(); len(q.choices) > 0 && (q.closed || slices.Contains(q.choices, q.in.text())) {
		choose := func(by int) action { return action{run: func() { q.in.set(step(q.choices, q.in.text(), by)) }} }
		offered[cmdNextChoice], offered[cmdPreviousChoice] = choose(1), choose(-1)
	}
	return offered
}

func (d *dialog) enter() {
	for i, q := range d.cursor.rows {
		if err := q.problem(); err != nil {
			d.cursor.at = i
			d.shell.fail(fmt.Errorf("%s: %w", q.label, err))
			return
		}
	}
	if err := d.submit(); err != nil {
		d.shell.fail(err)
	}
}

func (d *dialog) draw(width, height int) []line {
	head := hang(width, nil, strong, d.title)
	if d.intro != "" {
		head = append(head, atMost(3, hang(width, nil, faint, d.intro))...)
	}
	labelWidth := 0
	for _, q := range d.cursor.rows {
		labelWidth = max(labelWidth, len(q.label))
	}
	var rows, foot []line
	for _, q := range d.cursor.visible(max(height-len(head)-8, 3)) {
		selected := q == d.cursor.selected()
		label := cat(pointer(selected), emphasis(selected).of(q.label).fit(labelWidth+2))
		row := cat(label, q.draw(width-label.width(), selected))
		if err := q.problem(); err != nil && q.in.text() != "" {
			if row = spaced(2, row, bad.of("! "+err.Error())); selected && row.width() > width {
				foot = alert(width, bad, err.Error())
			}
		}
		rows = append(rows, row)
	}
	if pages := d.cursor.pages(); pages != nil {
		rows = append(rows, cat(gap(2), pages))
	}
	foot = append(foot, d.cursor.selected().explain(width)...)
	if d.outlook != nil {
		foot = paragraphs(foot, d.outlook(width))
	}
	return paragraphs(head, rows, foot)
}
