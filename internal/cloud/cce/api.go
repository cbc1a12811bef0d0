package cce

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/auth/signer"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/core/request"
	"github.com/tidwall/gjson"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// call is one request. Its path lies under the project's.
type call struct {
	method string
	path   []string
	query  url.Values
	body   []byte
}

func inCluster(ref pool.Ref, rest ...string) []string {
	return append([]string{"clusters", ref.ClusterID}, rest...)
}

func inPool(ref pool.Ref, rest ...string) []string {
	return append(inCluster(ref, "nodepools", ref.ID), rest...)
}

type reply struct {
	status    int
	requestID string
	body      []byte
}

// read makes a call that changes nothing. A reply without the key is not the
// API's, and so never passes for an empty list or an empty pool.
func (a *adapter) read(ctx context.Context, c call, key string) (gjson.Result, error) {
	target, project, err := a.address(ctx, c)
	if err != nil {
		return gjson.Result{}, err
	}
	return a.readURL(ctx, c, target, project, key)
}

func (a *adapter) readURL(ctx context.Context, c call, target *url.URL, project, key string) (document gjson.Result, err error) {
	err = a.client.Read(ctx, func() error {
		r, err := a.exchange(ctx, c, target, project)
		if err != nil {
			return err
		}
		if document = gjson.ParseBytes(r.body); !gjson.ValidBytes(r.body) || !document.Get(key).Exists() {
			return cloud.Unreadable(r.status)
		}
		return nil
	})
	return document, err
}

// list returns the items of a list, of which null is an empty one.
func (a *adapter) list(ctx context.Context, c call) (items []gjson.Result, next string, err error) {
	document, err := a.read(ctx, c, "items")
	if err != nil {
		return nil, "", err
	}
	items = slices.DeleteFunc(document.Get("items").Array(), func(item gjson.Result) bool { return item.Type == gjson.Null })
	if slices.ContainsFunc(items, func(item gjson.Result) bool { return !item.IsObject() }) {
		return nil, "", cloud.Unreadable(http.StatusOK)
	}
	return items, document.Get("pageInfo.nextMarker").Str, nil
}

// write makes a call that changes something, once.
func (a *adapter) write(ctx context.Context, c call) (receipt cloud.Receipt, document gjson.Result, err error) {
	target, project, err := a.address(ctx, c)
	if err != nil {
		return receipt, document, err
	}
	receipt.At = time.Now()
	err = a.client.Write(func() error {
		r, err := a.exchange(ctx, c, target, project)
		if err == nil && len(bytes.TrimSpace(r.body)) > 0 && !gjson.ValidBytes(r.body) {
			return cloud.Unreadable(r.status)
		}
		receipt.RequestID, document = r.requestID, gjson.ParseBytes(r.body)
		return err
	})
	receipt.Accepted = err == nil
	return receipt, document, err
}

func (a *adapter) address(ctx context.Context, c call) (target *url.URL, project string, err error) {
	if project, err = a.project(ctx); err != nil {
		return nil, "", err
	}
	path := append([]string{"api", "v3", "projects", project}, c.path...)
	for _, part := range path {
		// Such an id would turn a call on one node into a call on something else.
		if strings.Trim(part, ".") == "" || strings.Contains(part, "/") {
			return nil, "", cloud.Errorf(cloud.Invalid, "%q is not an id", part)
		}
	}
	return under(a.endpoint, strings.Join(path, "/"), c.query), project, nil
}

func under(base *url.URL, path string, query url.Values) *url.URL {
	return &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path + "/" + path, RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20")}
}

func (a *adapter) project(ctx context.Context) (string, error) {
	if id := a.projectID.Load(); id != nil {
		return *id, nil
	}
	document, err := a.readURL(ctx, call{}, under(a.iam, "v3/projects", url.Values{"name": {a.region}}), "", "projects")
	if err != nil {
		return "", err
	}
	ids := document.Get("projects.#.id").Array()
	if len(ids) != 1 {
		return "", cloud.Errorf(cloud.Invalid, "IAM has %s named %s; set project_id", pool.Count(len(ids), "project"), a.region)
	}
	a.projectID.Store(&ids[0].Str)
	return ids[0].Str, nil
}

func (a *adapter) exchange(ctx context.Context, c call, target *url.URL, project string) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, cmp.Or(c.method, http.MethodGet), target.String(), bytes.NewReader(c.body))
	if err == nil {
		err = a.keys.sign(req, project, c.body, time.Now())
	}
	if err != nil {
		return reply{}, cloud.Errorf(cloud.Invalid, "cannot make the request: %v", err)
	}
	response, err := a.client.HTTP.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	r := reply{status: response.StatusCode, requestID: response.Header.Get("X-Request-Id")}
	if r.body, err = io.ReadAll(response.Body); err == nil && r.status/100 != 2 {
		failure := r.failure()
		failure.RetryAfter, _ = time.ParseDuration(response.Header.Get("Retry-After") + "s") // it is fractional, and mostly absent
		return r, failure
	}
	return r, err
}

func (k credentials) sign(req *http.Request, project string, body []byte, now time.Time) error {
	unsigned := request.NewHttpRequestBuilder().
		WithEndpoint(req.URL.Scheme+"://"+req.URL.Host).WithMethod(req.Method).WithPath(req.URL.Path).
		WithBody("", string(body)).AddHeaderParam("Host", req.URL.Host)
	for key, values := range req.URL.Query() {
		// The signer silently skips a value that is not wrapped like this.
		unsigned.AddQueryParam(key, reflect.ValueOf(values[0]))
	}
	for name, value := range map[string]string{
		"Content-Type": "application/json", "X-Project-Id": project, "X-Security-Token": k.token,
		signer.HeaderXDate: now.UTC().Format(signer.BasicDateFormat),
	} {
		if value != "" {
			req.Header.Set(name, value)
			unsigned.AddHeaderParam(name, value)
		}
	}
	signed, err := signer.Sign(unsigned.Build(), k.access, k.secret)
	req.Header.Set("Authorization", signed[signer.HeaderAuthorization])
	return err
}

var kindOfCode = map[string]cloud.Kind{
	"CCE.01400008": cloud.Quota, "CCE.01400009": cloud.Quota, "CCE.01400010": cloud.Quota, "CCE.01400011": cloud.Quota,
	"CCE.01400012": cloud.Quota, "CCE.01400013": cloud.Quota, "CCE.01400014": cloud.Quota,
	"CCE.01400021": cloud.SoldOut, "CCE_CM.0021": cloud.SoldOut,
	"CCE.01403006": cloud.Busy, "CCE.01409002": cloud.Busy, "CCE.01429002": cloud.Busy,
	// The gateway's 404 is for a route; it does not say that a pool or a node is gone.
	"APIGW.0101": cloud.Invalid, "APIG.0101": cloud.Invalid,
}

// failure reads the error forms of CCE, of its gateway and of IAM.
func (r reply) failure() *cloud.Error {
	body := gjson.ParseBytes(r.body)
	text := func(path string) string { return body.Get(path).String() }
	specific, general := text("error_code"), text("errorCode")
	code := cmp.Or(specific, general, text("error.code"))
	if code == "" || !json.Valid(r.body) {
		return cloud.Unreadable(r.status)
	}
	return &cloud.Error{
		Kind:      cmp.Or(kindOfCode[specific], kindOfCode[general], cloud.KindOfStatus(r.status)),
		Message:   cmp.Or(text("message"), text("error_msg"), text("errorMessage"), text("error.message")),
		Code:      code,
		RequestID: cmp.Or(r.requestID, text("request_id")),
	}
}
