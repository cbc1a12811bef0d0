package ui

// cursor is a place in a list. It turns whole pages, because scrolling by a
// line would rewrite the screen at every step.
type cursor struct {
	at   int
	page int // rows on a page when it was last drawn
}

// window returns the bounds of the cursor's page among n rows.
func (c *cursor) window(n, page int) (from, to int) {
	c.page = max(page, 1)
	c.clamp(n)
	from = c.at / c.page * c.page
	return from, min(from+c.page, n)
}

func (c *cursor) clamp(n int) { c.at = max(min(c.at, n-1), 0) }

// moves offers the commands that move among n rows.
func (c *cursor) moves(n int) actions {
	by := func(step int) action {
		return action{run: func() { c.at += step; c.clamp(n) }}
	}
	return actions{
		cmdUp: by(-1), cmdDown: by(1), cmdPageUp: by(-c.page), cmdPageDown: by(c.page), cmdFirst: by(-n), cmdLast: by(n),
	}
}

// pages says which page is shown, if there are several.
func (c *cursor) pages(n int) line {
	page := max(c.page, 1)
	return when(n > page, faint.f("page %d/%d", c.at/page+1, (n+page-1)/page))
}

// scroll is a place in a text that may be longer than its room.
type scroll struct{ top, height, total int }

// show returns height lines, the last of which says what is out of sight.
func (s *scroll) show(lines []line, height int) []line {
	s.total, s.height = len(lines), max(height-1, 1)
	if len(lines) <= height {
		s.top, s.total = 0, 0
		return exactly(height, lines)
	}
	s.top = max(min(s.top, s.total-s.height), 0)
	below := s.total - s.height - s.top
	more := spaced(2, when(below > 0, warn.f("%d more below", below)), when(s.top > 0, faint.f("%d above", s.top)))
	return append(exactly(s.height, lines[s.top:]), cat(gap(2), more, faint.of("  (up, down, pgup, pgdown)")))
}

func (s *scroll) moves() actions {
	by := func(step int) action {
		return action{run: func() { s.top = max(min(s.top+step, s.total-s.height), 0) }}
	}
	return actions{
		cmdUp: by(-1), cmdDown: by(1), cmdPageUp: by(-s.height), cmdPageDown: by(s.height), cmdFirst: by(-s.total), cmdLast: by(s.total),
	}
}
