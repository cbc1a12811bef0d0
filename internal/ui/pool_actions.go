package ui

import (
	"cmp"
	"errors"

	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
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

// nodeActions are the changes to the marked nodes, or the selected one.
func (d *dashboard) nodeActions(p pool.Pool, n *nodes) actions {
	row := n.cursor.selected()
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
