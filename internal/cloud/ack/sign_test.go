package ack

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/alibabacloud-go/darabonba-openapi/v2/utils"
	"github.com/alibabacloud-go/tea/dara"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/cloud/cloudtest"
	"example.com/poolctl/internal/config"
)

func TestSignatureMatchesTheVendorsSigner(t *testing.T) {
	key := accessKey{ID: "STS.id", Secret: "secret/+=", Token: "token/+="}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		theirs := &dara.Request{
			Method: &r.Method, Pathname: new(r.URL.EscapedPath()),
			Query: map[string]*string{}, Headers: map[string]*string{"host": &r.Host},
		}
		for name, values := range r.URL.Query() {
			theirs.Query[name] = &values[0]
		}
		for name, values := range r.Header {
			theirs.Headers[name] = &values[0]
		}
		body, _ := io.ReadAll(r.Body)
		want := utils.GetAuthorization(theirs, new(algorithm), new(fmt.Sprintf("%x", sha256.Sum256(body))), &key.ID, &key.Secret)
		if got := r.Header.Get("Authorization"); got != *want {
			t.Errorf("%s %s:\n got %s\nwant %s", r.Method, r.URL, got, *want)
		}
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	api := service{cloudtest.Env(t, config.Account{}, nil).Client, must(cloud.ParseEndpoint("endpoint", server.URL))(t), "2015-12-15"}
	for _, c := range []call{
		get("Plain", "/api/v1/clusters", nil),
		get("Odd", "/clusters/"+escape("a b*~+/ü"), url.Values{"b": {"x y*~+/=&ü"}, "a": {""}, "Z": {"1"}, "a.b": {"2"}}),
		{action: "Body", method: http.MethodPut, path: "/p", body: []byte(`{"name":"节点"}`)},
		{action: "List", method: http.MethodDelete, path: "/p/nodes", query: url.Values{"instance_ids": {`["i-1","i-2"]`}}},
	} {
		must(api.exchange(t.Context(), c, key))(t)
	}
}

// The SDK reads DEBUG before main and then prints tokens, so only its absence is safe.
func TestTheVendorsSDKIsNotLinked(t *testing.T) {
	packages := must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())(t)
	for name := range strings.FieldsSeq(string(packages)) {
		if strings.Contains(name, "alibabacloud-go") || strings.Contains(name, "aliyun/") {
			t.Errorf("the adapter imports %s", name)
		}
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
