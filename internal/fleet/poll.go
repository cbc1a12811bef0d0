package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/store"
)

// Poll keeps every account fresh until ctx ends.
func (f *Fleet) Poll(ctx context.Context) {
	each(f.accounts, func(a *account) { a.poll(ctx) })
}

// Retry has Poll read the credentials afresh and list every account now.
func (f *Fleet) Retry() {
	for _, a := range f.accounts {
		signal(a.retry)
	}
}

// Refresh lists the named accounts, or all, once. Like a plan, it is asked for
// by the user, and so goes ahead of any polling.
func (f *Fleet) Refresh(ctx context.Context, accounts ...string) View {
	each(f.accounts, func(a *account) {
		if len(accounts) == 0 || slices.Contains(accounts, a.name) {
			a.reload()
			a.refresh(ctx, sweep{countFor: quickCount}, a.newBudget())
		}
	})
	return f.View()
}

// poll takes turns with other processes: whoever finds the shared cache due
// and gets the lock refreshes it, and the rest read the result.
func (a *account) poll(ctx context.Context) {
	options := a.fleet.options
	look := time.NewTicker(min(options.Config.Refresh/2, time.Second))
	defer look.Stop()
	budget := a.newBudget()
	// A rejection from before the user last asked is worth one more try.
	askedAt, retrying := time.Now(), false
	for ctx.Err() == nil {
		a.reload()
		if retrying || a.due(askedAt) {
			lock, err := options.Store.TryLock(a.lockKey())
			if a.reload(); retrying || !errors.Is(err, store.ErrLocked) && a.due(askedAt) {
				a.refresh(ctx, sweep{countFor: patientCount}, budget)
			}
			if err == nil {
				lock.Unlock()
			}
		}
		// From here on the cache is someone's first load, or as fresh as one.
		budget.enforced = budget.enforced || !a.due(askedAt) && a.view().Fault == nil
		select {
		case <-ctx.Done():
		case <-look.C:
			retrying = false
		case <-a.retry:
			askedAt, retrying = time.Now(), true
			a.forgetClients()
			a.update(func() { a.loading = true })
		}
	}
}

func (a *account) due(askedAt time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if fault := cmp.Or(a.openFault, a.listing.Fault); fault != nil && fault.At.Before(askedAt) {
		return true
	} else if fault.Halted() || a.openFault != nil {
		return false
	}
	// A time far ahead was written under a wrong clock.
	return time.Now().After(a.listing.NextAt) || time.Until(a.listing.PolledAt) > time.Minute
}

// refresh lists the whole account, records how it went and saves the cache.
func (a *account) refresh(ctx context.Context, how sweep, budget *budget) {
	began := time.Now()
	adapter, err := a.open()
	if err != nil {
		a.update(func() { a.loading, a.openFault = false, &Fault{Err: cloud.AsError(err), At: began} })
		return
	}
	budget.spent.Store(0)
	how.paced = budget.enforced
	fault := a.list(cloud.Paced(ctx, budget), adapter, how)
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	pause := a.fleet.options.Config.Refresh
	if fault != nil {
		fault.At, pause = began, max(pause, fault.Err.RetryAfter)
	}
	next := time.Now().Add(pause)
	if repaid := began.Add(budget.cost()); budget.enforced && repaid.After(next) {
		next = repaid
	}
	a.update(func() {
		a.loading, a.openFault = false, nil
		a.listing.PolledAt, a.listing.NextAt, a.listing.Fault = began, next, fault
	})
	budget.enforced = budget.enforced || fault == nil || len(fault.Clusters) > 0
	a.save()
}

// budget spreads a poll's requests out. Between polls, and so between
// processes, the cache's NextAt keeps the average.
type budget struct {
	perMinute int
	limiter   *rate.Limiter
	enforced  bool // not on the first load
	spent     atomic.Int64
}

func (a *account) newBudget() *budget {
	perMinute := cmp.Or(a.settings.RequestsPerMinute, config.DefaultRequestsPerMinute)
	burst := max(perMinute/6, 1)
	return &budget{perMinute: perMinute, limiter: rate.NewLimiter(rate.Limit(max(perMinute-burst, 1))/60, burst)}
}

func (b *budget) Wait(ctx context.Context) error {
	b.spent.Add(1)
	if !b.enforced {
		return nil
	}
	return b.limiter.Wait(ctx)
}

// cost is how long the poll's requests take to earn.
func (b *budget) cost() time.Duration {
	return time.Duration(b.spent.Load()) * time.Minute / time.Duration(b.perMinute)
}
