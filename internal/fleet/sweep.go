package fleet

import (
	"context"
	"slices"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

const (
	clustersAtOnce = 8
	// headStart is the longest that a paced sweep reads nothing but the clusters on screen.
	headStart = 5 * time.Second
)

// sweep is one listing of an account. It publishes each cluster's rows as they
// come. A cluster that fails keeps its old rows and hides no other's.
type sweep struct {
	account *account
	adapter cloud.Adapter
	// only narrows it to some clusters.
	only func(pool.Cluster) bool
	// countFor is how long to wait for Kubernetes' counts; zero does without them.
	countFor time.Duration
	// budget is set for a poll. That can last minutes, so it shares its rows
	// as it goes, and comes back to the clusters on screen.
	budget *budget
	paced  bool

	began  time.Time
	visits []*visit
	steps  chan func() // run by the one goroutine that touches visits
}

// visit is how far a sweep is with one cluster.
type visit struct {
	cluster pool.Cluster
	// A cluster is busy from being asked for its pools until they are counted.
	listing, busy bool
	endedAt       time.Time // zero until it has been read once
	err           *cloud.Error
}

func (s *sweep) run(ctx context.Context) *Fault {
	// This one request proves the credentials before others follow.
	clusters, err := s.account.listClusters(s.pace(ctx, s.paced, func() bool { return true }), s.adapter)
	if err != nil {
		return &Fault{Err: cloud.AsError(err)}
	}
	s.queue(clusters)
	ctx, halt := context.WithCancel(ctx)
	defer halt()
	glance := time.NewTicker(s.account.fleet.glance())
	defer glance.Stop()
	for news := false; ; {
		if s.fault().Halted() {
			halt()
		}
		for v := s.next(); v != nil && ctx.Err() == nil; v = s.next() {
			s.start(ctx, v)
		}
		if !s.any(func(v *visit) bool { return v.busy }) {
			break
		}
		select {
		case step := <-s.steps:
			step()
			news = true
		case <-glance.C:
			if s.budget != nil {
				s.share(news)
			}
			news = false
		}
	}
	for _, v := range s.visits {
		if v.endedAt.IsZero() {
			v.err = cloud.Errorf(cloud.Network, "the time ran out")
		}
	}
	return s.fault()
}

// queue puts the oldest rows first, so that sweeps which are cut short still reach them all.
func (s *sweep) queue(clusters []pool.Cluster) {
	s.began, s.steps = time.Now(), make(chan func())
	for _, c := range clusters {
		if s.only == nil || s.only(c) {
			s.visits = append(s.visits, &visit{cluster: c})
		}
	}
	s.account.mu.Lock()
	defer s.account.mu.Unlock()
	listedAt := s.account.table.ListedAt
	slices.SortStableFunc(s.visits, func(x, y *visit) int { return listedAt[x.cluster.ID].Compare(listedAt[y.cluster.ID]) })
}

// next picks the cluster to read now, if there is one. Those on screen have places of their own.
func (s *sweep) next() *visit {
	var onScreen, offScreen *visit
	listing := map[bool]int{} // by whether on screen
	unfinished := s.any(func(v *visit) bool { return v.endedAt.IsZero() })
	for _, v := range s.visits {
		focused, unread := s.focused(v), v.endedAt.IsZero()
		again := s.budget != nil && unfinished && time.Since(v.endedAt) > s.account.fleet.options.Config.Refresh
		switch {
		case v.listing:
			listing[focused]++
		case v.busy:
		case focused && (unread || again) && (onScreen == nil || v.endedAt.Before(onScreen.endedAt)):
			onScreen = v
		case !focused && unread && offScreen == nil:
			offScreen = v
		}
	}
	switch {
	case onScreen != nil && listing[true] < clustersAtOnce:
		return onScreen
	case s.paced && time.Since(s.began) < headStart && s.any(func(v *visit) bool { return v.listing && v.endedAt.IsZero() && s.focused(v) }):
		return nil
	case listing[true]+listing[false] < clustersAtOnce || listing[false] == 0:
		return offScreen
	}
	return nil
}

func (s *sweep) start(ctx context.Context, v *visit) {
	v.listing, v.busy = true, true
	ctx = s.pace(ctx, s.paced || !v.endedAt.IsZero(), func() bool { return s.focused(v) })
	go func() {
		pools, err := s.account.listPools(ctx, s.adapter, v.cluster)
		s.steps <- func() {
			if v.listing, v.err = false, nil; err != nil {
				v.err = cloud.AsError(err)
			}
		}
		if s.countFor > 0 && len(pools) > 0 {
			s.account.count(ctx, pools, s.countFor)
		}
		s.steps <- func() { v.busy, v.endedAt = false, time.Now() }
	}()
}

func (s *sweep) pace(ctx context.Context, paced bool, focused func() bool) context.Context {
	if s.budget == nil {
		return ctx
	}
	return cloud.Paced(ctx, pacer{budget: s.budget, free: !paced, focused: focused})
}

func (s *sweep) share(news bool) {
	if news {
		s.account.save()
	} else {
		s.account.reload()
	}
}

func (s *sweep) focused(v *visit) bool { return s.account.fleet.focused(s.account.name, v.cluster.ID) }

func (s *sweep) any(is func(*visit) bool) bool { return slices.ContainsFunc(s.visits, is) }

// fault sums up the failed clusters. A rejection outranks other causes, and concerns the whole account.
func (s *sweep) fault() *Fault {
	var fault Fault
	for _, v := range s.visits {
		switch {
		case v.err == nil:
			continue
		case v.err.Kind == cloud.Credentials:
			return &Fault{Err: v.err}
		case fault.Err == nil || v.err.RetryAfter > fault.Err.RetryAfter:
			fault.Err = v.err
		}
		fault.Clusters = append(fault.Clusters, v.cluster.Name)
	}
	if fault.Err == nil {
		return nil
	}
	slices.Sort(fault.Clusters)
	return &fault
}
