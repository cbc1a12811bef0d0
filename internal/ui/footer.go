package ui

import (
	"cmp"
	"slices"
)

// footer lists as many of the keys that work as fit, and always ends with help and the way out.
func footer(width int, offered []offer) line {
	var head, tail, quit line
	canGoBack := false
	for _, o := range offered {
		switch {
		case o.quiet:
		case o.command == cmdQuit:
			quit = o.hint()
		case o.command == cmdHelp || o.command == cmdBack || o.command == cmdInterrupt && o.label != "":
			tail, canGoBack = spaced(2, tail, o.hint()), canGoBack || o.command == cmdBack
		}
	}
	if !canGoBack {
		tail, quit = spaced(2, tail, quit), nil
	}
	for _, o := range offered {
		if o.word+o.label == "" || o.quiet || o.why != nil || o.command >= cmdHelp {
			continue
		}
		longer := spaced(2, head, o.hint())
		if spaced(2, longer, tail).width() > width {
			break
		}
		head = longer
	}
	if all := spaced(2, head, tail, quit); all.width() <= width {
		return all
	}
	return spaced(2, head, tail)
}

func hint(key, word string) line { return cat(accent.of(key), plain.of(" "+word)) }

func (o offer) hint() line { return hint(o.keys[0], cmp.Or(o.label, o.word)) }

// hintFor names a command's key outside the footer.
func hintFor(c command) line {
	return offer{binding: bindings[slices.IndexFunc(bindings, func(b binding) bool { return b.command == c })]}.hint()
}
