package ui

import "slices"

// menu is a choice of one item or, with ticks, of several.
type menu struct {
	title  string
	intro  string
	cursor cursor[menuItem]
	ticks  []bool
	choose func(item int)
	// leave, if set, is what Esc does on a menu with nothing beneath it.
	leave func()
}

type menuItem struct{ text, note string }

func (m *menu) add(text, note string) { m.cursor.rows = append(m.cursor.rows, &menuItem{text, note}) }

func (m *menu) place() place { return inMenu }

func (m *menu) actions() actions {
	offered := m.cursor.moves()
	if m.leave != nil {
		offered[cmdBack] = action{run: m.leave, label: "quit"}
		offered[cmdQuit] = action{run: m.leave, quiet: true}
	}
	if len(m.cursor.rows) == 0 {
		return offered
	}
	if next := offered[cmdDown]; len(m.cursor.rows) > 1 {
		next.label = "next"
		offered[cmdDown] = next
	}
	choose := action{run: func() { m.choose(m.cursor.at) }}
	if m.ticks != nil {
		choose.label = "done"
		offered[cmdMark] = action{run: func() { m.ticks[m.cursor.at] = !m.ticks[m.cursor.at] }}
		offered[cmdMarkAll] = action{run: func() { m.ticks = slices.Repeat([]bool{slices.Contains(m.ticks, false)}, len(m.ticks)) }}
	}
	return offered.with(actions{cmdOpen: choose})
}

func (m *menu) draw(width, height int) []line {
	head := hang(width, nil, strong, m.title)
	if m.intro != "" {
		head = paragraphs(head, hang(width, nil, plain, m.intro))
	}
	blocks, tallest := make([][]line, len(m.cursor.rows)), 1
	for i, item := range m.cursor.rows {
		prefix := pointer(i == m.cursor.at)
		if m.ticks != nil {
			prefix = cat(prefix, checkbox(m.ticks[i]))
		}
		blocks[i] = hang(width, prefix, emphasis(i == m.cursor.at), item.text)
		if item.note != "" {
			blocks[i] = append(append(blocks[i], hang(width, gap(prefix.width()), faint, item.note)...), nil)
		}
		tallest = max(tallest, len(blocks[i]))
	}
	m.cursor.page = max((height-len(head)-2)/tallest, 1)
	return append(paragraphs(head, slices.Concat(pageOf(blocks, m.cursor.at, m.cursor.page)...)), m.cursor.pages())
}
