package ui

import (
	"maps"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// fieldGroup is the fields under one heading.
type fieldGroup struct {
	title  string
	fields []pool.Field
}

const commonGroup = "pool"

// groupFields gathers the common fields, and the others by the struct that holds them.
func groupFields(fields []pool.Field) []fieldGroup {
	var groups []fieldGroup
	for _, f := range fields {
		title := string(f.Group())
		if title == "" || title == "size" {
			title = commonGroup
		}
		i := slices.IndexFunc(groups, func(g fieldGroup) bool { return g.title == title })
		if i < 0 {
			i, groups = len(groups), append(groups, fieldGroup{title: title})
		}
		groups[i].fields = append(groups[i].fields, f)
	}
	return groups
}

func (g fieldGroup) label(f pool.Field) string {
	return strings.TrimPrefix(string(f.Path), g.title+".")
}

// valueLines writes a value with a line for each entry or record.
func valueLines(f pool.Field, value pool.Value) []string {
	var lines []string
	switch f.Kind {
	case pool.Map:
		entries, _ := pool.As[map[string]pool.Value](value)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			lines = append(lines, pool.Clean(key)+"="+f.Entry(key).Format(entries[key]))
		}
	case pool.Records, pool.TaintList:
		for _, record := range pool.Items(value) {
			lines = append(lines, describeRecord(f, record))
		}
	default:
		lines = []string{f.Format(value)}
	}
	return lines
}

func describeRecord(f pool.Field, record pool.Value) string {
	if f.Kind == pool.TaintList {
		return f.Format(pool.ValueOf([]pool.Value{record}))
	}
	var parts []string
	for _, inner := range f.Record {
		if value := record.At(inner.Path); value != pool.Unset {
			parts = append(parts, string(inner.Path)+"="+inner.Format(value))
		}
	}
	return strings.Join(parts, " ")
}

// choicesOf returns the values that a field can be stepped through, and whether it takes no others.
func choicesOf(f pool.Field) (choices []string, closed bool) {
	switch {
	case f.Secret || f.Kind >= pool.List:
		return nil, false
	case f.Kind == pool.Bool:
		return []string{"true", "false"}, true
	case f.Choices != nil:
		return f.Choices, true
	}
	return f.Hints, false
}

// step returns the choice some places on from the current one.
func step(choices []string, current string, by int) string {
	i := slices.Index(choices, current)
	if i < 0 && by < 0 {
		i = 0
	}
	return choices[(i+by+len(choices))%len(choices)]
}

// describeInput says what a field takes.
func describeInput(f pool.Field) string {
	if limits := f.Describe(); limits != "" && f.Kind == pool.Text {
		return limits
	} else if limits != "" {
		return f.Shape() + "; " + limits
	}
	return f.Shape()
}

// readField parses text and checks it against the field's limits.
func readField(f pool.Field, text string) (pool.Value, error) {
	value, err := f.Parse(text)
	if err == nil && value != pool.Unset {
		err = f.Check(value)
	}
	return value, err
}
