package ui

import (
	"context"
	"slices"
	"time"

	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/ops"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/words"
)

const (
	// fleetPause gathers a burst of changes to the fleet into one redraw.
	fleetPause = 50 * time.Millisecond
	// restPerSnapshot keeps a very large fleet's snapshots to a tenth of a core.
	restPerSnapshot = 9
	operationsPace  = time.Second
)

// dashboard is what the screens share: the fleet and the operations as last read.
type dashboard struct {
	*shell
	Options
	list *list

	pools         snapshot
	operations    []ops.Operation
	operationsErr error
	// running holds the operation at work on each pool.
	running map[pool.Key]*ops.Operation
}

func openDashboard(sh *shell, o Options) *dashboard {
	d := &dashboard{shell: sh, Options: o, pools: newSnapshot(o.Fleet.Load())}
	d.list = newList(d)
	sh.badges = d.drawBadges
	sh.push(d.list)
	sh.load(d.list, func(ctx context.Context) func() {
		o.Fleet.Poll(ctx)
		return func() {}
	})
	d.followFleet()
	d.followOperations(d.showOpenOperations)
	return d
}

func (d *dashboard) followFleet() {
	d.load(d.list, func(ctx context.Context) func() {
		select {
		case <-ctx.Done():
			return nil
		case <-d.Fleet.Changed():
		}
		began := time.Now()
		pools := newSnapshot(d.Fleet.View())
		pause := max(fleetPause, min(restPerSnapshot*time.Since(began), time.Second))
		return func() {
			d.pools = pools
			d.list.arrange()
			d.after(d.list, pause, d.followFleet)
		}
	})
}

// followOperations reads the journals again and again, and calls first after the first time.
// Its replies are also the clock that ages tick by.
func (d *dashboard) followOperations(first func()) {
	d.readOperations(func() {
		first()
		d.after(d.list, operationsPace, func() { d.followOperations(func() {}) })
	})
}

func (d *dashboard) readOperations(then func()) {
	d.load(d.list, func(context.Context) func() {
		operations, err := d.Engine.List(ops.Filter{})
		return func() {
			d.operations, d.operationsErr, d.running = operations, err, map[pool.Key]*ops.Operation{}
			for i, op := range operations {
				for _, reach := range op.Plan.Reach {
					if op.State == ops.Running {
						d.running[reach.Ref.Key()] = &operations[i]
					}
				}
			}
			then()
		}
	})
}

// showOpenOperations greets a returning user with what is unfinished, unless they are already at work.
func (d *dashboard) showOpenOperations() {
	if d.lastKey.IsZero() && slices.ContainsFunc(d.operations, ops.Operation.Open) {
		d.push(newOperations(d))
	}
}

func (d *dashboard) drawBadges() line {
	running, unfinished := 0, 0
	for i := range d.operations {
		if op := &d.operations[i]; op.State == ops.Running {
			running++
		} else if op.Open() {
			unfinished++
		}
	}
	return spaced(2,
		when(running > 0, accent.f("%d running", running)),
		when(unfinished > 0, warn.f("%d unfinished", unfinished)),
		when(d.ReadOnly, warn.of("read-only")),
		when(d.Simulated, warn.of("simulated")))
}

// snapshot is a fleet.View made ready for filtering. It is built off the main loop.
type snapshot struct {
	accounts []fleet.Account
	rows     []*poolRow // by name
	byKey    map[pool.Key]*poolRow

	nodes, troubled, nameWidth int
	// anyReason is set when a cloud has given its account of some fault.
	anyReason bool
}

type poolRow struct {
	*pool.Pool
	search string
	// fault is why the row is stale.
	fault    *fleet.Fault
	troubled bool
}

func newSnapshot(view fleet.View) snapshot {
	s := snapshot{accounts: view.Accounts, byKey: map[pool.Key]*poolRow{}}
	for _, account := range view.Accounts {
		for i, p := range account.Pools {
			row := &poolRow{Pool: &account.Pools[i], search: words.SearchText(p, account.Stale(p)), troubled: p.NeedsAttention()}
			if account.Stale(p) {
				row.fault = account.Fault
			}
			if row.troubled {
				s.troubled++
			}
			s.anyReason = s.anyReason || p.Status.Reason != ""
			size, _ := p.Size()
			s.nodes += pool.Or(p.Status.Existing, size)
			s.nameWidth = max(s.nameWidth, plain.of(p.Ref.String()).width())
			s.rows, s.byKey[p.Ref.Key()] = append(s.rows, row), row
		}
	}
	return s
}

func (r *poolRow) state() (string, tone) {
	word := words.State(*r.Pool, r.fault != nil)
	switch state := r.Status.State; {
	case word != string(state):
		return word, warn
	case state.Faulty():
		return word, bad
	case state.Changing():
		return word, accent
	case state == pool.StateOK:
		return word, good
	}
	return word, plain
}

// readyBar draws ready nodes against the size aimed at; it is blank if either is unknown.
func readyBar(width int, p *pool.Pool) line {
	size, _ := p.Size()
	switch ready := p.Status.Ready; {
	case ready == nil:
		return gap(width)
	case *ready < size:
		return bar(width, warn, int64(*ready), int64(size))
	default:
		return bar(width, good, int64(*ready), int64(size))
	}
}
