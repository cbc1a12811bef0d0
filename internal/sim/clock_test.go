package sim

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsDueRunsInOrderBeforeAnyoneLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w World
		var ran []string
		note := func(name string) func() { return func() { ran = append(ran, name) } }
		w.locked(func() {
			w.After(3*time.Second, note("third"))
			w.After(time.Second, func() { w.After(time.Second, note("second")) })
			w.After(time.Second, note("first"))
			w.After(time.Hour, note("not yet"))
		})
		time.Sleep(3 * time.Second)
		w.locked(func() {
			if want := []string{"first", "second", "third"}; !slices.Equal(ran, want) {
				t.Errorf("got %v, want %v", ran, want)
			}
		})
	})
}
