package ack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/poolctl/internal/cloud"
)

// service is one of the vendor's APIs.
type service struct {
	client  *cloud.Client
	base    *url.URL
	version string
}

// newService takes a URL or, as the vendor writes endpoints, a bare host.
func newService(client *cloud.Client, endpoint, version string) (service, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	base, err := url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Scheme != "https" && base.Scheme != "http" {
		return service{}, cloud.Errorf(cloud.Invalid, "an endpoint must be a host name or a plain URL, such as https://cs.cn-hangzhou.aliyuncs.com")
	}
	return service{client, base, version}, nil
}

// call is one request. It has a JSON body, a form or neither.
type call struct {
	action, method string
	path           string // escaped
	query, form    url.Values
	body           json.RawMessage
}

func get(action, path string, query url.Values) call {
	return call{action: action, method: http.MethodGet, path: path, query: query}
}

// exchange sends c once, signed unless key is zero, and returns the reply's JSON object.
func (s service) exchange(ctx context.Context, c call, key accessKey) (json.RawMessage, error) {
	body, contentType := []byte(c.body), "application/json; charset=utf-8"
	if c.form != nil {
		body, contentType = []byte(c.form.Encode()), "application/x-www-form-urlencoded"
	}
	request, err := http.NewRequestWithContext(ctx, c.method, s.base.String()+c.path, bytes.NewReader(body))
	if err != nil {
		return nil, cloud.Errorf(cloud.Invalid, "cannot form the request: %v", err)
	}
	request.URL.RawQuery = canonicalQuery(c.query)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("x-acs-action", c.action)
	request.Header.Set("x-acs-version", s.version)
	if len(body) > 0 {
		request.Header.Set("Content-Type", contentType)
	}
	if key.ID != "" {
		sign(request, body, key)
	}
	reply, err := s.client.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return nil, err
	case reply.StatusCode >= http.StatusMultipleChoices:
		return nil, failure(c.action, reply, text)
	case len(text) == 0 && c.action == "CancelTask":
		return nil, nil
	case !gjson.ValidBytes(text) || !gjson.ParseBytes(text).IsObject():
		return nil, cloud.Unreadable(reply.StatusCode)
	}
	return text, nil
}

// read makes a call that changes nothing, and decodes its reply.
func read[T any](ctx context.Context, a *adapter, c call) (reply T, err error) {
	key, err := a.keys.current(ctx)
	if err != nil {
		return reply, err
	}
	err = a.api.client.Read(ctx, func() error {
		text, err := a.api.exchange(ctx, c, key)
		if err != nil {
			return err
		}
		return decode(c.action, text, &reply)
	})
	return reply, err
}

func decode[T any](action string, text []byte, into *T) error {
	if err := json.Unmarshal(text, into); err != nil {
		return cloud.Errorf(cloud.Unavailable, "the reply to %s cannot be read: %v", action, err)
	}
	return nil
}

func lacking(action, key string) error {
	return cloud.Errorf(cloud.Unavailable, "the reply to %s has no %s; check the endpoint", action, key)
}

// write makes a call that changes something, once.
func (a *adapter) write(ctx context.Context, c call) (cloud.Receipt, error) {
	key, err := a.keys.current(ctx)
	if err != nil {
		return cloud.Receipt{}, err
	}
	receipt := cloud.Receipt{At: time.Now()}
	err = a.api.client.Write(func() error {
		text, err := a.api.exchange(ctx, c, key)
		if err != nil {
			return err
		}
		reply := gjson.ParseBytes(text)
		receipt.Accepted, receipt.Task = true, reply.Get("task_id").Str
		receipt.RequestID = cmp.Or(reply.Get("request_id").Str, reply.Get("RequestId").Str)
		if c.action == "CreateClusterNodePool" {
			receipt.PoolID = reply.Get("nodepool_id").Str
		}
		return nil
	})
	return receipt, err
}

// paging holds a listing's names for its items, its summary and its two parameters.
type paging struct{ items, summary, number, size string }

var (
	clusterPages = paging{"clusters", "page_info", "page_number", "page_size"}
	taskPages    = paging{"tasks", "page_info", "page_number", "page_size"}
	nodePages    = paging{"nodes", "page", "pageNumber", "pageSize"}
)

const pageSize = 100

// list reads every page. An item that moves to the next page meanwhile counts once.
func list[T interface{ key() string }](ctx context.Context, a *adapter, p paging, c call) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	c.query.Set(p.size, strconv.Itoa(pageSize))
	for number, sent := 1, 0; number <= cloud.MaxPages; number++ {
		c.query.Set(p.number, strconv.Itoa(number))
		text, err := read[json.RawMessage](ctx, a, c)
		if err != nil {
			return nil, err
		}
		items, total := gjson.GetBytes(text, p.items), gjson.GetBytes(text, p.summary+".total_count")
		if !items.Exists() && !total.Exists() {
			return nil, lacking(c.action, p.items)
		}
		var page []T
		if err := decode(c.action, []byte(cmp.Or(items.Raw, "null")), &page); err != nil {
			return nil, err
		}
		before := len(all)
		for _, item := range page {
			if key := item.key(); key != "" && !seen[key] {
				seen[key], all = true, append(all, item)
			}
		}
		sent += len(page)
		counted := total.Type == gjson.Number
		switch {
		case counted && sent >= int(total.Int()), !counted && len(page) < pageSize:
			return all, nil
		case len(page) == 0:
			return nil, cloud.Errorf(cloud.Unavailable, "%s listed only %d of %d %s", c.action, sent, total.Int(), p.items)
		case len(all) == before:
			return nil, cloud.ErrEndlessPaging
		}
	}
	return nil, cloud.ErrEndlessPaging
}
