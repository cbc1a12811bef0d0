package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/poolctl/internal/config"
)

func TestRowsOnScreenGetHalfOfTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(config.Account{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var group sync.WaitGroup
		var onScreen atomic.Int64
		for i := range 64 {
			group.Go(func() {
				p := pacer{budget: b, focused: func() bool { return i == 0 }}
				for p.Wait(ctx) == nil {
					if i == 0 {
						onScreen.Add(1)
					}
				}
			})
		}
		group.Wait()
		if all := b.spent.Load(); all < 55 || all > config.DefaultRequestsPerMinute || onScreen.Load() < 23 {
			t.Errorf("a minute had %d requests, %d of them for the screen", all, onScreen.Load())
		}
	})
}
