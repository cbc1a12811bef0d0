package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is to an experiment what testing.T is to a test: it ends the
// experiment at the first fault, and then stops all that was started.
type bench struct {
	ctx    context.Context
	shrink int
	root   string // the repository
	binary string

	cleanups []func()
}

// fault is what Fatalf unwinds with.
type fault struct{ error }

// within runs work on a bench like parent, with cleanups of its own.
func within(parent bench, work func(*bench)) (err error) {
	b := &parent
	b.cleanups = nil
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		switch cause := recover().(type) {
		case nil:
		case fault:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work(b)
	return nil
}

// briefly runs work, and stops what it started before going on.
func briefly[T any](b *bench, work func(*bench) T) (outcome T) {
	b.check(within(*b, func(b *bench) { outcome = work(b) }))
	return outcome
}

func (*bench) Helper()                           {}
func (*bench) Fatalf(format string, args ...any) { panic(fault{fmt.Errorf(format, args...)}) }
func (b *bench) Cleanup(cleanup func())          { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) check(err error) {
	if err != nil {
		b.Fatalf("%w", err)
	}
}

// prepare finds the repository, and builds poolctl as a release is built unless a binary is given.
func (b *bench) prepare(binary string) {
	b.root = strings.TrimSpace(b.run(b.tool("go", "list", "-m", "-f", "{{.Dir}}", "example.com/poolctl")).stdout)
	var err error
	b.binary, err = filepath.Abs(cmp.Or(binary, filepath.Join(b.tempDir(), "poolctl")))
	b.check(err)
	if binary == "" {
		build := b.tool("go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.binary, "./cmd/poolctl")
		build.Dir, build.Env = b.root, append(build.Environ(), "CGO_ENABLED=0")
		b.run(build)
	}
}

// sized applies -shrink to a count.
func (b *bench) sized(n int) int { return max(n/b.shrink, 1) }

func (b *bench) tempDir() string {
	dir, err := os.MkdirTemp("", "poolctl-bench-")
	b.check(err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (b *bench) write(dir, name, content string) string {
	path := filepath.Join(dir, name)
	b.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (b *bench) sleep(pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-b.ctx.Done():
		b.check(b.ctx.Err())
	}
}

// await polls. It is for setting up, and too coarse to time anything by.
func (b *bench) await(what string, holds func() bool) {
	const patience = 5 * time.Minute
	for began := time.Now(); !holds(); b.sleep(500 * time.Millisecond) {
		if time.Since(began) > patience {
			b.Fatalf("waited %s for %s", patience, what)
		}
	}
}

// tool is a command that runs in the user's environment.
func (b *bench) tool(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// subject is a command to be measured. It sees none of the user's settings, credentials or proxies.
func (b *bench) subject(home, program string, args ...string) *exec.Cmd {
	cmd := b.tool(program, args...)
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin", "USER=bench", "TERM=xterm-256color", "LANG=C.UTF-8"}
	return cmd
}

// finished is a command that has succeeded.
type finished struct {
	stdout string
	took   time.Duration
}

func (b *bench) run(cmd *exec.Cmd) finished {
	done, err := execute(cmd)
	b.check(err)
	return done
}

func execute(cmd *exec.Cmd) (finished, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return finished{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return finished{took: time.Since(began), stdout: stdout.String()}, nil
}
