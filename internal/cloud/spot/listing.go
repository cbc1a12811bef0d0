package spot

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/pool"
)

// listingLife is how long a cluster's share of a listing may wait to be asked for.
const listingLife = 20 * time.Second

// listing lets one request serve a whole poll: Spot lists an account's groups
// only all at once, and poolctl asks cluster by cluster. Each share is handed
// out once, so asking again reads again.
type listing struct {
	// fetching makes clusters that all find their share gone wait for one request.
	fetching *semaphore.Weighted

	mu     sync.Mutex
	shares map[string][]group // by cluster id
	at     time.Time
}

func newListing() *listing { return &listing{fetching: semaphore.NewWeighted(1)} }

func (l *listing) keep(shares map[string][]group) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shares, l.at = shares, time.Now()
}

func (l *listing) forget() { l.keep(nil) }

func (l *listing) take(cluster string) ([]group, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	share, ok := l.shares[cluster]
	delete(l.shares, cluster)
	return share, ok && time.Since(l.at) < listingLife
}

// list reads every group, by cluster id.
func (a *adapter) list(ctx context.Context) (map[string][]group, error) {
	groups, _, err := read[group](ctx, a, get("/group"))
	if err != nil {
		return nil, err
	}
	shares := map[string][]group{outsideGKE.ID: nil}
	for _, g := range groups {
		if g.id() == "" {
			return nil, cloud.Errorf(cloud.Unavailable, "the listing holds a group without an id")
		}
		id := g.cluster().ID
		shares[id] = append(shares[id], g)
	}
	return shares, nil
}

// Clusters always includes pool.NoCluster, so that a first group can be created there.
func (a *adapter) Clusters(ctx context.Context) ([]pool.Cluster, error) {
	shares, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	var clusters []pool.Cluster
	for id, share := range shares {
		if id != outsideGKE.ID {
			clusters = append(clusters, share[0].cluster())
		}
	}
	a.listing.keep(shares)
	slices.SortFunc(clusters, func(x, y pool.Cluster) int { return strings.Compare(x.ID, y.ID) })
	return append(clusters, outsideGKE), nil
}

func (a *adapter) groupsIn(ctx context.Context, cluster string) ([]group, error) {
	if err := a.listing.fetching.Acquire(ctx, 1); err != nil {
		return nil, cloud.Errorf(cloud.Network, "gave up: %v", err)
	}
	defer a.listing.fetching.Release(1)
	if share, ok := a.listing.take(cluster); ok {
		return share, nil
	}
	shares, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	others := maps.Clone(shares)
	delete(others, cluster)
	a.listing.keep(others)
	return shares[cluster], nil
}
