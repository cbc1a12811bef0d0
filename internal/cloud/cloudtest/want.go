package cloudtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/sim"
)

// WantError checks an error's kind and words, and that it holds no secret.
func WantError(t *testing.T, err error, kind cloud.Kind, words string) {
	t.Helper()
	if text := fmt.Sprint(err); cloud.KindOf(err) != kind || !strings.Contains(text, words) || strings.Contains(text, sim.Marker) {
		t.Errorf("got %q error %v, want %q with %q and no secret", cloud.KindOf(err), err, kind, words)
	}
}

// WantNote checks that one of a review's notes has that level and those words.
func WantNote(t *testing.T, notes []pool.Note, level pool.Level, words string) {
	t.Helper()
	if !slices.ContainsFunc(notes, func(n pool.Note) bool { return n.Level == level && strings.Contains(n.Text, words) }) {
		t.Errorf("no %s has %q in %+v", level, words, notes)
	}
}

// WantUnsent checks that Send refuses w with that kind and those words, and changes nothing.
func (s *Simulated) WantUnsent(t *testing.T, ref pool.Ref, w pool.Write, kind cloud.Kind, words string) {
	t.Helper()
	s.Record()
	_, err := s.adapter.Send(t.Context(), ref, w)
	WantError(t, err, kind, words)
	if writes := s.Writes(); len(writes) > 0 {
		t.Errorf("it sent %s %s", writes[0].Method, writes[0].Path)
	}
}
