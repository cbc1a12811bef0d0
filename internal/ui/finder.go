package ui

import (
	"slices"

	"example.com/poolctl/internal/fleet"
)

// finder is a list's filter, applied as it is typed.
type finder struct {
	in     *input
	active bool
}

func newFinder(query string, changed func()) finder {
	in := newInput(query)
	in.changed = changed
	return finder{in: in}
}

func (f *finder) filter() fleet.Filter { return fleet.ParseFilter(f.in.text()) }

// matching returns the rows whose search text passes the filter.
func matching[T any](filter fleet.Filter, rows []*T, search func(*T) (text, id string)) []*T {
	return slices.DeleteFunc(slices.Clone(rows), func(row *T) bool { return len(filter) > 0 && !filter.MatchesRow(search(row)) })
}

func (f *finder) clear() {
	f.active = false
	f.in.set("")
	f.in.changed()
}

func (f *finder) typing() *input {
	if f.active {
		return f.in
	}
	return nil
}

// around adds the filter's commands to a list's moves, and the list's other
// commands unless the filter is being typed.
func (f *finder) around(moves, others actions) actions {
	drop := action{label: "clear filter", run: f.clear}
	if f.active {
		return moves.with(actions{cmdBack: drop, cmdKeepFilter: {run: func() { f.active = false }}})
	}
	offered := moves.with(others).with(actions{cmdFilter: {run: func() { f.active = true }}})
	if f.in.text() != "" {
		offered[cmdBack] = drop
	}
	return offered
}

func (f *finder) draw(width, shown, total int) line {
	query := strong.of(f.in.text())
	switch {
	case f.active:
		query = f.in.draw(width / 2)
	case f.in.text() == "":
		return nil
	}
	return cat(accent.of("/"), query, faint.f("  %d of %d", shown, total))
}
