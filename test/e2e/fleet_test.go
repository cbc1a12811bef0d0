package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/demo"
	"example.com/poolctl/internal/sim"
)

// operator is a user whose config is that of a demo fleet of their own.
type operator struct {
	*user
	fleet    *demo.Fleet
	stateDir string
}

// newOperator serves the fleet of `poolctl demo`, at the pace of tests, and records its requests.
func newOperator(t *testing.T) *operator {
	t.Helper()
	return newOperatorOn(t, demo.Options{Timing: sim.Quick})
}

func newOperatorOn(t *testing.T, options demo.Options) *operator {
	t.Helper()
	u := newUser(t)
	dir := filepath.Join(u.home, "fleet")
	fleet, err := demo.Start(dir, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	for _, cloud := range fleet.Clouds {
		cloud.Record()
	}
	u.env = append(u.env, "POOLCTL_CONFIG="+fleet.ConfigPath)
	o := &operator{user: u, fleet: fleet, stateDir: filepath.Join(dir, "state")}
	t.Cleanup(o.killRunners)
	return o
}

// configure changes the operator's config.
func (o *operator) configure(change func(*config.Config)) {
	o.t.Helper()
	cfg, err := config.Load(o.fleet.ConfigPath, o.home)
	if err != nil {
		o.t.Fatal(err)
	}
	change(&cfg)
	text, err := cfg.Encode()
	if err == nil {
		err = os.WriteFile(o.fleet.ConfigPath, text, 0o600)
	}
	if err != nil {
		o.t.Fatal(err)
	}
}

// group runs fn on the simulated machines of account/cluster/pool.
func (o *operator) group(name string, fn func(*sim.Group)) {
	o.t.Helper()
	parts := strings.Split(name, "/")
	if !o.fleet.Clouds[parts[0]].Group(parts[1], parts[2], fn) {
		o.t.Fatalf("the simulator has no pool %s", name)
	}
}

// wantSize checks the simulator's own count of a pool's running machines, and its target.
func (o *operator) wantSize(name string, want int) {
	o.t.Helper()
	var target, running int
	o.group(name, func(g *sim.Group) { target, running = g.Target, g.Count(sim.Running) })
	if target != want || running != want {
		o.t.Errorf("%s aims at %d and runs %d, want %d", name, target, running, want)
	}
}

// wantNothingSent checks that no cloud was written to and no node was cordoned.
func (o *operator) wantNothingSent() {
	o.t.Helper()
	for account, cloud := range o.fleet.Clouds {
		for _, write := range cloud.Writes() {
			o.t.Errorf("%s was sent %s %s", account, write.Method, write.Path)
		}
	}
	for name, cluster := range o.fleet.Clusters {
		if cordoned := cluster.Cordoned(); len(cordoned) > 0 {
			o.t.Errorf("%s has %v cordoned", name, cordoned)
		}
	}
}

// holdWrites keeps an account's writes waiting until release is called. arrived tells of the first.
func (o *operator) holdWrites(account string) (arrived <-chan struct{}, release func()) {
	first, gate := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(first) }), sync.OnceFunc(func() { close(gate) })
	o.t.Cleanup(release)
	o.fleet.Clouds[account].Inject(func(r sim.Request) sim.Fault {
		if r.Changes() {
			arrive()
			<-gate
		}
		return sim.NoFault
	})
	return first, release
}

// refuseWrites has an account forbid writes during fn, and then forget its requests.
func (o *operator) refuseWrites(account string, fn func()) {
	cloud := o.fleet.Clouds[account]
	cloud.Inject(func(r sim.Request) sim.Fault {
		if r.Changes() {
			return sim.Forbidden
		}
		return sim.NoFault
	})
	fn()
	cloud.Inject(nil)
	cloud.Record()
}

// nodes returns the names of a pool's nodes.
func (o *operator) nodes(pool string) (names []string) {
	o.t.Helper()
	for _, node := range decode[[]struct{ Name string }](o.run("nodes", pool, "-o", "json").exits(0)) {
		names = append(names, node.Name)
	}
	return names
}

type operation struct{ ID, Pool, Action, State, Cause, Reason string }

// operations returns the operator's operations, newest first.
func (o *operator) operations() []operation {
	o.t.Helper()
	return decode[[]operation](o.run("ops", "-o", "json").exits(0))
}

// runners finds the detached processes that this user's commands have started.
func (u *user) runners() (pids []int) {
	u.t.Helper()
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,args=").Output()
	if err != nil {
		u.t.Fatalf("ps: %v", err)
	}
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, " runner ") && strings.Contains(line, u.home+"/") {
			pid, _ := strconv.Atoi(strings.Fields(line)[0])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (u *user) killRunners() {
	u.t.Helper()
	eventually(u.t, "the runners are gone", func() bool {
		pids := u.runners()
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
		return pids == nil
	})
}
