package main

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"example.com/poolctl/internal/pool"
)

// column is one column of a table of Ts.
type column[T any] struct {
	title string
	shown showing
	cell  func(T) string
}

// showing says when a column appears. With -o wide, all do.
type showing int

const (
	always showing = iota
	// ifRoom gives way, the last first, rather than wrap a terminal's lines. In a pipe it stays.
	ifRoom
	ifWide
)

func writeTable[T any](w io.Writer, f format, all []column[T], items []T) error {
	return writeRows(w, "", tabulate(all, items, f == formatWide, columns(w)))
}

// tabulate returns the titles and the cells, for a terminal of some width or, at zero, for none.
func tabulate[T any](all []column[T], items []T, wide bool, width int) [][]string {
	type filled struct {
		shown showing
		cells []string
		width int
	}
	var table []filled
	total := -columnGap
	for _, c := range all {
		if c.shown == ifWide && !wide {
			continue
		}
		f := filled{c.shown, []string{c.title}, len(c.title)}
		for _, item := range items {
			cell := cmp.Or(c.cell(item), "-")
			f.cells, f.width = append(f.cells, cell), max(f.width, ansi.StringWidth(cell))
		}
		table, total = append(table, f), total+f.width+columnGap
	}
	rows := make([][]string, len(items)+1)
	for _, f := range slices.Backward(table) {
		if f.shown == ifRoom && !wide && 0 < width && width < total {
			total -= f.width + columnGap
			continue
		}
		for i, cell := range f.cells {
			rows[i] = slices.Insert(rows[i], 0, cell)
		}
	}
	return rows
}

const columnGap = 2

// writeRows cleans every cell, and aligns by width on screen, which text/tabwriter cannot.
func writeRows(w io.Writer, indent string, rows [][]string) error {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = pool.Clean(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += cell
			if i < len(row)-1 {
				line += strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+columnGap)
			}
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// writeFacts prints pairs of a name and a value, but for those that have no value.
func writeFacts(w io.Writer, facts [][]string) error {
	return writeRows(w, "", slices.DeleteFunc(facts, func(fact []string) bool { return fact[1] == "" }))
}
