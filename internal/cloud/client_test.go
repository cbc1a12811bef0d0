package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"example.com/poolctl/internal/config"
)

// failing returns a request that fails with each error in turn and then
// succeeds, and the times of its calls since now.
func failing(failures ...error) (func() error, *[]time.Duration) {
	started := time.Now()
	var calls []time.Duration
	return func() error {
		if calls = append(calls, time.Since(started)); len(calls) <= len(failures) {
			return failures[len(calls)-1]
		}
		return nil
	}, &calls
}

// inBubble runs a test on a clock that moves only when everything waits.
func inBubble(t *testing.T, test func(*testing.T, *Client)) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t, config.Account{})
		c.timing = DefaultTiming
		test(t, c)
	})
}

func TestOnlyTransientReadsAreRepeated(t *testing.T) {
	for failure, want := range map[error]int{
		Errorf(Network, "x"): 4, Errorf(Unavailable, "x"): 4, Errorf(Throttled, "x"): 4, fmt.Errorf("wrapped: %w", Errorf(Network, "x")): 4,
		Errorf(Credentials, "x"): 1, Errorf(Permission, "x"): 1, Errorf(NotFound, "x"): 1, Errorf(Invalid, "x"): 1, Errorf(Busy, "x"): 1,
		errors.New("x"): 1, ErrEndlessPaging: 1,
	} {
		inBubble(t, func(t *testing.T, c *Client) {
			read, calls := failing(failure, failure, failure, failure)
			if err := c.Read(t.Context(), read); KindOf(err) != KindOf(failure) || len(*calls) != want {
				t.Errorf("%q: %v after %d calls, want %d", KindOf(failure), err, len(*calls), want)
			}
		})
	}
}

func TestPausesDoubleWithJitter(t *testing.T) {
	inBubble(t, func(t *testing.T, c *Client) {
		down, totals := Errorf(Unavailable, "down"), map[time.Duration]bool{}
		for range 20 {
			read, calls := failing(down, down, down)
			if err := c.Read(t.Context(), read); err != nil {
				t.Fatal(err)
			}
			for i := range 3 {
				if pause, middle := (*calls)[i+1]-(*calls)[i], DefaultTiming.Backoff<<i; pause < middle/2 || pause > middle*3/2 {
					t.Errorf("pause %d is %v, want about %v", i, pause, middle)
				}
			}
			totals[(*calls)[3]] = true
		}
		if len(totals) == 1 {
			t.Error("every read paused alike")
		}
	})
}

func TestAThrottleHoldsBackEveryReadButNoWrite(t *testing.T) {
	inBubble(t, func(t *testing.T, c *Client) {
		throttled, calls := failing(&Error{Kind: Throttled, RetryAfter: 40 * time.Second})
		other, otherCalls := failing()
		done := make(chan error)
		go func() { done <- c.Read(t.Context(), throttled) }()
		synctest.Wait()
		if err := errors.Join(c.Write(other), c.Read(t.Context(), other), <-done); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(*calls, *otherCalls); got != "[0s 40s] [0s 40s]" {
			t.Errorf("the calls were at %s", got)
		}
	})
}

func TestAThrottleThatGrowsIsSatOut(t *testing.T) {
	inBubble(t, func(t *testing.T, c *Client) {
		read, calls := failing(&Error{Kind: Throttled, RetryAfter: 10 * time.Second})
		time.AfterFunc(5*time.Second, func() {
			_ = c.Write(func() error { return &Error{Kind: Throttled, RetryAfter: 30 * time.Second} })
		})
		if err := c.Read(t.Context(), read); err != nil || fmt.Sprint(*calls) != "[0s 35s]" {
			t.Errorf("got %v, with calls at %v", err, *calls)
		}
	})
}

func TestALongThrottleIsReportedNotWaitedFor(t *testing.T) {
	inBubble(t, func(t *testing.T, c *Client) {
		started := time.Now()
		read, calls := failing(&Error{Kind: Throttled, RetryAfter: time.Hour})
		for range 2 {
			if failure := wantError(t, c.Read(t.Context(), read), Throttled, ""); failure.RetryAfter != time.Hour || len(*calls) != 1 || time.Since(started) > 0 {
				t.Fatalf("got %+v after %v, with calls at %v", failure, time.Since(started), *calls)
			}
		}
		// One wild header must not shut the account for an hour.
		time.Sleep(longestPause)
		if err := c.Read(t.Context(), read); err != nil {
			t.Error(err)
		}
	})
}

func TestADeadlineKeepsTheCause(t *testing.T) {
	for _, failure := range []*Error{{Kind: Unavailable, Message: "maintenance"}, {Kind: Throttled, Message: "slow down", RetryAfter: time.Minute}} {
		inBubble(t, func(t *testing.T, c *Client) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			read, _ := failing(failure)
			wantError(t, c.Read(ctx, read), failure.Kind, failure.Message)
		})
	}
}

func TestACancelledReadStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	read, calls := failing()
	if err := newClient(t, config.Account{}).Read(ctx, read); err == nil || len(*calls) > 0 {
		t.Errorf("got %v after %d calls", err, len(*calls))
	}
}

func TestAWriteIsSentOnceAndUncertainOnlyIfItMayHaveLanded(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/next")
			w.WriteHeader(code)
		}
	}
	for name, c := range map[string]struct {
		handler   http.HandlerFunc
		uncertain bool
	}{
		"400": {status(400), false}, "401": {status(401), false}, "429": {status(429), false},
		"500": {status(500), true}, "504": {status(504), true},
		"307 asks for it elsewhere": {status(307), false},
		"303 points at its result":  {status(303), true},
		"connection closed":         {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
		"reply cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "{")
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut {
					c.handler(w, r)
				}
			})
			// The read leaves a connection to reuse, which is where net/http would resend.
			client := newClient(t, config.Account{})
			if err := get(t, client, url); err != nil {
				t.Fatal(err)
			}
			if err := put(t, client, url); err == nil || AsError(err).Uncertain != c.uncertain || requests.Load() != 2 {
				t.Errorf("got %#v after %d requests", err, requests.Load())
			}
		})
	}
}

func TestErrorsAreRedactedCopies(t *testing.T) {
	c := newClient(t, config.Account{})
	c.Hide("hunter2-key")
	original := &Error{Kind: Invalid, Message: "bad hunter2-key", Code: "hunter2-key", RequestID: "r-hunter2-key"}
	fail := func() error { return original }
	for _, err := range []error{c.Read(t.Context(), fail), c.Write(fail)} {
		if want := "bad (secret) ((secret), request r-(secret))"; err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
	if original.Message != "bad hunter2-key" {
		t.Errorf("the original became %+v", *original)
	}
}

func TestRedact(t *testing.T) {
	for _, c := range []struct {
		text, want string
		secrets    []string
	}{
		{"a secret-1 b secret-1", "a (secret) b (secret)", []string{"secret-1"}},
		{"abcdef-and-its-tail!", "(secret)!", []string{"abcdef", "abcdef-and-its-tail"}},
		{"<abcdefghi>", "<(secret)>", []string{"abcdef", "defghi"}},
		{`got "line one\nline \"two\""`, `got "(secret)"`, []string{"line one\nline \"two\"\n"}},
		{`got "a \u0026\u0026 b"`, `got "(secret)"`, []string{"a && b"}},
		{"?token=ab%2Bcd%2Fef%3D&x", "?token=(secret)&x", []string{"ab+cd/ef="}},
		{"true is short", "true is short", []string{"true", "", "       "}},
	} {
		if got := Redact(c.text, c.secrets); got != c.want {
			t.Errorf("Redact(%q) = %q, want %q", c.text, got, c.want)
		}
	}
}
