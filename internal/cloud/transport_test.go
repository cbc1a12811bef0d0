package cloud

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/poolctl/internal/config"
)

// unplug replaces the client's network with a dialler that only counts and fails.
func unplug(c *Client) *atomic.Int64 {
	var dials atomic.Int64
	c.transport.base.Proxy = nil
	c.transport.base.DialContext = func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, errors.New("unplugged")
	}
	return &dials
}

func TestPlainHTTPIsRefusedWithoutDialling(t *testing.T) {
	for _, c := range []struct {
		url            string
		allow, refused bool
	}{
		{url: "http://cloud.invalid", refused: true},
		{url: "HTTP://cloud.invalid:443", refused: true},
		{url: "http://localhost.invalid", refused: true},
		{url: "http://127.0.0.1.invalid", refused: true},
		{url: "http://192.0.2.1", refused: true},
		{url: "http://cloud.invalid", allow: true},
		{url: "https://cloud.invalid"},
		{url: "http://localhost:5000"},
		{url: "http://127.0.0.2:5000"},
		{url: "http://[::1]:5000"},
	} {
		t.Run(c.url, func(t *testing.T) {
			client := newClient(t, config.Account{AllowHTTP: c.allow})
			dials := unplug(client)
			kind, part, want := Network, "unplugged", int64(1)
			if c.refused {
				kind, part, want = Invalid, "allow_http", 0
			}
			if failure := wantError(t, put(t, client, c.url), kind, part); dials.Load() != want || failure.Uncertain {
				t.Errorf("got %+v after %d dials, want a certain failure after %d", failure, dials.Load(), want)
			}
		})
	}
}

func TestRepliesStopAt64MiB(t *testing.T) {
	fill := func(w io.Writer, size int) {
		for block := make([]byte, 1<<20); size > 0; size -= len(block) {
			if _, err := w.Write(block[:min(size, len(block))]); err != nil {
				return
			}
		}
	}
	url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/fits":
			fill(w, MaxReply)
		case "/declared":
			w.Header().Set("Content-Length", strconv.Itoa(MaxReply+1))
		case "/streamed":
			fill(w, MaxReply+1)
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			defer packer.Close()
			fill(packer, MaxReply+1)
		}
	})
	c := newClient(t, config.Account{})
	if err := get(t, c, url+"/fits"); err != nil {
		t.Error(err)
	}
	for _, path := range []string{"/declared", "/streamed", "/compressed"} {
		wantError(t, get(t, c, url+path), Unavailable, "64 MiB")
	}
	if requests.Load() != 4 {
		t.Errorf("%d requests, want none repeated", requests.Load())
	}
}

func TestRedirectsStayAtTheOrigin(t *testing.T) {
	elsewhere, leaked := serve(t, func(http.ResponseWriter, *http.Request) {})
	url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		targets := map[string]string{"/moved": "/here", "/away": elsewhere, "/twice": "/away", "/loop": "/loop", "/scheme": "https://" + r.Host}
		if to, ok := targets[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		}
	})
	c := newClient(t, config.Account{})
	if err := get(t, c, url+"/moved"); err != nil {
		t.Error(err)
	}
	for path, want := range map[string]int64{"/away": 1, "/twice": 2, "/scheme": 1, "/loop": 5} {
		requests.Store(0)
		wantError(t, get(t, c, url+path), Invalid, "not followed")
		if requests.Load() != want || leaked.Load() > 0 {
			t.Errorf("%s took %d requests here and %d elsewhere", path, requests.Load(), leaked.Load())
		}
	}
}

func TestCAFile(t *testing.T) {
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()

	stranger := newClient(t, config.Account{})
	wantError(t, get(t, stranger, server.URL), Network, "set ca_file")
	if failure := wantError(t, put(t, stranger, server.URL), Network, "set ca_file"); failure.Uncertain || connections.Load() != 2 {
		t.Errorf("got %+v after %d connections", failure, connections.Load())
	}

	save := func(text string) config.Account {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return config.Account{CAFile: path}
	}
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, text := range []string{authority, "\ufeff" + strings.ReplaceAll(authority, "\n", "\r\n")} {
		if err := get(t, newClient(t, save(text)), server.URL); err != nil {
			t.Error(err)
		}
	}
	_, err := NewClient(save("not a certificate"), patient, nil)
	wantError(t, err, Invalid, "ca.pem holds no PEM certificate")
	_, err = NewClient(config.Account{CAFile: filepath.Join(t.TempDir(), "absent.pem")}, patient, nil)
	wantError(t, err, Invalid, "absent.pem")
}

func TestASilentServerTimesOut(t *testing.T) {
	url, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := newClient(t, config.Account{})
	c.transport.timeout = 10 * time.Millisecond
	wantError(t, get(t, c, url), Network, "did not answer in time")
}

func TestAWriteGivenUpOnIsUncertain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	c := newClient(t, config.Account{})
	if failure := wantError(t, c.Write(request(ctx, c, http.MethodPut, url)), Network, ""); !failure.Uncertain {
		t.Errorf("%+v is not uncertain", failure)
	}
}

func TestNeitherLogNorErrorHoldsASecret(t *testing.T) {
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/garbled":
			connection, _, _ := http.NewResponseController(w).Hijack()
			defer connection.Close()
			fmt.Fprint(connection, r.Header.Get("X-Auth-Token"), "\r\n")
		case "/lost":
			w.Header().Set("Location", "%zz")
			w.WriteHeader(http.StatusFound)
		}
	})
	var log bytes.Buffer
	c, _ := NewClient(config.Account{}, patient, slog.New(slog.NewTextHandler(&log, nil)))
	defer c.Close()
	c.Hide("token-in-header")
	var said string
	for _, path := range []string{"/fine", "/garbled", "/lost"} {
		said += fmt.Sprint(get(t, c, url+path+"?signature=token-in-query"), "\n")
	}
	if said += log.String(); strings.Contains(said, "token-in") || !strings.Contains(said, "path=/fine") || !strings.Contains(said, "request failed") {
		t.Errorf("got:\n%s", said)
	}
}

type pacer func() error

func (p pacer) Wait(context.Context) error { return p() }

func TestOnlyPacedRequestsWaitForTheBudget(t *testing.T) {
	url, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	c, waits := newClient(t, config.Account{}), 0
	ctx := Paced(t.Context(), pacer(func() error {
		if waits++; waits > 2 {
			return errors.New("no budget")
		}
		return nil
	}))
	wantError(t, c.Read(ctx, request(ctx, c, http.MethodGet, url)), Network, "no budget")
	wantError(t, put(t, c, url), Unavailable, "502")
	if waits != 3 || requests.Load() != 3 {
		t.Errorf("%d waits and %d requests, want each retry paced and the write not", waits, requests.Load())
	}
}

func TestSkew(t *testing.T) {
	url, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", time.Now().Add(-5*time.Hour).UTC().Format(http.TimeFormat))
	})
	c := newClient(t, config.Account{})
	if err := get(t, c, url); err != nil || c.Skew().Round(time.Hour) != 5*time.Hour {
		t.Errorf("got %v, with a skew of %v", err, c.Skew())
	}
}
