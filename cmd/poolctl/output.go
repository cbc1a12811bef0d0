package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"example.com/poolctl/internal/pool"
)

// format is the value of -o.
type format string

const (
	formatTable    format = "table"
	formatWide     format = "wide"
	formatJSON     format = "json"
	formatTOML     format = "toml"
	formatMarkdown format = "markdown"
)

// extraFormat is the annotation by which a command takes one format more than the rest.
const extraFormat = "format"

func formatsOf(cmd *cobra.Command) []string {
	return append([]string{string(formatTable), string(formatWide), string(formatJSON)}, strings.Fields(cmd.Annotations[extraFormat])...)
}

// settle checks the format against those that cmd prints.
func (f *format) settle(cmd *cobra.Command) error {
	given := strings.ToLower(strings.TrimSpace(string(*f)))
	if known := formatsOf(cmd); given != "" && !slices.Contains(known, given) {
		return usagef("-o %s: `%s` prints %s", *f, cmd.CommandPath(), strings.Join(known, ", "))
	}
	*f = format(given)
	return nil
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// orEmpty makes a list print as [] rather than null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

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

// writeParagraph wraps text to a terminal's width under a lead such as "  ! ". In a log it stays one line.
func writeParagraph(w io.Writer, lead, text string) {
	const narrowest = 20
	text = pool.Clean(text)
	if room := columns(w) - len(lead) - 1; room >= narrowest {
		text = strings.ReplaceAll(wrap(text, room), "\n", "\n"+strings.Repeat(" ", len(lead)))
	}
	fmt.Fprintln(w, lead+text)
}

// wrap breaks lines only at spaces, so that names and flags stay whole.
func wrap(text string, width int) string {
	var wrapped strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		switch length := ansi.StringWidth(word); {
		case i == 0:
			used = length
		case used+1+length > width:
			wrapped.WriteByte('\n')
			used = length
		default:
			wrapped.WriteByte(' ')
			used += 1 + length
		}
		wrapped.WriteString(word)
	}
	return wrapped.String()
}

// age is the time since then as kubectl writes it; empty for no time.
func age(then time.Time) string {
	if then.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(time.Since(then), 0))
}
