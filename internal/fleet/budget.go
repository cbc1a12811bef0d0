package fleet

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/poolctl/internal/config"
)

// budget spreads a poll's requests out. Between polls, and so between
// processes, the cache's NextAt keeps the average.
type budget struct {
	perMinute int
	limiter   *rate.Limiter
	spent     atomic.Int64
	// One request from each lane waits on the limiter at a time, so rows on
	// screen get half of the budget however long the other queue is.
	onScreen, offScreen chan struct{}
}

func newBudget(settings config.Account) *budget {
	perMinute := cmp.Or(settings.RequestsPerMinute, config.DefaultRequestsPerMinute)
	burst := max(perMinute/6, 1)
	return &budget{
		perMinute: perMinute, limiter: rate.NewLimiter(rate.Limit(max(perMinute-burst, 1))/60, burst),
		onScreen: make(chan struct{}, 1), offScreen: make(chan struct{}, 1),
	}
}

// takeCost returns how long the requests made since it was last called take to earn.
func (b *budget) takeCost() time.Duration {
	return time.Duration(b.spent.Swap(0)) * time.Minute / time.Duration(b.perMinute)
}

// pacer charges one cluster's requests to the budget.
type pacer struct {
	*budget
	// free requests are counted, and not held back.
	free    bool
	focused func() bool
}

func (p pacer) Wait(ctx context.Context) error {
	if !p.free {
		lane := p.offScreen
		if p.focused() {
			lane = p.onScreen
		}
		select {
		case lane <- struct{}{}:
			defer func() { <-lane }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := p.limiter.Wait(ctx); err != nil {
			return err
		}
	}
	p.spent.Add(1)
	return nil
}
