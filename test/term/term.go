// Package term runs a program in a pseudo-terminal and reads its screen as a
// person would see it.
package term

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Keys, as a terminal sends them.
const (
	Enter     = "\r"
	Tab       = "\t"
	Esc       = "\x1b"
	Backspace = "\x7f"
	CtrlC     = "\x03"
	CtrlD     = "\x04"
	CtrlU     = "\x15"
	Up        = "\x1b[A"
	Down      = "\x1b[B"
	Right     = "\x1b[C"
	Left      = "\x1b[D"
	PageUp    = "\x1b[5~"
	PageDown  = "\x1b[6~"
)

// Patience is how long any wait may take. It is generous, for loaded machines.
const Patience = 90 * time.Second

// T is the part of testing.TB that a Terminal needs, so that a benchmark program can own one too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Terminal is a running program and its screen.
type Terminal struct {
	t      T
	cmd    *exec.Cmd
	pty    *os.File
	exited chan struct{}
	closed chan struct{} // once all output has been read

	mu      sync.Mutex
	screen  *vt.Emulator
	output  []byte
	changed chan struct{}
}

// Start runs cmd on a terminal of that size, in a session of its own, and ends
// it with the test. Streams that cmd already has are kept, but not Stderr.
func Start(t T, cmd *exec.Cmd, columns, rows int) *Terminal {
	t.Helper()
	heedTerminalSignals()
	const stderr = 2
	cmd.Stderr = nil
	size := &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}
	blocking, err := pty.StartWithAttrs(cmd, size, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: stderr})
	if err != nil {
		t.Fatalf("starting %s: %v", cmd.Path, err)
	}
	term := &Terminal{
		t: t, cmd: cmd, pty: interruptible(t, blocking), screen: vt.NewEmulator(columns, rows),
		exited: make(chan struct{}), closed: make(chan struct{}), changed: make(chan struct{}),
	}
	go term.read()
	go term.answerQueries()
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(term.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may well have exited
		<-term.exited
		term.pty.Close()
		<-term.closed
		if replies, ok := term.screen.InputPipe().(io.Closer); ok {
			replies.Close()
		}
	})
	return term
}

// heedTerminalSignals keeps programs from inheriting that nohup or a script's & ignores Ctrl-C and hang-ups.
var heedTerminalSignals = sync.OnceFunc(func() {
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
})

// interruptible reopens the pty so that closing it ends a read, and so really hangs up.
func interruptible(t T, blocking *os.File) *os.File {
	t.Helper()
	defer blocking.Close()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(blocking.Fd()))
	syscall.CloseOnExec(fd)
	if err = errors.Join(err, syscall.SetNonblock(fd, true)); err != nil {
		t.Fatalf("reopening the pty: %v", err)
	}
	return os.NewFile(uintptr(fd), blocking.Name())
}

func (term *Terminal) read() {
	defer close(term.closed)
	chunk, drawn := make([]byte, 32<<10), 0
	for {
		n, err := term.pty.Read(chunk)
		term.mu.Lock()
		term.output = append(term.output, chunk[:n]...)
		whole := wholeFrames(term.output[drawn:])
		_, _ = term.screen.Write(whole) // it fails only once closed
		drawn += len(whole)
		close(term.changed)
		term.changed = make(chan struct{})
		term.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// wholeFrames leaves out a last frame that the program has begun and not ended, so that no test sees half of one.
func wholeFrames(output []byte) []byte {
	begun := bytes.LastIndex(output, []byte(ansi.SetModeSynchronizedOutput))
	if begun > bytes.LastIndex(output, []byte(ansi.ResetModeSynchronizedOutput)) {
		return output[:begun]
	}
	return output
}

// answerQueries passes on the emulator's replies; unread, they would block it.
func (term *Terminal) answerQueries() {
	_, _ = io.Copy(term.pty, term.screen)
	_, _ = io.Copy(io.Discard, term.screen)
}

// Type sends keys.
func (term *Terminal) Type(keys ...string) {
	term.t.Helper()
	if _, err := term.pty.WriteString(strings.Join(keys, "")); err != nil {
		term.t.Fatalf("typing %q: %v\n%s", keys, err, term.Screen())
	}
}

// Screen returns what is on the screen now.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

// Output returns every byte that the program has written, escape sequences included.
func (term *Terminal) Output() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.output)
}

// Bytes counts what the program has written.
func (term *Terminal) Bytes() int {
	term.mu.Lock()
	defer term.mu.Unlock()
	return len(term.output)
}

// Await waits until the screen shows all of the texts at once, and returns it.
func (term *Terminal) Await(texts ...string) string {
	term.t.Helper()
	return term.Until(strings.Join(texts, " and "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// AwaitMatch waits until the screen matches a regular expression, and returns the submatches.
func (term *Terminal) AwaitMatch(pattern string) []string {
	term.t.Helper()
	re := regexp.MustCompile(pattern)
	return re.FindStringSubmatch(term.Until(pattern, re.MatchString))
}

// AwaitGone waits until the screen no longer shows text.
func (term *Terminal) AwaitGone(text string) string {
	term.t.Helper()
	return term.Until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

// Until waits for a screen that passes a test, which what describes, and returns it.
func (term *Terminal) Until(what string, holds func(screen string) bool) string {
	term.t.Helper()
	deadline := time.After(Patience)
	for ended := false; ; {
		term.mu.Lock()
		screen, changed := term.screen.String(), term.changed
		term.mu.Unlock()
		if holds(screen) {
			return screen
		}
		if ended {
			term.t.Fatalf("never saw %q; the screen is:\n%s", what, screen)
		}
		select {
		case <-changed:
		case <-term.closed:
			ended = true
		case <-deadline:
			ended = true
		}
	}
}

// Resize changes the window's size.
func (term *Terminal) Resize(columns, rows int) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(columns, rows)
	if err := pty.Setsize(term.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}); err != nil {
		term.t.Fatalf("resizing: %v", err)
	}
}

// HangUp closes the terminal under the program, as a dropped SSH link does.
func (term *Terminal) HangUp() { term.pty.Close() }

// Wait waits for the program to end and for the last of its output. It returns
// the exit code, which is -1 if a signal killed it.
func (term *Terminal) Wait() int {
	term.t.Helper()
	deadline := time.After(Patience)
	for _, event := range []chan struct{}{term.exited, term.closed} {
		select {
		case <-event:
		case <-deadline:
			term.t.Fatalf("the program did not end; the screen is:\n%s", term.Screen())
		}
	}
	return term.cmd.ProcessState.ExitCode()
}
