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
	"sync/atomic"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/term"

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
	return show(ctx, o.Getenv, func(sh *shell) { openDashboard(sh, o) })
}

// show runs a shell on the process's terminal, once open has given it a screen.
func show(ctx context.Context, getenv func(string) string, open func(*shell)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	sh := newShell(ctx, newTheme(getenv))
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		sh.resize(width, height)
	}
	open(sh)

	program := tea.NewProgram(sh, tea.WithAltScreen(), tea.WithoutSignalHandler(), tea.WithOutput(countedOutput{os.Stdout, &sh.written}))
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	sh.unfinished.Wait()
	// A read from a terminal that has hung up can fail before the signal arrives.
	if err == nil || ctx.Err() != nil || errors.Is(err, syscall.EIO) {
		return nil
	}
	return fmt.Errorf("terminal: %w", err)
}

// countedOutput counts frames as they leave, so that a screen can tell whether it has been seen.
type countedOutput struct {
	*os.File
	frames *atomic.Int64
}

func (o countedOutput) Write(frame []byte) (int, error) {
	o.frames.Add(1)
	return o.File.Write(frame)
}
