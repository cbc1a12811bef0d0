package ui

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

// nodeCommands are the changes that act on nodes alone.
var nodeCommands = map[command]plan.Action{cmdCordon: plan.Cordon, cmdUncordon: plan.Uncordon, cmdDrain: plan.Drain}

// gated is an action that says why, where the pool or the mode rules it out.
func (d *dashboard) gated(p pool.Pool, a plan.Action, run func()) action {
	return action{run: run, why: cmp.Or(d.Engine.Locked(p.Ref), plan.Possible(p, a))}
}

// poolActions are the changes to a whole pool. The nodes are nil unless it is open.
func (d *dashboard) poolActions(p pool.Pool, n *nodes) actions {
	offered := actions{
		cmdScale:   d.gated(p, plan.Scale, func() { d.openScale(p) }),
		cmdEdit:    d.gated(p, plan.Update, func() { d.openForm(p) }),
		cmdRoll:    d.gated(p, plan.Roll, func() { d.openRoll(p, n) }),
		cmdUpgrade: d.gated(p, plan.Upgrade, func() { d.openUpgrade(p, n) }),
		cmdAttach:  d.gated(p, plan.Attach, func() { d.openAttach(p) }),
		cmdClone:   d.gated(p, plan.Create, func() { d.openClone(p) }),
		cmdDelete:  d.gated(p, plan.Delete, func() { d.openDelete(p) }),
	}
	for command, a := range nodeCommands {
		offered[command] = d.gated(p, a, func() { d.openScope(p, a, "") })
	}
	remedies := action{quiet: true, run: func() { d.openRemedies(p.Ref, 0) }, why: d.Engine.Locked(p.Ref)}
	if !lacksMachines(p) {
		remedies.why = errors.New("this pool is not short of machines")
	}
	return offered.with(actions{cmdRemedies: remedies})
}

// lacksMachines reports whether the cloud has failed to supply what was asked for.
func lacksMachines(p pool.Pool) bool {
	size, _ := p.Size()
	return p.Status.State.Short() || p.Status.State.Faulty() && pool.Or(p.Status.Existing, size) < size
}

// nodeActions are the changes to the marked nodes, or the selected one.
func (d *dashboard) nodeActions(p pool.Pool, n *nodes) actions {
	row := n.selected()
	if row == nil {
		return actions{cmdRemove: {why: errors.New("no node is selected")}}
	}
	zone := d.gated(p, plan.Drain, func() { d.openScope(p, plan.Drain, row.Zone()) })
	if row.Zone() == "" {
		zone.why = errors.New("this node's zone is not known")
	}
	offered := actions{cmdZone: zone, cmdRemove: d.gated(p, plan.Remove, func() { d.openRemove(p, n) })}
	for command, a := range nodeCommands {
		offered[command] = d.gated(p, a, func() {
			d.propose(p.Ref, plan.Intent{Action: a, Nodes: plan.Selection{Names: n.targets()}}, n.unmark)
		})
	}
	return offered
}

// askThenPlan opens a dialog whose rows fill in the intent.
func (d *dashboard) askThenPlan(p pool.Pool, intent *plan.Intent, about string, n *nodes, rows ...*question) {
	d.push(&dialog{
		shell: d.shell, title: heading(intent.Action, p.Ref), rows: rows,
		intro: func(width int) []line { return atMost(3, hang(width, nil, faint, about)) },
		submit: func() error {
			d.propose(p.Ref, *intent, n.unmark)
			return nil
		},
	})
}

func heading(a plan.Action, ref pool.Ref) string { return words.Title(a, ref.String()) }

// openScope asks which nodes to cordon, uncordon or drain. Given a zone, it starts on the whole cluster.
func (d *dashboard) openScope(p pool.Pool, a plan.Action, zone string) {
	const thisPool, allPools = "this pool", "every pool of the cluster"
	scope, verb := thisPool, string(a)
	if zone != "" {
		scope = allPools
	}
	var nodes plan.Selection
	zones := textQuestion("zone", "Only the nodes in this zone.", zone, keepText(&nodes.Zone)).or("any")
	box := &dialog{shell: d.shell, title: heading(a, p.Ref), rows: []*question{
		zones,
		textQuestion("in", "A zone is usually emptied across the cluster.", scope, keepText(&scope)).among(thisPool, allPools),
		textQuestion("selector", "Only the nodes with these labels, such as tier=web,disk!=ssd.", "", keepText(&nodes.Selector)).or("any"),
		textQuestion("action", "Cordon keeps new pods off; drain also evicts those that run.", verb, keepText(&verb)).
			among(string(plan.Cordon), string(plan.Drain), string(plan.Uncordon)),
	}}
	box.intro = func(int) []line { return []line{faint.of("To pick single nodes, open the pool and mark them.")} }
	box.submit = func() error {
		ref := p.Ref
		if scope == allPools {
			ref.Name, ref.ID = pool.AllPools, ""
		}
		nodes.All = nodes.Zone == "" && nodes.Selector == ""
		d.propose(ref, plan.Intent{Action: plan.Action(verb), Nodes: nodes}, nil)
		return nil
	}
	d.push(box)
	d.load(box, func(ctx context.Context) func() {
		roster, _ := d.Fleet.Roster(ctx, p) // only for suggestions; the plan reports any fault
		known := []string{""}
		for _, m := range roster.Members {
			known = append(known, m.Zone())
		}
		slices.Sort(known)
		return func() { zones.choices = slices.Compact(known) }
	})
}

func (d *dashboard) openRemove(p pool.Pool, n *nodes) {
	intent := &plan.Intent{Action: plan.Remove, Nodes: plan.Selection{Names: n.targets()}}
	replace := switchQuestion("replace", "Yes keeps the size, so that new machines take their place.", &intent.Replace)
	d.askThenPlan(p, intent, pool.Few(intent.Nodes.Names), n, append([]*question{replace}, optionQuestions(p, &intent.Options, pool.Remove)...)...)
}

func markedOrAll(names []string) string {
	if len(names) == 0 {
		return "All its nodes. To pick some, open the pool and mark them."
	}
	return pool.Few(names)
}

func (d *dashboard) openRoll(p pool.Pool, n *nodes) {
	intent := &plan.Intent{Action: plan.Roll, Nodes: plan.Selection{Names: n.markedNames()}}
	d.askThenPlan(p, intent, markedOrAll(intent.Nodes.Names), n, append([]*question{
		countQuestion("max surge", "How many machines may be added before old ones go.", &intent.MaxSurge).or("1"),
		countQuestion("max unavailable", "How many nodes may be missing at a time.", &intent.MaxUnavailable).or("0"),
	}, optionQuestions(p, &intent.Options, pool.Resize, pool.Remove)...)...)
}

func (d *dashboard) openUpgrade(p pool.Pool, n *nodes) {
	intent := &plan.Intent{Action: plan.Upgrade, Nodes: plan.Selection{Names: n.markedNames()}}
	version := textQuestion("version", "The Kubernetes version to move to, from "+cmp.Or(p.Status.Version, "the present one")+".", "", keepText(&intent.Version))
	d.askThenPlan(p, intent, markedOrAll(intent.Nodes.Names), n,
		append([]*question{version.or("the cluster's")}, optionQuestions(p, &intent.Options, pool.Upgrade)...)...)
}

func (d *dashboard) openAttach(p pool.Pool) {
	intent := &plan.Intent{Action: plan.Attach}
	instances := textQuestion("instances", "The ids of existing servers, with commas or spaces between.", "", func(text string) error {
		intent.Instances = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if len(intent.Instances) == 0 {
			return errors.New("name at least one server")
		}
		return nil
	})
	d.askThenPlan(p, intent, describeSize(p), nil, append([]*question{instances}, optionQuestions(p, &intent.Options, pool.Attach)...)...)
}

func (d *dashboard) openDelete(p pool.Pool) {
	intent := &plan.Intent{Action: plan.Delete}
	if rows := optionQuestions(p, &intent.Options, pool.Delete); rows != nil {
		d.askThenPlan(p, intent, describeSize(p), nil, rows...)
		return
	}
	d.propose(p.Ref, *intent, nil)
}

func (d *dashboard) openClone(p pool.Pool) {
	var name string
	box := &dialog{shell: d.shell, title: "Clone " + p.Ref.String(), verb: "edit its spec", rows: []*question{
		textQuestion("name", "The new pool starts with this one's spec, in the same cluster.", "", func(text string) error {
			name = text
			taken := func(r *poolRow) bool {
				return r.Ref.Name == name && r.Ref.Account == p.Ref.Account && r.Ref.ClusterID == p.Ref.ClusterID
			}
			switch {
			case name == "" || name == pool.AllPools:
				return errors.New("the new pool needs a name")
			case slices.ContainsFunc(d.pools.rows, taken):
				return errors.New("the cluster has a pool of that name")
			}
			return nil
		}),
	}}
	box.submit = func() error {
		d.close(box)
		d.push(newForm(d, p, pool.CloneDraft(p, name)))
		return nil
	}
	d.push(box)
}

// openRemedies offers the ways out of a stock-out; a shortfall of zero is read from the pool.
func (d *dashboard) openRemedies(ref pool.Ref, shortfall int) {
	m := &menu{title: "Ways out for " + ref.String(), intro: "Looking..."}
	d.push(m)
	d.load(m, func(ctx context.Context) func() {
		remedies := d.Engine.Remedies(ctx, ref, shortfall)
		return func() {
			if m.intro = "The cloud could not supply all the machines."; shortfall > 0 {
				m.intro = "The cloud could not supply " + pool.Count(shortfall, "machine") + "."
			}
			if len(remedies) == 0 {
				m.intro += " No other type, zone or pool is known to help; try again later."
			}
			for _, r := range remedies {
				m.items = append(m.items, menuItem{words.Capital(r.Text), r.Command})
			}
			m.choose = func(item int) {
				r := remedies[item]
				if row := d.pools.byKey[r.Ref.Key()]; r.Edit != "" && row != nil {
					d.openForm(*row.Pool).goTo(r.Edit)
					return
				}
				d.propose(r.Ref, r.Intent, nil)
			}
		}
	})
}

// drainQuestions asks how a plan's drains should go.
func drainQuestions(o *plan.DrainOptions, parallel **int, timeout **time.Duration, skippable bool) []*question {
	rows := []*question{
		countQuestion("parallel", "How many nodes drain at once, within the budgets.", parallel).or(strconv.Itoa(plan.DefaultParallel)),
		durationQuestion("grace period", "How long each pod gets to stop.", &o.GracePeriod).or("each pod's own"),
		switchQuestion("uncordon on failure", "Put the nodes back in service if the drain fails.", &o.UncordonOnFailure),
		switchQuestion("skip dead kubelets", "Do not wait for pods that a dead kubelet will never stop.", &o.SkipDeadKubelets),
	}
	if timeout != nil {
		rows = append(rows, durationQuestion("timeout", "How long one step may take.", timeout).or(words.Duration(plan.DefaultTimeout)))
	}
	if skippable {
		rows = append(rows, switchQuestion("skip the drain", "Delete the machines with their pods on them, whatever their budgets say.", &o.Skip))
	}
	return rows
}
