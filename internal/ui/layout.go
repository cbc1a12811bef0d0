package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"example.com/poolctl/internal/pool"
)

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

// alert wraps text behind a mark. Only the mark is coloured: a sentence reads best in the terminal's own ink.
func alert(width int, t tone, text string) []line { return hang(width, t.of("! "), strong, text) }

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
