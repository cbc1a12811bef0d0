package main

import (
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

// column is one column of a table of Ts. A wide one appears only with -o wide.
type column[T any] struct {
	title string
	wide  bool
	cell  func(T) string
}

func writeTable[T any](w io.Writer, f format, columns []column[T], items []T) error {
	rows := make([][]string, len(items)+1)
	for _, c := range columns {
		if c.wide && f != formatWide {
			continue
		}
		rows[0] = append(rows[0], c.title)
		for i, item := range items {
			rows[i+1] = append(rows[i+1], orDash(c.cell(item)))
		}
	}
	return writeRows(w, "", rows)
}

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
				line += strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			}
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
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

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}

// age is the time since then as kubectl writes it; empty for no time.
func age(then time.Time) string {
	if then.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(time.Since(then), 0))
}
