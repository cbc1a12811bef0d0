package cloud

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"sync/atomic"
	"time"
)

// MaxReply is the size of the largest reply that is read.
const MaxReply = 64 << 20

// Pacer holds a request back until the polling budget has room for it.
type Pacer interface {
	Wait(context.Context) error
}

type pacerKey struct{}

// Paced makes every request under ctx wait for p. Plans and operations do not
// use it, and so go ahead of polling.
func Paced(ctx context.Context, p Pacer) context.Context {
	return context.WithValue(ctx, pacerKey{}, p)
}

type transport struct {
	base      *http.Transport
	timeout   time.Duration
	allowHTTP bool
	log       *slog.Logger
	redact    func(string) string
	skew      atomic.Int64
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !t.allowHTTP && !isLoopback(request.URL.Hostname()) {
		refusal := Errorf(Invalid, "%s is plain http, which would expose the credentials; use https, or set allow_http", request.URL.Host)
		refusal.unsent = true
		return nil, refusal
	}
	if pacer, ok := request.Context().Value(pacerKey{}).(Pacer); ok {
		if err := pacer.Wait(request.Context()); err != nil {
			return nil, &Error{Kind: Network, Message: err.Error(), unsent: true, final: true}
		}
	}
	started := time.Now()
	reply, err := t.exchange(request)
	// The query, headers and bodies can all hold secrets, so none is logged.
	log := t.log.With("method", request.Method, "host", request.URL.Host, "path", t.redact(request.URL.Path), "took", time.Since(started))
	if err != nil {
		log.Info("request failed", "error", t.redact(err.Error()))
		return nil, err
	}
	log.Info("request", "status", reply.StatusCode)
	if date, err := http.ParseTime(reply.Header.Get("Date")); err == nil {
		t.skew.Store(int64(time.Since(date)))
	}
	return reply, nil
}

func (t *transport) exchange(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), t.timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	reply, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, t.networkError(request, err, !connected.Load())
	}
	defer reply.Body.Close()
	tooLarge := &Error{Kind: Unavailable, Message: "the reply is larger than the limit of 64 MiB", final: true}
	if reply.ContentLength > MaxReply {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, MaxReply+1))
	if err != nil {
		return nil, t.networkError(request, err, false)
	}
	if len(body) > MaxReply {
		return nil, tooLarge
	}
	reply.Body, reply.Request = io.NopCloser(bytes.NewReader(body)), request
	return reply, nil
}

func (t *transport) networkError(request *http.Request, err error, unsent bool) *Error {
	failure := Errorf(Network, "cannot reach %s: %v", request.URL.Host, rootCause(err))
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Message = request.URL.Host + " did not answer in time"
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		failure.Message += "; if its authority is your own, set ca_file"
		failure.final = true
	}
	failure.unsent = unsent
	return failure
}

// rootCause drops the layers that repeat the address.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// sameOriginReads follows no redirect that would carry credentials elsewhere or repeat a write.
func sameOriginReads(next *http.Request, earlier []*http.Request) error {
	const most = 5
	first := earlier[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || first.Method != http.MethodGet || len(earlier) >= most {
		refusal := Errorf(Invalid, "%s redirects to %s, which is not followed; check the endpoint", first.URL.Host, next.URL.Host)
		// See Other points at the result of a write that was carried out.
		refusal.Uncertain = first.Method != http.MethodGet && next.Response.StatusCode == http.StatusSeeOther
		return refusal
	}
	return nil
}
