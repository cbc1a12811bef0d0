package ops

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/sim"
)

// TestRandomOperationsUnderFaults runs 200 operations, 50 on each cloud, while
// one request in five fails and an autoscaler moves the size. The seed fixes
// what is asked; where the faults land also depends on timing.
func TestRandomOperationsUnderFaults(t *testing.T) {
	for i, vendor := range clouds {
		t.Run(vendor, func(t *testing.T) {
			t.Parallel()
			c := &chaos{
				rig:  newRig(t, vendor, sim.PoolSeed{Name: "web", Size: 4, Min: 1, Max: 9}),
				asks: rand.New(rand.NewPCG(2026, uint64(i))), faults: rand.New(rand.NewPCG(12, uint64(i))),
			}
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
			defer cancel()
			c.ctx, c.requestTimeout = ctx, 500*time.Millisecond
			c.restart()
			c.group(func(g *sim.Group) { g.OnRemove = c.witness })
			c.cloud.Inject(c.disturb)
			c.cluster.Inject(c.disturbCluster)

			outcomes := map[State]int{}
			for ran := 0; ran < 50 && !t.Failed(); {
				if op, ok := c.play(ran); ok {
					outcomes[op.State]++
					ran++
				}
			}
			t.Log(outcomes)
			if outcomes[Succeeded] < 20 {
				t.Errorf("too few succeeded to show anything: %v", outcomes)
			}
		})
	}
}

type chaos struct {
	*rig
	asks *rand.Rand

	mu     sync.Mutex
	faults *rand.Rand
	calm   bool
	// What happened during the present operation, by the simulator's account.
	autoscaled bool
	undrained  []string
	removed    []string
}

func (c *chaos) pick(faults ...sim.Fault) (fault sim.Fault, autoscale bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calm {
		return sim.NoFault, false
	}
	if c.faults.IntN(5) == 0 {
		fault = faults[c.faults.IntN(len(faults))]
	}
	return fault, c.faults.IntN(150) == 0
}

func (c *chaos) disturb(request sim.Request) sim.Fault {
	fault, autoscale := c.pick(sim.Throttle, sim.ServerError, sim.ServerError, sim.Hang, sim.Drop, sim.Drop, sim.LoseReply, sim.LoseReply, sim.LateError, sim.LateError)
	// No cloud takes a version with a write, so nothing can guard the instant between the
	// last read of a size and the write. On Magnum, other reads fall within that instant.
	unguarded := request.Changes() || c.config.Accounts["acme"].Cloud == "magnum" && !strings.Contains(request.Path, "/nodegroups/")
	if autoscale && !unguarded {
		c.group(func(g *sim.Group) {
			if g.Settled() && g.Target < 8 {
				c.mu.Lock()
				c.autoscaled = true
				c.mu.Unlock()
				g.Resize(g.Target + 1)
			}
		})
	}
	return fault
}

func (c *chaos) disturbCluster(sim.Request) sim.Fault {
	fault, _ := c.pick(sim.ServerError, sim.Drop, sim.LoseReply)
	return fault
}

func (c *chaos) witness(m sim.Machine) {
	node, joined := c.cluster.Node(m.NodeName)
	drained := !joined || node.Cordoned && c.cluster.Drained(m.NodeName)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.removed = append(c.removed, m.NodeName); !drained {
		c.undrained = append(c.undrained, m.NodeName)
	}
}

func (c *chaos) quietly(fn func()) {
	c.mu.Lock()
	c.calm = true
	c.mu.Unlock()
	fn()
	c.mu.Lock()
	c.calm = false
	c.mu.Unlock()
}

func (c *chaos) intent(n int) (in plan.Intent) {
	nodes := c.nodes()
	node := nodes[c.asks.IntN(len(nodes))]
	switch c.asks.IntN(10) {
	case 0, 1, 2, 3:
		in = scaleTo(2 + c.asks.IntN(5))
		in.Drain.Skip = c.asks.IntN(5) == 0
	case 4:
		in = on(plan.Drain, node)
	case 5:
		in = on(plan.Uncordon)
	case 6, 7:
		in = on(plan.Remove, node)
		in.Replace = len(nodes) < 3 || c.asks.IntN(2) == 0
	case 8:
		in = on(plan.Roll, node)
	default:
		c.quietly(func() { in = c.update(c.someField(fmt.Sprint(n))) })
	}
	in.Timeout = 15 * time.Second
	return in
}

// play runs one operation and holds its word against the simulator's.
func (c *chaos) play(n int) (Operation, bool) {
	c.awaitSettled()
	p, err := c.Prepare(c.ctx, c.ref, c.intent(n))
	if err != nil || p.Empty() {
		return Operation{}, false
	}
	var before int
	c.group(func(g *sim.Group) {
		c.mu.Lock()
		defer c.mu.Unlock()
		before, c.autoscaled, c.undrained, c.removed = g.Target, false, nil, nil
	})
	id, err := c.Start(c.ctx, p, agree(p), nil)
	if err != nil {
		return Operation{}, false
	}
	op := c.wait(id)
	c.quietly(func() { c.judge(op, before) })
	return op, true
}

func (c *chaos) judge(op Operation, before int) {
	p, live, nodes := op.Plan, c.live(), c.nodes()
	var target int
	c.group(func(g *sim.Group) { target = g.Target })
	c.mu.Lock()
	defer c.mu.Unlock()
	fail := func(format string, args ...any) {
		c.t.Errorf("%s: %s\n%s", op.Summary(), fmt.Sprintf(format, args...), story(op))
	}

	if len(c.undrained) > 0 && !p.Intent.Drain.Skip {
		fail("%v went undrained", c.undrained)
	}
	if !p.Intent.Drain.Skip && slices.ContainsFunc(c.removed, func(name string) bool { return !slices.Contains(p.Intent.Nodes.Names, name) }) {
		fail("%v went, but the plan named %v", c.removed, p.Intent.Nodes.Names)
	}
	least, most := pool.Or(p.Reach[0].Least, before), pool.Or(p.Reach[0].Most, before)
	if p.Intent.Replace {
		least-- // some clouds replace by shrinking first
	}
	if target < min(least, before) || target > max(most, before) && !c.autoscaled {
		fail("the size is %d, outside %d..%d", target, least, most)
	}
	if op.State != Succeeded {
		return
	}
	for _, change := range p.Changes {
		if !change.VisibleIn(live.Spec) && (change.Path != pool.PathDesired || !c.autoscaled) {
			fail("it succeeded, but %s is %s", change.Path, live.Spec.Get(change.Path))
		}
	}
	for _, name := range p.Intent.Nodes.Names {
		node, _ := c.cluster.Node(name)
		done := !slices.Contains(nodes, name)
		switch op.Action {
		case plan.Drain:
			done = node.Cordoned && c.cluster.Drained(name)
		case plan.Uncordon:
			done = !node.Cordoned
		default:
		}
		if !done {
			fail("it succeeded, but not on %s", name)
		}
	}
}
