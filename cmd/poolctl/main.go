// Poolctl shows every node pool that an operator looks after on one screen,
// and changes them safely. Each command parses, calls and prints.
package main

import (
	"context"
	"errors"
	"os"

	"example.com/poolctl/internal/cloud"
)

func main() {
	home, _ := os.UserHomeDir() // without one, the flags and variables still name every path
	a := &app{streams: systemStreams(), host: cloud.Host{Getenv: os.Getenv, Home: home}}
	ctx := untilSignal()
	code := a.run(ctx, os.Args[1:])
	if stop, ok := errors.AsType[stopSignal](context.Cause(ctx)); ok && code == exitStopped {
		stop.die()
	}
	os.Exit(code)
}
