package ack

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	algorithm  = "ACS3-HMAC-SHA256"
	dateLayout = "2006-01-02T15:04:05Z"
)

// sign adds a V3 signature. The request's path and query must be in canonical form.
func sign(r *http.Request, body []byte, key accessKey) {
	bodyHash := fmt.Sprintf("%x", sha256.Sum256(body))
	r.Header.Set("x-acs-date", time.Now().UTC().Format(dateLayout))
	r.Header.Set("x-acs-signature-nonce", rand.Text())
	r.Header.Set("x-acs-content-sha256", bodyHash)
	if key.Token != "" {
		r.Header.Set("x-acs-security-token", key.Token)
	}
	signed := map[string]string{"host": r.URL.Host}
	for name := range r.Header {
		if name = strings.ToLower(name); name == "content-type" || strings.HasPrefix(name, "x-acs-") {
			signed[name] = r.Header.Get(name)
		}
	}
	names := slices.Sorted(maps.Keys(signed))
	lines := []string{r.Method, r.URL.EscapedPath(), r.URL.RawQuery}
	for _, name := range names {
		lines = append(lines, name+":"+signed[name])
	}
	lines = append(lines, "", strings.Join(names, ";"), bodyHash)

	mac := hmac.New(sha256.New, []byte(key.Secret))
	fmt.Fprintf(mac, "%s\n%x", algorithm, sha256.Sum256([]byte(strings.Join(lines, "\n"))))
	r.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s,SignedHeaders=%s,Signature=%x", algorithm, key.ID, strings.Join(names, ";"), mac.Sum(nil)))
}

// escape writes one part of a path as RFC 3986 does.
func escape(part string) string { return strings.ReplaceAll(url.QueryEscape(part), "+", "%20") }

func canonicalQuery(query url.Values) string { return strings.ReplaceAll(query.Encode(), "+", "%20") }
