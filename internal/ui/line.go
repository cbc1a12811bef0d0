package ui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"example.com/poolctl/internal/pool"
)

// span is a run of text in one tone, and line a row of them. Widths are in cells.
type span struct {
	text string
	tone tone
}

type line []span

func (t tone) of(text string) line { return line{{pool.Clean(text), t}} }

func (t tone) f(format string, args ...any) line { return t.of(fmt.Sprintf(format, args...)) }

func cat(parts ...line) line { return slices.Concat(parts...) }

func gap(width int) line { return line{{text: strings.Repeat(" ", max(width, 0))}} }

// spaced joins the parts that are not empty.
func spaced(width int, parts ...line) line {
	var joined line
	for _, part := range parts {
		if part.width() == 0 {
			continue
		}
		if joined != nil {
			joined = append(joined, gap(width)...)
		}
		joined = append(joined, part...)
	}
	return joined
}

// when returns l if the condition holds.
func when(condition bool, l line) line {
	if condition {
		return l
	}
	return nil
}

func (l line) width() int {
	width := 0
	for _, s := range l {
		width += cellsOf(s.text)
	}
	return width
}

// cellsOf spares plain ASCII, which is nearly all that is drawn, the search for grapheme clusters.
func cellsOf(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return ansi.StringWidth(text)
		}
	}
	return len(text)
}

// clip cuts the line's end to fit.
func (l line) clip(width int) line {
	if l.width() <= width {
		return l
	}
	var kept line
	for _, s := range l {
		if cellsOf(s.text) >= width {
			return append(kept, span{ansi.Truncate(s.text+" ", max(width, 0), glyphEllipsis), s.tone})
		}
		kept, width = append(kept, s), width-cellsOf(s.text)
	}
	return kept
}

// squeeze cuts the middle out of a name, whose two ends say the most.
func (l line) squeeze(width int) line {
	cut := l.width() - width*2/3
	if l.width() <= width {
		return l
	}
	kept := slices.Clone(l.clip(width - width*2/3))
	for _, s := range l {
		if own := cellsOf(s.text); cut >= own {
			cut -= own
		} else {
			kept, cut = append(kept, span{ansi.TruncateLeft(s.text, cut, ""), s.tone}), 0
		}
	}
	return kept.clip(width)
}

// fit clips or pads to exactly width.
func (l line) fit(width int) line {
	l = l.clip(width)
	return cat(l, gap(width-l.width()))
}

// spread puts right at the far end, if left leaves room for it.
func spread(width int, left, right line) line {
	room := width - left.width() - right.width()
	if room < 2 || right.width() == 0 {
		return left
	}
	return cat(left, gap(room), right)
}
