package store

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Stamp changes whenever a file does. The zero Stamp is no file.
type Stamp struct{ modified, size int64 }

func stampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.ModTime().UnixNano(), info.Size()}
}

func (s *Store) cachePath(account string) string { return s.path("cache", account, ".jsonl") }

// CacheStamp tells cheaply whether an account's cache is worth reading again.
func (s *Store) CacheStamp(account string) Stamp { return stampOf(s.cachePath(account)) }

// ReadCache returns an account's cache.
func (s *Store) ReadCache(account string) ([]byte, error) { return os.ReadFile(s.cachePath(account)) }

// WriteCache replaces it atomically, so that readers need no lock.
func (s *Store) WriteCache(account string, content []byte) error {
	if err := s.mkdir("cache"); err != nil {
		return err
	}
	path := s.cachePath(account)
	return s.unwritable(renameio.WriteFile(path, content, privateFile, renameio.WithTempDir(filepath.Dir(path))))
}
