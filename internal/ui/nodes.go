package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
	"example.com/poolctl/internal/workload"
)

// nodes is the table of a pool's machines and their nodes.
type nodes struct {
	all, rows []*nodeRow
	loaded    bool
	kubeErr   error
	finder    finder
	cursor    cursor
	marked    map[string]bool
	// sought is the list's filter; if it named a node, the cursor starts there.
	sought fleet.Filter
}

type nodeRow struct {
	pool.Member
	// machine and node are zero where the member lacks one.
	machine pool.Machine
	node    pool.Node
	pods    []workload.Pod
	state   line
	search  string
}

// nodeRows puts the members that need a look first. It runs off the main loop.
func nodeRows(roster fleet.Roster, caps pool.Caps) []*nodeRow {
	podsOn := map[string][]workload.Pod{}
	for _, pod := range roster.Pods {
		podsOn[pod.Node] = append(podsOn[pod.Node], pod)
	}
	rows := make([]*nodeRow, len(roster.Members))
	for i, m := range roster.Members {
		row := &nodeRow{Member: m, machine: pool.Or(m.Machine, pool.Machine{}), node: pool.Or(m.Node, pool.Node{})}
		if m.Node != nil {
			row.pods = podsOn[m.Node.Name]
		}
		row.state = row.describe(roster.KubeErr == nil && !caps.NoKubernetes)
		terms := []string{m.Name(), m.Zone(), row.machine.ID, row.machine.Address, words.MachineType(row.Member)}
		for _, s := range row.state {
			terms = append(terms, s.text)
		}
		row.search = strings.ToLower(strings.Join(terms, " "))
		rows[i] = row
	}
	sound := func(r *nodeRow) int {
		if r.state[0].tone == bad {
			return 0
		}
		return 1
	}
	slices.SortFunc(rows, func(a, b *nodeRow) int { return cmp.Or(sound(a)-sound(b), cmp.Compare(a.Name(), b.Name())) })
	return rows
}

var conditionTones = map[words.Condition]tone{
	words.NodeReady: good, words.Starting: accent, words.Deleting: accent,
	words.NodeNotReady: bad, words.NodeDead: bad, words.NotJoined: bad, words.Failed: bad, words.Stopped: bad,
}

func (r *nodeRow) describe(expectNode bool) line {
	condition := words.ConditionOf(r.Member, expectNode)
	state := cat(conditionTones[condition].of(string(condition)), when(r.node.Cordoned, warn.of(",cordoned")))
	if condition == words.NodeReady && r.node.Cordoned {
		state = warn.of("cordoned")
	}
	return cat(state, when(r.machine.Outdated != "", warn.of(",old")))
}

func newNodes(sought fleet.Filter) *nodes {
	n := &nodes{marked: map[string]bool{}, sought: sought}
	n.finder = newFinder("", n.arrange)
	return n
}

func (n *nodes) show(rows []*nodeRow, kubeErr error) {
	first := !n.loaded
	n.all, n.kubeErr, n.loaded = rows, kubeErr, true
	present := make(map[string]bool, len(rows))
	for _, row := range rows {
		present[row.Name()] = true
	}
	maps.DeleteFunc(n.marked, func(name string, _ bool) bool { return !present[name] })
	n.arrange()
	if first && len(n.sought) > 0 {
		n.cursor.at = max(slices.IndexFunc(n.rows, func(r *nodeRow) bool { return n.sought.Matches(strings.ToLower(r.Name())) }), 0)
	}
}

func (n *nodes) arrange() {
	was, filter := n.selected(), n.finder.filter()
	n.rows = slices.DeleteFunc(slices.Clone(n.all), func(r *nodeRow) bool { return !filter.Matches(r.search) })
	if i := slices.IndexFunc(n.rows, func(r *nodeRow) bool { return was != nil && r.Name() == was.Name() }); i >= 0 {
		n.cursor.at = i
	}
	n.cursor.clamp(len(n.rows))
}

func (n *nodes) selected() *nodeRow {
	if n.cursor.at < len(n.rows) {
		return n.rows[n.cursor.at]
	}
	return nil
}

// markedNames works on a nil table too, which is what the list of pools has.
func (n *nodes) markedNames() []string {
	if n == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(n.marked))
}

func (n *nodes) unmark() {
	if n != nil {
		clear(n.marked)
	}
}

// targets names the marked nodes, or else the selected one.
func (n *nodes) targets() []string {
	if row := n.selected(); len(n.marked) == 0 && row != nil {
		return []string{row.Name()}
	}
	return n.markedNames()
}

func (n *nodes) actions(others actions) actions {
	if row := n.selected(); row != nil {
		others[cmdMark] = action{run: func() {
			if n.marked[row.Name()] = !n.marked[row.Name()]; !n.marked[row.Name()] {
				delete(n.marked, row.Name())
			}
			n.cursor.at = min(n.cursor.at+1, len(n.rows)-1)
		}}
		others[cmdMarkAll] = action{run: n.markAll}
	}
	if len(n.marked) > 0 {
		others[cmdBack] = action{label: "unmark", run: n.unmark}
	}
	return n.finder.around(n.cursor.moves(len(n.rows)), others)
}

func (n *nodes) markAll() {
	if !slices.ContainsFunc(n.rows, func(r *nodeRow) bool { return !n.marked[r.Name()] }) {
		n.unmark()
		return
	}
	for _, row := range n.rows {
		n.marked[row.Name()] = true
	}
}

var nodeColumns = []column{
	{title: "  NODE", name: true},
	{title: "MACHINE", spare: luxury + 2},
	{title: "ZONE", spare: 3},
	{title: "TYPE", spare: luxury},
	{title: "VERSION", spare: luxury + 1},
	{title: "STATE"},
	{title: "AGE", right: true, spare: 2},
	{title: "PODS", right: true, spare: 1},
	{title: "CPU", spare: 1},
	{title: "MEMORY", spare: 1},
}

func (n *nodes) draw(width, height int, now time.Time) []line {
	var foot []line
	if n.kubeErr != nil {
		foot = atMost(2, alert(width, warn, "no Kubernetes view: "+words.Explain(n.kubeErr)))
	}
	page := height - len(foot) - 3
	from, to := n.cursor.window(len(n.rows), page)
	var cells [][]line
	for _, row := range n.rows[from:to] {
		cells = append(cells, n.cells(row, now, width))
	}
	body := table(width, nodeColumns, cells, n.cursor.at-from)
	if len(n.rows) == 0 {
		body = []line{nil, plain.of("  No nodes to show.")}
	}
	where := spread(width, n.finder.draw(width, len(n.rows), len(n.all)), n.cursor.pages(len(n.rows)))
	return slices.Concat(exactly(page+1, body), []line{where, n.drawSelected()}, foot)
}

func (n *nodes) cells(row *nodeRow, now time.Time, width int) []line {
	mark, created := gap(2), row.node.Created
	if n.marked[row.Name()] {
		mark = accent.of("* ")
	}
	if created.IsZero() {
		created = row.machine.Created
	}
	var podCount, cpu, mem line
	if used := row.Requested; used != nil && row.Node != nil {
		podCount = plain.f("%d", len(row.pods))
		cpu, mem = usage(used.MilliCPU, row.node.Allocatable.MilliCPU, width), usage(used.Memory, row.node.Allocatable.Memory, width)
	}
	return []line{
		cat(mark, emphasis(row == n.selected()).of(row.Name())), plain.of(row.machine.ID), plain.of(row.Zone()), plain.of(words.MachineType(row.Member)),
		plain.of(row.node.Version), row.state, faint.of(age(now, created)), podCount, cpu, mem,
	}
}

// usage shows what pods request of a node, with the figure where there is room.
func usage(requested, allocatable int64, width int) line {
	if allocatable <= 0 {
		return nil
	}
	percent, t := requested*100/allocatable, accent
	if percent >= 90 {
		t = warn
	}
	return cat(bar(6, t, requested, allocatable), when(width >= roomy, plain.f(" %3d%%", percent)))
}

// drawSelected gives what a narrow table leaves out, the worst first.
func (n *nodes) drawSelected() line {
	row := n.selected()
	if row == nil {
		return nil
	}
	m := row.machine
	return spaced(2,
		bad.of(m.Reason), when(row.node.Dead, bad.of("its kubelet has stopped reporting")),
		when(m.Outdated != "", warn.of("out of date: "+m.Outdated)), when(m.Pinned != "", warn.of("cannot be removed: "+m.Pinned)),
		faint.of(words.MachineType(row.Member)), faint.of(row.Zone()), faint.of(row.node.Version), faint.of(m.ID), faint.of(m.Address))
}
