package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"example.com/poolctl/internal/pool"
)

// errand is work that neither leaving a screen, quitting nor a hang-up may cut short.
type errand struct {
	what    string
	outcome func() error
}

// finish runs an errand, and gives its outcome to then on the main loop.
func (sh *shell) finish(what string, work func(context.Context) error, then func(error)) {
	e := &errand{what, sync.OnceValue(func() error { return work(context.WithoutCancel(sh.ctx)) })}
	go func() { _ = e.outcome() }() // Bubble Tea may quit before it runs the command below
	sh.errands = append(sh.errands, e)
	sh.load(sh.stack[0].screen, func(context.Context) func() {
		err := e.outcome()
		return func() {
			sh.errands = slices.DeleteFunc(sh.errands, func(other *errand) bool { return other == e })
			then(err)
		}
	})
}

// awaitErrands waits for those that outlast the screen, so that no failure goes unsaid.
func (sh *shell) awaitErrands(progress io.Writer) error {
	var failures []error
	for _, e := range sh.errands {
		fmt.Fprintf(progress, "%s...\n", pool.Clean(e.what))
		failures = append(failures, e.outcome())
	}
	return errors.Join(failures...)
}
