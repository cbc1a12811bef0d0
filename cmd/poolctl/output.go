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

// writeParagraph wraps text to a terminal's width under a lead such as "  ! ". In a log it stays one line.
func writeParagraph(w io.Writer, lead, text string) {
	fmt.Fprintln(w, paragraph(columns(w), lead, text))
}

func paragraph(width int, lead, text string) string {
	const narrowest = 20
	text = pool.Clean(text)
	if room := width - len(lead) - 1; room >= narrowest {
		text = strings.ReplaceAll(wrap(text, room), "\n", "\n"+strings.Repeat(" ", len(lead)))
	}
	return lead + text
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
