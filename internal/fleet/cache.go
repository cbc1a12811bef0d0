package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"example.com/poolctl/internal/pool"
)

const cacheVersion = 1

// listing is a cache file's first line. One line per pool follows.
type listing struct {
	Version int `json:"version"`
	// Settings and Identity tie the file to what filled it.
	Settings string `json:"settings"`
	Identity string `json:"identity"`
	// PolledAt is when the last whole poll began, and NextAt when any process may begin another.
	PolledAt time.Time      `json:"polled_at,omitzero"`
	NextAt   time.Time      `json:"next_at,omitzero"`
	Fault    *Fault         `json:"fault,omitempty"`
	Clusters []pool.Cluster `json:"clusters"`
	Pools    int            `json:"pools"`
}

// owner returns what a cache must have been filled by. Without credentials the
// identity is unknown, and the settings alone decide.
func (a *account) owner() (settings, identity string) {
	s := a.settings
	settings = strings.Join([]string{s.Cloud, s.Endpoint, s.Region, s.Profile, s.ProjectID, s.AccountID, s.OSCloud, s.Kubeconfig, s.Context, s.PoolLabel}, "|")
	if adapter, err := a.open(); err == nil {
		id := adapter.Identity()
		identity = id.Endpoint + "|" + id.Scope
	}
	return settings, identity
}

// reload takes in what another process, or an earlier run, has written.
func (a *account) reload() {
	state := a.fleet.options.Store
	stamp := state.CacheStamp(a.name)
	a.mu.Lock()
	unchanged := stamp == a.stamp
	a.stamp = stamp
	a.mu.Unlock()
	if unchanged {
		return
	}
	content, err := state.ReadCache(a.name)
	if err != nil {
		return
	}
	head, rows, err := decodeCache(content)
	if err != nil {
		a.fleet.options.Log.Warn("dropping a damaged cache", "account", a.name, "error", err)
		return
	}
	if settings, identity := a.owner(); head.Settings != settings || identity != "" && head.Identity != identity {
		return
	}
	a.update(func() {
		if head.PolledAt.Before(a.listing.PolledAt) {
			return
		}
		a.listing, a.loading = head, a.loading && head.PolledAt.IsZero()
		for id := range a.rows {
			a.mergeRows(id, rows[id], head.PolledAt)
			delete(rows, id)
		}
		for id, fresh := range rows {
			a.setRows(id, fresh)
		}
	})
}

func decodeCache(content []byte) (listing, map[string][]pool.Pool, error) {
	lines := bytes.Split(bytes.TrimSuffix(content, []byte("\n")), []byte("\n"))
	var head listing
	if err := json.Unmarshal(lines[0], &head); err != nil {
		return head, nil, err
	}
	if head.Version != cacheVersion || head.Pools != len(lines)-1 || head.Fault != nil && head.Fault.Err == nil {
		return head, nil, errors.New("it is of another version, or cut short")
	}
	rows := map[string][]pool.Pool{}
	for _, line := range lines[1:] {
		var p pool.Pool
		if err := json.Unmarshal(line, &p); err != nil {
			return head, nil, err
		}
		rows[p.Ref.ClusterID] = append(rows[p.Ref.ClusterID], p)
	}
	return head, rows, nil
}

// save is best effort: an unwritable folder must still allow browsing.
func (a *account) save() {
	settings, identity := a.owner()
	a.mu.Lock()
	head, rows := a.listing, a.allRows()
	a.mu.Unlock()
	head.Version, head.Settings, head.Identity, head.Pools = cacheVersion, settings, identity, len(rows)

	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	err := encoder.Encode(head)
	for _, p := range rows {
		err = cmp.Or(err, encoder.Encode(p))
	}
	state := a.fleet.options.Store
	if err == nil {
		err = state.WriteCache(a.name, content.Bytes())
	}
	if err != nil {
		a.fleet.options.Log.Warn("the cache was not saved", "account", a.name, "error", err)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stamp = state.CacheStamp(a.name)
}
