package ui

import "strings"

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

func emphasis(selected bool) tone {
	if selected {
		return strong
	}
	return plain
}
