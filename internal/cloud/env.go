package cloud

import (
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"example.com/poolctl/internal/config"
)

// Opener builds an adapter. It reads credentials from variables and files,
// but makes no request and starts no process.
type Opener func(Env) (Adapter, error)

// Env is everything that an adapter may take from outside.
type Env struct {
	Account config.Account
	Host
	Client *Client
}

// Host is the user's environment, which tests and the demo replace.
type Host struct {
	Getenv func(string) string
	Home   string
}

// Variable returns the first of the named variables that is not blank, without stray spaces.
func (h Host) Variable(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(h.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

// Found is an account that the machine already has credentials for.
type Found struct {
	Name    string // a suggestion for the config
	Source  string // where it was found, in words
	Account config.Account
	// Problem, in place of all the rest, tells of a file or entry that is there but cannot be used.
	Problem error
}

// UnlessAbsent reports the failure to read a vendor's usual file, which most machines simply lack.
func UnlessAbsent(err error) []Found {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return []Found{{Problem: err}}
}

// ParseEndpoint checks the URL that a config key gives, and drops its final
// slash. The error does not quote it, since it may hold a password.
func ParseEndpoint(key, text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, Errorf(Invalid, "%s must be a URL such as https://host, with no user, password or query", key)
	}
	return u, nil
}
