package ui

import (
	"context"
	"slices"
)

// menu is a choice of one item or, with ticks, of several.
type menu struct {
	title  string
	intro  string
	items  []menuItem
	ticks  []bool
	cursor cursor
	choose func(item int)
	// leave, if set, is what Esc does on a menu with nothing beneath it.
	leave func()
}

type menuItem struct{ text, note string }

func (m *menu) place() place { return inMenu }

func (m *menu) actions() actions {
	offered := m.cursor.moves(len(m.items))
	if m.leave != nil {
		offered[cmdBack] = action{run: m.leave, label: "quit"}
		offered[cmdQuit] = action{run: m.leave, quiet: true}
	}
	if len(m.items) == 0 {
		return offered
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
	blocks, tallest := make([][]line, len(m.items)), 1
	for i, item := range m.items {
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
	from, to := m.cursor.window(len(blocks), (height-len(head)-2)/tallest)
	return append(paragraphs(head, slices.Concat(blocks[from:to]...)), m.cursor.pages(len(blocks)))
}

func emphasis(selected bool) tone {
	if selected {
		return strong
	}
	return plain
}

// Choice is what a user without a config wants to do.
type Choice int

// The choices.
const (
	ChooseQuit Choice = iota
	ChooseInit
	ChooseDemo
)

// Welcome greets a user who has no config at configPath.
func Welcome(ctx context.Context, configPath string, getenv func(string) string) (Choice, error) {
	choice := ChooseQuit
	err := show(ctx, getenv, func(sh *shell) { openWelcome(sh, configPath, &choice) })
	return choice, err
}

func openWelcome(sh *shell, configPath string, choice *Choice) {
	sh.push(&menu{
		title: "Welcome to poolctl",
		intro: "It shows all your node pools on one screen, and changes them safely.\n\nThere is no config yet at " + configPath,
		items: []menuItem{
			{"Set up my accounts", "poolctl init: finds the credentials and kubeconfigs on this machine"},
			{"Try the demo", "poolctl demo: a simulated fleet that touches nothing of yours"},
		},
		choose: func(item int) {
			*choice = []Choice{ChooseInit, ChooseDemo}[item]
			sh.quit()
		},
		leave: sh.quit,
	})
}

// Pick shows a checklist with every item ticked, and returns the ticks as the
// user left them, or nil if the user backed out.
func Pick(ctx context.Context, title string, items []string, getenv func(string) string) ([]bool, error) {
	var picked []bool
	err := show(ctx, getenv, func(sh *shell) { openChecklist(sh, title, items, &picked) })
	return picked, err
}

func openChecklist(sh *shell, title string, items []string, picked *[]bool) {
	m := &menu{title: title, ticks: slices.Repeat([]bool{true}, len(items)), leave: sh.quit}
	for _, item := range items {
		m.items = append(m.items, menuItem{text: item})
	}
	m.choose = func(int) {
		*picked = slices.Clone(m.ticks)
		sh.quit()
	}
	sh.push(m)
}
