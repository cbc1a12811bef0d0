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

// hang wraps text after a prefix, with the later lines indented to match.
func hang(width int, prefix line, t tone, text string) []line {
	var lines []line
	indent := prefix.width()
	room := max(width-indent, 10)
	for paragraph := range strings.SplitSeq(text, "\n") {
		for _, part := range wrapWords(pool.Clean(paragraph), room) {
			lines = append(lines, cat(prefix, t.of(part)))
			prefix = gap(indent)
		}
	}
	return lines
}

// wrapWords breaks only at spaces where it can, so that names with hyphens stay whole.
func wrapWords(text string, width int) []string {
	var parts []string
	for ansi.StringWidth(text) > width {
		head := ansi.Truncate(text, width, "")
		if space := strings.LastIndexByte(text[:len(head)+1], ' '); space > 0 {
			head = text[:space]
		}
		parts, text = append(parts, head), strings.TrimLeft(text[len(head):], " ")
	}
	return append(parts, text)
}

// alert wraps text behind a mark that needs no colour.
func alert(width int, t tone, text string) []line { return hang(width, t.of("! "), t, text) }

// atMost keeps the first n lines, and shows that there were more.
func atMost(n int, lines []line) []line {
	if len(lines) <= n {
		return lines
	}
	lines = slices.Clone(lines[:n])
	if n > 0 {
		lines[n-1] = cat(lines[n-1], faint.of(glyphEllipsis))
	}
	return lines
}

// exactly cuts or pads to n lines.
func exactly(n int, lines []line) []line {
	padded := make([]line, max(n, 0))
	copy(padded, lines)
	return padded
}

// paragraphs joins the blocks that are not empty, with a blank line between.
func paragraphs(blocks ...[]line) []line {
	var lines []line
	for _, block := range blocks {
		if len(block) > 0 && len(lines) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, block...)
	}
	return lines
}

// beside sets two blocks side by side, height lines tall.
func beside(height int, left []line, leftWidth int, right []line) []line {
	left, right = exactly(height, left), exactly(height, right)
	for i := range left {
		left[i] = cat(left[i].fit(leftWidth), faint.of(" "+glyphDivider+" "), right[i])
	}
	return left
}

// rule is a horizontal line with a caption near its end.
func rule(width int, caption line) line {
	if caption.width() == 0 {
		return faint.of(strings.Repeat(glyphRule, width))
	}
	return cat(faint.of(strings.Repeat(glyphRule, max(width-caption.width()-3, 0))+" "), caption, faint.of(" "+glyphRule))
}

// pointer marks the selected row in a way that needs no colour.
func pointer(selected bool) line {
	if selected {
		return accent.of("> ")
	}
	return gap(2)
}

func checkbox(ticked bool) line {
	if ticked {
		return strong.of("[x] ")
	}
	return plain.of("[ ] ")
}

// bar shows part of a whole. It is full only when all is there, and empty only when nothing is.
func bar(width int, t tone, part, whole int64) line {
	if whole <= 0 {
		return gap(width)
	}
	filled := int(min(max(part, 0), whole) * int64(width) / whole)
	if part > 0 {
		filled = max(filled, 1)
	}
	return cat(t.of(strings.Repeat(glyphFull, filled)), faint.of(strings.Repeat(glyphEmpty, width-filled)))
}
