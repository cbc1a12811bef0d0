package store_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/poolctl/internal/store"
)

const roleVariable, dirVariable = "STORE_TEST_ROLE", "STORE_TEST_DIR"

// TestMain lets the test binary play another process.
func TestMain(m *testing.M) {
	role := map[string]func(*store.Store) error{"runner": holdLockAndJournal, "full disk": appendPastALimit}[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	if err := role(store.Open(os.Getenv(dirVariable))); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func holdLockAndJournal(s *store.Store) error {
	lock, err := s.TryLock("pool")
	if err != nil {
		return err
	}
	defer lock.Unlock()
	journal, err := s.CreateJournal("op", []byte("first"))
	if err != nil {
		return err
	}
	defer journal.Close()
	if err := journal.Append([]byte("second"), true); err != nil {
		return err
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func appendPastALimit(s *store.Store) error {
	journal, err := s.CreateJournal("op", []byte("first"))
	if err != nil {
		return err
	}
	defer journal.Close()
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 20, Max: limit.Max}); err != nil {
		return err
	}
	if long := bytes.Repeat([]byte("x"), 100); journal.Append(long, true) == nil || s.WriteCache("a", long) == nil {
		return errors.New("a write that did not fit succeeded")
	}
	return errors.Join(journal.Append([]byte("last"), true), syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
}

func play(t *testing.T, role string, s *store.Store) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), roleVariable+"="+role, dirVariable+"="+s.Dir())
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *store.Store { return store.Open(filepath.Join(t.TempDir(), "state")) }

func wantJournal(t *testing.T, s *store.Store, id, want string) {
	t.Helper()
	if got, err := s.ReadJournal(id); string(got) != want {
		t.Errorf("the journal is %q, %v; want %q", got, err, want)
	}
}

func TestAKilledProcessGivesUpItsLockAndJournal(t *testing.T) {
	s := open(t)
	runner := play(t, "runner", s)
	_, err := runner.StdinPipe()
	check(t, err)
	out, err := runner.StdoutPipe()
	check(t, err)
	check(t, runner.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the runner said %q", line)
	}

	if _, err := s.TryLock("pool"); !errors.Is(err, store.ErrLocked) || !s.HasWriter("op") {
		t.Errorf("while it lives: lock %v, writer %t", err, s.HasWriter("op"))
	}
	other, err := s.TryLock("another pool")
	check(t, err)
	other.Unlock()

	check(t, runner.Process.Kill())
	_ = runner.Wait()
	lock, err := s.TryLock("pool")
	check(t, err)
	lock.Unlock()
	if s.HasWriter("op") {
		t.Error("a dead runner's journal has a writer")
	}
	wantJournal(t, s, "op", "first\nsecond\n")
}

func TestALockExcludesItsOwnProcess(t *testing.T) {
	s, key := open(t), strings.Repeat("../long/", 100)
	for range 2 {
		lock, err := s.TryLock(key)
		check(t, err)
		if _, err := s.TryLock(key); !errors.Is(err, store.ErrLocked) {
			t.Errorf("the second TryLock gave %v", err)
		}
		lock.Unlock()
	}
}

func TestAFullDiskSpoilsNothing(t *testing.T) {
	s := open(t)
	check(t, s.WriteCache("a", []byte("old")))
	if out, err := play(t, "full disk", s).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	wantJournal(t, s, "op", "first\nlast\n")
	files, _ := os.ReadDir(filepath.Join(s.Dir(), "cache"))
	if got, _ := s.ReadCache("a"); string(got) != "old" || len(files) != 1 {
		t.Errorf("the cache is %q, among %v", got, files)
	}
}

func TestAJournalHasOneWriterEver(t *testing.T) {
	s := open(t)
	journal, err := s.CreateJournal("op", []byte("first"))
	check(t, err)
	journal.Close()
	if _, err := s.CreateJournal("op", []byte("usurper")); err == nil {
		t.Error("a journal was created twice")
	}
	wantJournal(t, s, "op", "first\n")
}

func TestJournalsAndMarkers(t *testing.T) {
	s := open(t)
	if ids, err := s.Journals(); ids != nil || err != nil || s.HasWriter("1") {
		t.Errorf("an absent folder has %v, %v", ids, err)
	}
	for _, id := range []string{"2", "1"} {
		journal, err := s.CreateJournal(id, []byte("first"))
		check(t, err)
		before := s.JournalStamp(id)
		check(t, journal.Append([]byte("second"), false))
		if s.JournalStamp(id) == before {
			t.Error("the stamp did not change")
		}
		journal.Close()
	}
	check(t, s.Mark("1", store.Cancel, "me@here"))
	if who, ok := s.Marked("1", store.Cancel); who != "me@here" || !ok {
		t.Errorf("marked by %q, %t", who, ok)
	}
	if _, ok := s.Marked("1", store.SkipDeadKubelets); ok {
		t.Error("one marker stands for another")
	}
	if ids, _ := s.Journals(); !slices.Equal(ids, []string{"1", "2"}) {
		t.Errorf("the journals are %v", ids)
	}
	check(t, s.RemoveJournal("1"))
	if files, _ := os.ReadDir(filepath.Join(s.Dir(), "ops")); len(files) != 1 {
		t.Errorf("%v are left", files)
	}
}

func TestReadersSeeAWholeCache(t *testing.T) {
	s := open(t)
	check(t, s.WriteCache("a", bytes.Repeat([]byte{0}, 1<<16)))
	var group sync.WaitGroup
	for i := range byte(4) {
		group.Go(func() {
			for range 5 {
				err := s.WriteCache("a", bytes.Repeat([]byte{i}, 1<<16))
				got, _ := s.ReadCache("a")
				if err != nil || len(got) == 0 || bytes.Count(got, got[:1]) != 1<<16 {
					t.Errorf("read %d mixed bytes; error %v", len(got), err)
				}
			}
		})
	}
	group.Wait()
}

func TestAStampTellsApartWritesOfOneInstant(t *testing.T) {
	s, instant := open(t), time.Now()
	var stamps []store.Stamp
	for _, content := range []string{"one", "two"} {
		check(t, s.WriteCache("a", []byte(content)))
		check(t, os.Chtimes(filepath.Join(s.Dir(), "cache", "a.jsonl"), instant, instant))
		stamps = append(stamps, s.CacheStamp("a"))
	}
	if stamps[0] == stamps[1] {
		t.Error("the stamp did not change")
	}
}

func TestOnlyOldLeftoversAreCleared(t *testing.T) {
	s, yesterday := open(t), time.Now().AddDate(0, 0, -1)
	check(t, s.WriteCache("old account", nil))
	path := func(name string) string { return filepath.Join(s.Dir(), "cache", name) }
	check(t, errors.Join(os.WriteFile(path(".new-1"), nil, 0o600), os.WriteFile(path(".new-2"), nil, 0o600)))
	check(t, errors.Join(os.Chtimes(path(".new-1"), yesterday, yesterday), os.Chtimes(path("old%20account.jsonl"), yesterday, yesterday)))
	check(t, s.WriteCache("a", nil))
	if left, _ := filepath.Glob(path("*")); !slices.Equal(left, []string{path(".new-2"), path("a.jsonl"), path("old%20account.jsonl")}) {
		t.Errorf("%v are left", left)
	}
}

func TestFilesArePrivateAndStayInTheFolder(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	s := open(t)
	check(t, s.WriteCache("loosened", nil))
	check(t, os.Chmod(filepath.Join(s.Dir(), "cache", "loosened.jsonl"), 0o666))
	for _, account := range []string{"loosened", "../../out", "..", strings.Repeat("杭州", 40)} {
		check(t, s.WriteCache(account, []byte(account)))
		if got, err := s.ReadCache(account); string(got) != account {
			t.Errorf("the cache of %s is %q, %v", account, got, err)
		}
	}
	journal, err := s.CreateJournal("../../op", nil)
	check(t, err)
	journal.Close()
	lock, err := s.TryLock("pool")
	check(t, errors.Join(err, s.Mark("../../op", store.Cancel, "me"), s.Writable()))
	lock.Unlock()

	if beside, _ := os.ReadDir(filepath.Dir(s.Dir())); len(beside) != 1 {
		t.Errorf("files escaped: %v", beside)
	}
	check(t, filepath.Walk(s.Dir(), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %s", path, info.Mode())
		}
		return err
	}))
}

func TestAnUnwritableFolderNamesTheRemedy(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	s := store.Open(file)
	_, lockErr := s.TryLock("pool")
	_, journalErr := s.CreateJournal("op", nil)
	for _, err := range []error{s.Writable(), s.WriteCache("a", nil), s.Mark("op", store.Cancel, "me"), lockErr, journalErr} {
		if err == nil || !strings.Contains(err.Error(), "--state-dir") {
			t.Errorf("got %v", err)
		}
	}
	if ids, err := s.Journals(); ids != nil || err != nil {
		t.Errorf("it has journals %v, %v", ids, err)
	}
}
