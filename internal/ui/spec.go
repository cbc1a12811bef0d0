package ui

import (
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// flowSpec sets the spec in as many columns as the width takes, if one is too tall.
func flowSpec(width, height int, p *pool.Pool) []line {
	const leastWidth = 62
	columns := width / leastWidth
	if single := drawSpec(width, p); columns < 2 || len(single) <= height {
		return single
	}
	each := (width+3)/columns - 3
	lines := drawSpec(each, p)
	tall := (len(lines) + columns - 1) / columns
	var flowed []line
	for column := range slices.Chunk(lines, tall) {
		if flowed == nil {
			flowed = column
			continue
		}
		flowed = beside(tall, flowed, each, column)
		each += (width + 3) / columns
	}
	return flowed
}

// drawSpec lists the fields that are set, under their groups, and then what is only observed.
func drawSpec(width int, p *pool.Pool) []line {
	keyWidth := min(30, width/2-4)
	entry := func(key, value string) []line {
		return hang(width, cat(gap(2), faint.of(key).squeeze(keyWidth).fit(keyWidth), gap(2)), plain, value)
	}
	var lines []line
	for _, group := range groupFields(pool.Fields(p.Cloud)) {
		var entries []line
		for _, f := range group.fields {
			value := p.Spec.Get(f.Path)
			if value == pool.Unset || f.Secret {
				continue
			}
			entries = append(entries, entry(group.label(f), strings.Join(valueLines(f, value), "\n"))...)
		}
		if entries != nil {
			lines = slices.Concat(lines, []line{strong.of(group.title)}, entries)
		}
	}
	lines = append(lines, strong.of("status"))
	facts := []pool.Fact{{Name: "id", Value: p.Ref.ID}, {Name: "phase", Value: p.Status.Phase}, {Name: "version", Value: p.Status.Version}}
	for _, fact := range slices.Concat(facts, p.Status.Facts) {
		if fact.Value != "" {
			lines = append(lines, entry(fact.Name, fact.Value)...)
		}
	}
	return lines
}
