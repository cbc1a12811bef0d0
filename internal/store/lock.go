package store

import (
	"errors"
	"os"
	"syscall"
)

// ErrLocked means that another process, or another part of this one, holds the lock.
var ErrLocked = errors.New("locked")

// Lock is a held flock. The kernel releases it if the process dies.
type Lock struct{ file *os.File }

// TryLock takes the lock for key without waiting. Its file is never deleted,
// since two processes could then lock two different files of one name.
func (s *Store) TryLock(key string) (*Lock, error) {
	if err := s.mkdir("locks"); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.path("locks", digest(key), ""), os.O_RDWR|os.O_CREATE, privateFile)
	if err != nil {
		return nil, s.unwritable(err)
	}
	if err := tryFlock(file, syscall.LOCK_EX); err != nil {
		file.Close()
		if errors.Is(err, ErrLocked) {
			return nil, err
		}
		return nil, s.unwritable(err)
	}
	return &Lock{file}, nil
}

// Unlock releases the lock.
func (l *Lock) Unlock() { release(l.file) }

func tryFlock(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

// release unlocks before closing, because a child between fork and exec shares the descriptor.
func release(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}
