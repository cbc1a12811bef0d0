package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

func errorf(kind cloud.Kind, format string, args ...any) *cloud.Error {
	return &cloud.Error{Kind: kind, Message: pool.Clean(fmt.Sprintf(format, args...))}
}

// explain turns client-go's error into ours. doing says what failed: "list nodes".
func (c *Client) explain(ctx context.Context, doing string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ended(ctx, "cannot %s: no answer from %s", doing, c.server)
	}
	failure := c.classify(err)
	failure.Message = pool.Clean("cannot " + doing + ": " + withoutPasswords(failure.Message))
	return failure
}

func (c *Client) classify(err error) *cloud.Error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return classifyStatus(status)
	}
	if known, ok := errors.AsType[*cloud.Error](err); ok {
		return new(*known)
	}
	failed, inTransit := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return cloud.Errorf(cloud.Network, "no answer from %s", c.server)
	case inTransit && strings.HasPrefix(failed.Err.Error(), "getting credentials: "):
		return c.pluginFailure(strings.TrimPrefix(failed.Err.Error(), "getting credentials: "))
	case inTransit && strings.HasPrefix(failed.Err.Error(), "remote error: tls:") && strings.Contains(failed.Err.Error(), "certificate"):
		return cloud.Errorf(cloud.Credentials, "%s rejects the client certificate: %v", c.server, failed.Err)
	case inTransit:
		return cloud.Errorf(cloud.Network, "%s: %v", c.server, failed.Err)
	case errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "reading response body"):
		return cloud.Errorf(cloud.Network, "the reply from %s was cut short", c.server)
	}
	return cloud.Unreadable(http.StatusOK)
}

func classifyStatus(err *apierrors.StatusError) *cloud.Error {
	code := int(err.ErrStatus.Code)
	failure := &cloud.Error{Kind: cloud.KindOfStatus(code), Message: err.Error()}
	switch {
	case code == http.StatusUnauthorized:
		failure.Message = "the cluster rejects the credentials"
	case apierrors.IsUnexpectedServerError(err) || code == 0:
		failure = cloud.Unreadable(code)
	case code == http.StatusConflict:
		failure.Kind = cloud.Busy
	case code == http.StatusGone:
		failure.Kind = cloud.Unavailable
	}
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	}
	return failure
}

func (c *Client) pluginFailure(cause string) *cloud.Error {
	if strings.HasPrefix(cause, "decoding stdout") { // the rest may quote a token
		cause = "its output is not a credential"
	}
	cause = strings.TrimPrefix(strings.TrimPrefix(cause, "exec: "), "executable "+shell+" ")
	cause, _, _ = strings.Cut(cause, "\n")
	return cloud.Errorf(cloud.Credentials, "credential plugin %s: %s; run kubectl on this context to see why", c.plugin, cause)
}

// absent reports whether the API server itself, and not a proxy, said "not found".
func absent(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// interruption is both a *cloud.Error and the cause that ended a context.
type interruption struct {
	failure *cloud.Error
	cause   error
}

func (e interruption) Error() string   { return e.failure.Error() }
func (e interruption) Unwrap() []error { return []error{e.failure, e.cause} }

func ended(ctx context.Context, format string, args ...any) error {
	kind := cloud.Other
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		kind = cloud.Network
	}
	return interruption{errorf(kind, format, args...), context.Cause(ctx)}
}

// withoutPasswords drops the user and password from any URL in text.
func withoutPasswords(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
}
