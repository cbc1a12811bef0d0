package ui

import (
	"slices"
	"unicode/utf8"
)

// place is a kind of screen, or a set of them.
type place uint

const (
	inList place = 1 << iota
	inDetail
	inPods
	inDialog
	inForm
	inPlan
	inOperations
	inOperation
	inMenu
	inHelp

	onPool      = inList | inDetail
	onOperation = inOperations | inOperation
	browsing    = onPool | onOperation | inPods
	everywhere  = inHelp<<1 - 1
	withRows    = everywhere &^ inDialog
)

// binding ties keys to a command in some places.
type binding struct {
	command command
	places  place
	keys    []string
	// word is its name in the footer; without one it is only in the help.
	word string
	help string
}

func keys(names ...string) []string { return names }

// bindings drives dispatch, the footer, the help and the written reference.
// The footer shows as many as fit, in this order.
//
// Nothing is bound to Alt or to A, B, C or D: they are what an arrow key
// becomes when a slow link cuts it in two.
var bindings = []binding{
	{cmdKeepFilter, onPool | inForm | inOperations, keys("enter"), "keep filter", "While typing a filter: keep it"},
	{cmdFilter, inList, keys("/"), "filter", "Filter by pool, cloud, state or node name, as you type"},
	{cmdOpen, inList, keys("enter"), "detail", "Open the pool"},
	{cmdNextTab, inDetail, keys("tab", "right", "l"), "view", "Next tab: nodes, spec, operations"},
	{cmdPreviousTab, inDetail, keys("shift+tab", "left", "h"), "", "Previous tab"},
	{cmdMark, inDetail, keys("space"), "mark", "Mark the node, to act on several"},
	{cmdOpen, inDetail, keys("enter"), "pods", "Show the node's pods, or open the operation"},
	{cmdScale, onPool, keys("s"), "scale", "Scale the pool, or move its bounds"},
	{cmdDrain, inList, keys("d"), "drain", "Drain the pool, or a zone"},
	{cmdDrain, inDetail | inPods, keys("d"), "drain", "Drain the marked nodes, or this one"},
	{cmdEdit, onPool, keys("e"), "edit", "Edit the pool's spec"},
	{cmdOperations, onPool, keys("o"), "operations", "Show running and past operations"},
	{cmdCordon, inList, keys("c"), "cordon", "Cordon the pool, or a zone"},
	{cmdCordon, inDetail | inPods, keys("c"), "cordon", "Cordon the marked nodes, or this one"},
	{cmdUncordon, inList, keys("U"), "uncordon", "Uncordon the pool, or a zone"},
	{cmdUncordon, inDetail | inPods, keys("U"), "uncordon", "Uncordon the marked nodes, or this one"},
	{cmdRemove, inDetail, keys("x"), "remove", "Drain and delete the marked machines, or this one"},
	{cmdZone, inDetail, keys("z"), "zone", "Drain this node's zone across the cluster"},
	{cmdRoll, inList, keys("R"), "roll", "Replace the pool's nodes with new ones"},
	{cmdRoll, inDetail, keys("R"), "roll", "Replace the marked nodes, or all, with new ones"},
	{cmdUpgrade, onPool, keys("V"), "upgrade", "Upgrade the Kubernetes version"},
	{cmdAttach, onPool, keys("a"), "attach", "Attach existing machines"},
	{cmdClone, onPool, keys("n"), "clone", "Create a new pool from this one's spec"},
	{cmdDelete, onPool, keys("X"), "delete", "Drain and delete the pool"},
	{cmdMarkAll, inDetail, keys("*"), "", "Mark all the nodes shown, or none"},
	{cmdFilter, inDetail, keys("/"), "filter", "Filter the nodes by name, zone, type or state"},
	{cmdSort, inList, keys("S"), "sort", "Sort by trouble, name, pending pods or size"},
	{cmdRefresh, onPool, keys("r"), "refresh", "Read the credentials afresh, and poll now"},

	{cmdSubmit, inDialog, keys("enter"), "show plan", "Go on; nothing changes before a plan is confirmed"},
	{cmdNextRow, inDialog, keys("tab", "down"), "next row", "Next row"},
	{cmdPreviousRow, inDialog, keys("shift+tab", "up"), "", "Previous row"},

	{cmdOpen, inForm, keys("enter"), "edit", "Edit the field, or add an entry to it"},
	{cmdSubmit, inForm, keys("enter"), "keep", "While typing a value: keep it"},
	{cmdNextChoice, inDialog | inForm, keys("space", "right"), "choose", "Next choice"},
	{cmdPreviousChoice, inDialog | inForm, keys("left"), "", "Previous choice"},
	{cmdReview, inForm, keys("p"), "plan", "Show the plan for the edits"},
	{cmdFilter, inForm, keys("/"), "search", "Search the fields' names and help"},
	{cmdUnset, inForm, keys("x", "delete"), "unset", "Unset the field, or remove the entry"},
	{cmdRevert, inForm, keys("u"), "revert", "Forget the edits to the field"},
	{cmdRefresh, inForm, keys("r"), "read again", "Read the pool again, and keep the edits"},

	{cmdMark, inPlan, keys("space"), "agree", "Agree to the selected risk, or take that back"},
	{cmdConfirm, inPlan, keys("y"), "confirm", "Confirm the plan and run it"},
	{cmdSubmit, inPlan, keys("enter"), "confirm", "Confirm with the name typed, or keep the reason"},
	{cmdNextRow, inPlan, keys("tab"), "next", "Next question"},
	{cmdPreviousRow, inPlan, keys("shift+tab"), "", "Previous question"},
	{cmdReason, inPlan, keys("r", "ctrl+r"), "reason", "Give a reason, for the journal"},
	{cmdDrainOptions, inPlan, keys("o", "ctrl+o"), "drain options", "Pace the drain, or skip it"},
	{cmdDecline, inPlan, keys("n", "q"), "", "Go back and change nothing"},

	{cmdOpen, inOperations, keys("enter"), "open", "Open the operation"},
	{cmdStopWaiting, onOperation, keys("w"), "stop waiting", "Stop waiting for pods on a dead kubelet"},
	{cmdCancel, onOperation, keys("c"), "cancel", "Stop at the next safe point"},
	{cmdRemedies, onPool | onOperation, keys("f"), "ways out", "Show ways out of a stock-out"},
	{cmdResume, onOperation, keys("r"), "resume", "Plan what remains of it"},
	{cmdPutBack, onOperation, keys("b"), "put back", "Put back what it left cordoned or widened"},
	{cmdUndo, onOperation, keys("u"), "undo", "Plan the reverse of it"},
	{cmdFilter, inOperations, keys("/"), "filter", "Filter by pool, action, state, user or reason"},

	{cmdMark, inMenu, keys("space"), "tick", "Tick the item, or clear it"},
	{cmdMarkAll, inMenu, keys("*"), "all or none", "Tick all, or none"},
	{cmdOpen, inMenu, keys("enter"), "choose", "Go on with the choice"},

	{cmdUp, withRows, keys("up", "k"), "", "Move up"},
	{cmdDown, withRows, keys("down", "j"), "", "Move down"},
	{cmdPageUp, withRows, keys("pgup", "ctrl+b"), "", "Previous page"},
	{cmdPageDown, withRows, keys("pgdown", "ctrl+f"), "", "Next page"},
	{cmdFirst, withRows, keys("home", "g"), "", "Go to the top"},
	{cmdLast, withRows, keys("end", "G"), "", "Go to the end"},
	{cmdHelp, everywhere, keys("?", "f1"), "help", "Show the keys, and why any is unavailable"},
	{cmdBack, everywhere, keys("esc"), "back", "Go back, or clear the filter"},
	{cmdQuit, browsing | inMenu | inHelp, keys("q"), "quit", "Quit; operations go on"},
	{cmdInterrupt, everywhere, keys("ctrl+c"), "", "Quit from anywhere; operations go on"},
	{cmdRedraw, everywhere, keys("ctrl+l"), "", "Draw the screen again"},
	{cmdSuspend, everywhere, keys("ctrl+z"), "", "Suspend to the shell"},
}

// offer is a binding that works on the screen as it stands.
type offer struct {
	binding
	action
}

// offers joins the table to a screen's actions. While text is being typed, the
// keys that edit it are left to it.
func offers(at place, offered actions, typing bool) []offer {
	var found []offer
	for _, b := range bindings {
		a, ok := offered[b.command]
		if !ok || b.places&at == 0 {
			continue
		}
		if typing {
			b.keys = slices.DeleteFunc(slices.Clone(b.keys), editsText)
		}
		if len(b.keys) > 0 {
			found = append(found, offer{b, a})
		}
	}
	return found
}

func editsText(key string) bool {
	return utf8.RuneCountInString(key) == 1 || slices.Contains([]string{"space", "home", "end", "delete"}, key)
}
