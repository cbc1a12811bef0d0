// Package setup is a newcomer's first two steps: writing a config from what
// the machine already has, and checking that it works.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/textfile"
)

const preamble = `# poolctl's config. It holds no secrets: credentials stay in each vendor's own
# variables and files. "poolctl init" adds accounts that are new and keeps your
# text; "poolctl doctor" checks them.
version = 1

# The pause between two polls of an account.
# refresh = "30s"

# A guard slows down changes to the pools that it matches.
# [[guards]]
# match = "*/prod*/*"
# type_name = true    # anything but scale-out and cordon needs the pool's name typed
# min_size = 2
`

// ConfigFile is a config, or the place for one, that accounts can be added to.
type ConfigFile struct {
	path, home string
	text       []byte // as saved, with its byte order mark and line ends
	accounts   map[string]config.Account
}

// OpenConfig reads the config at path, which need not exist but must be sound if it does.
func OpenConfig(path, home string) (*ConfigFile, error) {
	f := &ConfigFile{path: path, home: home, text: []byte(preamble)}
	cfg, err := config.Load(path, home)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil {
		return nil, err
	}
	f.accounts = cfg.Accounts
	if f.text, err = os.ReadFile(path); err == nil && bytes.ContainsRune(f.text, 0) {
		f.text, err = textfile.Read(path) // UTF-16, to which UTF-8 cannot be added
	}
	return f, err
}

// With returns the file's text with the accounts at its end.
func (f *ConfigFile) With(offers []Offer) []byte {
	var added string
	if len(f.text) > 0 && !bytes.HasSuffix(f.text, []byte("\n")) {
		added = "\n"
	}
	for _, offer := range offers {
		added += offer.text
	}
	if bytes.Contains(f.text, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return append(bytes.Clone(f.text), added...)
}

// Add writes the accounts into the file, whole or not at all.
func (f *ConfigFile) Add(offers []Offer) error {
	// The user may have edited it while choosing.
	now, err := OpenConfig(f.path, f.home)
	if err != nil {
		return err
	}
	text := now.With(offers)
	if _, err := config.Parse(bytes.NewReader(text), f.path, f.home); err != nil {
		return fmt.Errorf("the config is left as it was, since adding to it would break it:\n%w", err)
	}
	path := f.path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link into someone's dotfiles stays a link
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("cannot write the config; name another place with --config: %w", err)
	}
	// An existing file keeps its permissions.
	if err := renameio.WriteFile(path, text, 0o600); err != nil {
		return fmt.Errorf("cannot write %s; name another place with --config: %w", path, err)
	}
	return nil
}
