package ui

import "slices"

// cursor is a list of rows and a place among them. It turns whole pages,
// because scrolling by a line would rewrite the screen at every step.
type cursor[T any] struct {
	rows []*T
	at   int
	page int // rows on a page when it was last drawn
}

// selected is nil while there are no rows.
func (c *cursor[T]) selected() *T {
	if c.at < len(c.rows) {
		return c.rows[c.at]
	}
	return nil
}

// replace takes new rows. The cursor stays on the same one if that is among them, or else where it is.
func (c *cursor[T]) replace(rows []*T, same func(a, b *T) bool) {
	was := c.selected()
	c.rows = rows
	if was == nil || !c.seek(func(row *T) bool { return same(row, was) }) {
		c.move(0)
	}
}

// seek moves to the first row that matches, and reports whether there is one.
func (c *cursor[T]) seek(matches func(*T) bool) bool {
	i := slices.IndexFunc(c.rows, matches)
	if i >= 0 {
		c.at = i
	}
	return i >= 0
}

func (c *cursor[T]) move(by int) { c.at = max(min(c.at+by, len(c.rows)-1), 0) }

func (c *cursor[T]) moves() actions { return moves(c.page, len(c.rows), c.move) }

// visible returns the cursor's page, given room for that many rows.
func (c *cursor[T]) visible(room int) []*T {
	c.page = max(room, 1)
	return pageOf(c.rows, c.at, c.page)
}

// table draws the cursor's page under a heading, in exactly height lines.
func (c *cursor[T]) table(width, height int, columns []column, cells func(*T) []line) []line {
	var rows [][]line
	for _, row := range c.visible(height - 1) {
		rows = append(rows, cells(row))
	}
	return exactly(height, table(width, columns, rows, c.at%c.page))
}

func (c *cursor[T]) pages() line { return pageNumber(len(c.rows), c.at, max(c.page, 1)) }

// pageOf returns the page that holds the item at an index.
func pageOf[T any](items []T, at, size int) []T {
	from := at / size * size
	return items[from:min(from+size, len(items))]
}

// pageNumber says which page that is, if there are several.
func pageNumber(items, at, size int) line {
	return when(items > size, faint.f("page %d/%d", at/size+1, (items+size-1)/size))
}

// moves offers the commands that move among rows or lines.
func moves(page, total int, move func(by int)) actions {
	by := func(step int) action { return action{run: func() { move(step) }} }
	return actions{cmdUp: by(-1), cmdDown: by(1), cmdPageUp: by(-page), cmdPageDown: by(page), cmdFirst: by(-total), cmdLast: by(total)}
}

// scroll is a place in a text that may be longer than its room.
type scroll struct {
	top, height, total int
	// moved is set once the user has scrolled.
	moved bool
}

// show returns height lines, the last of which says what is out of sight.
func (s *scroll) show(lines []line, height int) []line {
	s.total, s.height = len(lines), max(height-1, 1)
	if len(lines) <= height {
		s.top, s.total = 0, 0
		return exactly(height, lines)
	}
	s.move(0)
	below := s.total - s.height - s.top
	more := spaced(2, when(below > 0, accent.f("%d more below", below)), when(s.top > 0, faint.f("%d above", s.top)))
	return append(exactly(s.height, lines[s.top:]), cat(gap(2), more, faint.of("  (up, down, pgup, pgdown)")))
}

func (s *scroll) move(by int) { s.top = max(min(s.top+by, s.total-s.height), 0) }

func (s *scroll) moves() actions {
	return moves(s.height, s.total, func(by int) {
		s.moved = true
		s.move(by)
	})
}
