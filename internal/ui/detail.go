package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// The pace at which an open pool is read again, at rest and while an operation is at work on it.
const restingPace, busyPace = 15 * time.Second, 3 * time.Second

type tab int

const (
	nodesTab tab = iota
	specTab
	operationsTab
	tabs
)

var tabNames = [tabs]string{"Nodes", "Spec", "Operations"}

// detail is one pool: its status, and tabs for its nodes, spec and operations.
type detail struct {
	*dashboard
	last *poolRow // kept for when the pool is gone
	tab  tab

	nodes   *nodes
	spec    scroll
	history operationRows

	// watching spares the cluster a whole list at each read.
	watching context.Context
	readAt   time.Time
	reading  bool
	readErr  error
	// wasBusy is set if an operation ran at the last read, so that its end is soon read too.
	wasBusy bool
}

func (d *dashboard) openDetail(row *poolRow, sought fleet.Filter) {
	v := &detail{dashboard: d, last: row, nodes: newNodes(sought)}
	d.push(v)
	v.watchAfresh()
	v.follow()
}

func (v *detail) place() place   { return inDetail }
func (v *detail) typing() *input { return v.nodes.finder.typing() }

func (v *detail) returned() {
	v.readAt = time.Time{}
	v.readIfDue()
}

// row returns the pool as last read, and whether the fleet still has it.
func (v *detail) row() (row *poolRow, exists bool) {
	if row, exists = v.pools.byKey[v.last.Ref.Key()]; exists {
		v.last = row
	}
	return v.last, exists
}

func (v *detail) watchAfresh() { v.watching = kube.Watching(v.visitOf(v).ctx) }

// follow keeps the pool fresh while it is in sight.
func (v *detail) follow() {
	v.readIfDue()
	v.after(v, time.Second, v.follow)
}

func (v *detail) readIfDue() {
	row, exists := v.row()
	pace := restingPace
	if v.wasBusy || v.running[row.Ref.Key()] != nil {
		pace = busyPace
	}
	// Credentials that were rejected are tried again only when the user asks.
	rejected := row.fault.Halted() || cloud.KindOf(v.readErr) == cloud.Credentials
	if exists && !rejected && v.top().place()&(inDetail|inPods) != 0 && v.now().Sub(v.readAt) >= pace {
		v.read()
	}
}

func (v *detail) read() {
	if v.reading {
		return
	}
	v.reading, v.wasBusy = true, v.running[v.last.Ref.Key()] != nil
	ctx, known := v.watching, *v.last.Pool
	v.load(v, func(context.Context) func() {
		var roster fleet.Roster
		p, err := v.Fleet.Get(ctx, known.Ref)
		if err == nil {
			roster, err = v.Fleet.Roster(ctx, p)
		}
		rows := nodeRows(roster, p.Caps)
		return func() {
			v.reading, v.readAt, v.readErr = false, v.now(), err
			if err == nil {
				v.nodes.show(rows, roster.KubeErr)
			}
		}
	})
}

func (v *detail) ownOperations() []*ops.Operation {
	key := v.last.Ref.Key()
	var own []*ops.Operation
	for i := range v.operations {
		if op := &v.operations[i]; touches(op, key) {
			own = append(own, op)
		}
	}
	return own
}

func (v *detail) actions() actions {
	row, exists := v.row()
	turn := func(by tab) action {
		to := (v.tab + by) % tabs
		return action{run: func() { v.tab = to }, label: strings.ToLower(tabNames[to])}
	}
	offered := v.poolActions(*row.Pool, v.nodes)
	if v.tab == nodesTab || len(v.nodes.marked) > 0 {
		offered.with(v.nodeActions(*row.Pool, v.nodes))
	}
	if !exists {
		for command, a := range offered {
			a.why = errors.New("the pool no longer exists")
			offered[command] = a
		}
	}
	offered.with(actions{
		cmdNextTab: turn(1), cmdPreviousTab: turn(tabs - 1),
		cmdOperations: {run: func() { v.push(newOperations(v.dashboard)) }},
		cmdRefresh: {run: func() {
			v.Fleet.Retry()
			v.watchAfresh()
			v.read()
		}},
	})

	switch v.tab {
	case specTab:
		return offered.with(v.spec.moves())
	case operationsTab:
		own := v.ownOperations()
		if op := v.history.selected(own); op != nil {
			offered[cmdOpen] = action{label: "open", run: func() { v.openOperation(*op) }}
		}
		return offered.with(v.history.moves(own))
	default:
		if node := v.nodes.selected(); node != nil {
			offered[cmdOpen] = action{run: func() { v.push(&pods{detail: v, node: node.Name()}) }}
		}
		return v.nodes.actions(offered)
	}
}

func (v *detail) draw(width, height int) []line {
	row, exists := v.row()
	p := row.Pool
	head := []line{spread(width, strong.of(p.Ref.String()), faint.of(whereAndWhen(p.Cloud, p.Region, ago(v.now(), p.FetchedAt))))}
	head = append(head, atMost(height/2-1, v.drawStatus(width, row, exists))...)
	head = append(head, nil, v.drawTabs(width))
	height -= len(head)

	const leastSpec = 12
	nodesHeight := len(v.nodes.all) + 6
	switch {
	case v.tab == specTab:
		return append(head, v.spec.show(flowSpec(width, height, p), height)...)
	case v.tab == operationsTab:
		return append(head, v.history.draw(width, height, v.ownOperations(), v.now(), false)...)
	case v.nodes.loaded && height-nodesHeight > leastSpec: // a tall screen has room for both
		rest := height - nodesHeight - 1
		return slices.Concat(head, exactly(nodesHeight, v.drawNodes(width, nodesHeight)), []line{rule(width, nil)}, atMost(rest, flowSpec(width, rest, p)))
	}
	return append(head, v.drawNodes(width, height)...)
}

func whereAndWhen(vendor, region, ago string) string {
	return strings.Join(strings.Fields(vendor+" "+region), "  ") + "  read " + ago
}

func (v *detail) drawStatus(width int, row *poolRow, exists bool) []line {
	if !exists {
		return alert(width, bad, "this pool no longer exists")
	}
	p := row.Pool
	word, t := row.state()
	pending := pool.Or(p.Status.Pending, 0)
	lines := []line{spaced(2, t.of(word), when(pool.Or(p.Status.Ready, 0) > 0, readyBar(10, p)), plain.of(describeSize(*p)))}
	if pending+p.Status.Cordoned > 0 {
		lines = append(lines, spaced(2,
			when(pending > 0, warn.of(pool.Count(pending, "pod")+" pending")),
			when(p.Status.Cordoned > 0, warn.of(pool.Count(p.Status.Cordoned, "node")+" cordoned"))))
	}
	if p.Status.Reason != "" {
		lines = append(lines, atMost(3, alert(width, t, p.Status.Reason))...)
	}
	if lacksMachines(*p) {
		lines = append(lines, cat(gap(2), accent.of("f"), plain.of(" shows ways out")))
	}
	if op := v.running[p.Ref.Key()]; op != nil {
		lines = append(lines, accent.f("%s by %s: %s", op.Action, op.Who, op.Status()))
	}
	if row.fault != nil {
		lines = append(lines, alert(width, warn, describeFault(p.Ref.Account, row.fault))...)
	} else if v.readErr != nil {
		lines = append(lines, alert(width, warn, words.Explain(v.readErr))...)
	}
	var traits []line
	for _, path := range []pool.Path{pool.PathInstanceTypes, pool.PathLabels, pool.PathTaints} {
		if value := p.Spec.Get(path); value != pool.Unset {
			traits = append(traits, cat(faint.of(strings.TrimPrefix(string(path), "instance_")+" "), plain.of(path.Show(value))))
		}
	}
	if together := spaced(3, traits...); together != nil && together.width() <= width {
		return append(lines, together)
	}
	return append(lines, traits...)
}

// describeSize gives desired, existing and ready apart, since they often differ.
func describeSize(p pool.Pool) string {
	var parts []string
	for _, part := range []struct {
		n    *int
		word string
	}{{p.Spec.Size.Desired, "desired"}, {p.Status.Existing, "existing"}, {p.Status.Ready, "ready"}} {
		if part.n != nil {
			parts = append(parts, fmt.Sprint(*part.n, " ", part.word))
		}
	}
	kind := "range "
	if pool.Or(p.Spec.Size.Autoscale, false) {
		kind = "autoscaled "
	}
	if span := words.Bounds(p.Spec.Size); span != "" {
		parts = append(parts, kind+span)
	}
	return strings.Join(parts, ", ")
}

func (v *detail) drawTabs(width int) line {
	names := tabNames
	if v.nodes.loaded {
		names[nodesTab] += fmt.Sprint(" ", len(v.nodes.all))
	}
	if n := len(v.ownOperations()); n > 0 {
		names[operationsTab] += fmt.Sprint(" ", n)
	}
	var titles line
	for i, name := range names {
		if tab(i) == v.tab {
			titles = cat(titles, accent.of("["), strong.of(name), accent.of("] "))
		} else {
			titles = cat(titles, faint.of(" "+name+"  "))
		}
	}
	return spread(width, titles, when(len(v.nodes.marked) > 0, accent.f("%d marked", len(v.nodes.marked))))
}

func (v *detail) drawNodes(width, height int) []line {
	switch {
	case v.nodes.loaded:
		return v.nodes.draw(width, height, v.now())
	case v.readErr != nil || v.last.fault.Halted():
		return []line{nil, plain.of("  The nodes could not be read. Press r to try again.")}
	}
	return []line{nil, faint.of("  Reading the nodes...")}
}
