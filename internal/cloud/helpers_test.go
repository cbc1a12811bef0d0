package cloud

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/poolctl/internal/config"
)

var patient = Timing{Request: time.Minute, Backoff: time.Millisecond}

func newClient(t *testing.T, account config.Account) *Client {
	t.Helper()
	c, err := NewClient(account, patient, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// serve returns a server's URL and its count of requests.
func serve(t *testing.T, handler http.HandlerFunc) (string, *atomic.Int64) {
	t.Helper()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

// request is what an adapter hands to Read or Write.
func request(ctx context.Context, c *Client, method, url string) func() error {
	return func() error {
		r, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(""))
		if err != nil {
			return err
		}
		r.Header.Set("X-Auth-Token", "token-in-header")
		reply, err := c.HTTP.Do(r)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return Errorf(KindOfStatus(reply.StatusCode), "%s", reply.Status)
		}
		_, err = io.Copy(io.Discard, reply.Body)
		return err
	}
}

func get(t *testing.T, c *Client, url string) error {
	return c.Read(t.Context(), request(t.Context(), c, http.MethodGet, url))
}

func put(t *testing.T, c *Client, url string) error {
	return c.Write(request(t.Context(), c, http.MethodPut, url))
}

func wantError(t *testing.T, err error, kind Kind, part string) Error {
	t.Helper()
	if KindOf(err) != kind || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %q error %v, want %q with %q", KindOf(err), err, kind, part)
	}
	return *AsError(err)
}
