// Package ui is the dashboard, and the only package that knows Bubble Tea.
//
// A shell holds a stack of screens. A screen says which commands it offers and
// draws itself as lines of plain spans; the shell turns keys into commands
// through one table, and spans into terminal text. Screens do no I/O themselves:
// they hand it to the shell, which applies the reply between two key presses.
package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/ops"
	_ "example.com/poolctl/internal/ui/noquery" // must initialise before Bubble Tea
)

// Options are what the dashboard runs on.
type Options struct {
	Fleet  *fleet.Fleet
	Engine *ops.Engine
	// Filter is what the list starts with.
	Filter string
	// Simulated and ReadOnly are said on every screen; the engine enforces the latter.
	Simulated, ReadOnly bool
	// Getenv tells the locale, TERM and NO_COLOR.
	Getenv func(string) string
}

// Run shows the dashboard until the user quits, the terminal hangs up or ctx ends.
func Run(ctx context.Context, o Options) error {
	// Go runs goroutines in turn, so a key would wait behind a refresh's. With
	// threads to spare the kernel decides, and it favours one that has slept.
	const spareThreads = 6
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	defer runtime.SetDefaultGOMAXPROCS()
	return show(ctx, o.Getenv, func(sh *shell) { openDashboard(sh, o) })
}

// show runs a shell on the process's terminal, once open has given it a screen.
func show(ctx context.Context, getenv func(string) string, open func(*shell)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	sh := newShell(ctx, newTheme(getenv))
	c := &console{shell: sh, in: os.Stdin, out: os.Stdout, changed: make(chan struct{}, 1)}
	c.measure()
	open(sh)
	err := c.run(ctx)
	failed := sh.awaitErrands(os.Stderr)
	// A read from a terminal that has hung up can fail before the signal arrives.
	if err == nil || ctx.Err() != nil || errors.Is(err, syscall.EIO) {
		return failed
	}
	return errors.Join(failed, fmt.Errorf("terminal: %w", err))
}
