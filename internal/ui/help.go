package ui

import (
	"fmt"
	"slices"
	"strings"
)

// help lists the keys of the screen beneath it.
type help struct {
	of      place
	offered []offer
	scroll  scroll
}

func (h *help) place() place     { return inHelp }
func (h *help) actions() actions { return h.scroll.moves() }

func (h *help) draw(width, height int) []line {
	const keysWidth = 17
	room := width
	if width >= wide {
		room = width/2 - 2
	}
	var own, common []line
	for _, o := range h.offered {
		lines := hang(room, cat(gap(2), accent.of(strings.Join(o.keys, " ")).fit(keysWidth)), plain, o.help)
		if o.why != nil {
			lines = append(lines, hang(room, cat(gap(keysWidth+2), warn.of("! ")), plain, o.why.Error())...)
		}
		if o.general() {
			common = append(common, lines...)
		} else {
			own = append(own, lines...)
		}
	}
	body := paragraphs(own, common)
	if width >= wide && len(own) > 0 {
		body = beside(max(len(own), len(common)), own, room, common)
	}
	title := "Keys"
	if i := slices.IndexFunc(chapters, func(c chapter) bool { return c.place == h.of }); i >= 0 {
		title += ": " + strings.ToLower(chapters[i].title)
	}
	return append([]line{strong.of(title), nil}, h.scroll.show(body, height-2)...)
}

// general reports whether the binding means the same wherever it works.
func (b binding) general() bool { return b.command <= cmdKeepFilter || b.command >= cmdHelp }

type chapter struct {
	place place
	title string
}

var chapters = []chapter{
	{inList, "The list of pools"},
	{inDetail, "One pool"},
	{inPods, "A node's pods"},
	{inDialog, "Dialogs"},
	{inForm, "The edit form"},
	{inPlan, "A plan"},
	{inOperations, "The list of operations"},
	{inOperation, "One operation"},
	{inMenu, "Menus and checklists"},
}

// KeysMarkdown returns the key reference, made from the table that the dashboard runs on.
func KeysMarkdown() string {
	var page strings.Builder
	page.WriteString("# Keys\n\nGenerated from the key table in `internal/ui/keys.go`. " +
		"The last line of each screen shows its main keys. `?` shows them all, and why any is unavailable.\n")
	section := func(title string, belongs func(binding) bool) {
		fmt.Fprintf(&page, "\n## %s\n\n| Keys | What they do |\n|---|---|\n", title)
		for _, b := range bindings {
			if belongs(b) {
				fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(b.keys, "`, `"), b.help)
			}
		}
	}
	section("On most screens", binding.general)
	for _, c := range chapters {
		section(c.title, func(b binding) bool { return !b.general() && b.places&c.place != 0 })
	}
	return page.String()
}
