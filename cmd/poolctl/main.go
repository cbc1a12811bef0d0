// Poolctl shows every node pool that an operator looks after on one screen,
// and changes them safely. Each command parses, calls and prints.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"example.com/poolctl/internal/cloud"
)

func main() {
	home, _ := os.UserHomeDir() // without one, the flags and variables still name every path
	a := &app{streams: systemStreams(), host: cloud.Host{Getenv: os.Getenv, Home: home}}
	os.Exit(a.run(untilSignal(), os.Args[1:]))
}

// untilSignal ends at Ctrl-C, a termination or a hang-up, so that a command
// can tidy up. A second Ctrl-C does not wait for it.
func untilSignal() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	return ctx
}
