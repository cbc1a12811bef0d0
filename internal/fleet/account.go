package fleet

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/store"
)

// account holds one account's clients and rows.
type account struct {
	fleet    *Fleet
	name     string
	settings config.Account
	retry    chan struct{}

	clients sync.Mutex
	adapter cloud.Adapter
	http    *cloud.Client
	access  map[string]*clusterAccess // by cluster id; an entry means "contacted"

	mu      sync.Mutex
	listing listing
	rows    map[string][]pool.Pool // by cluster id, sorted; slices are replaced, never changed
	flat    []pool.Pool            // nil when rows has changed
	stamp   store.Stamp
	loading bool
	// openFault is this process's alone: another may have the credentials that it lacks.
	openFault *Fault
}

func newAccount(f *Fleet, name string) *account {
	return &account{
		fleet: f, name: name, settings: f.options.Config.Accounts[name], retry: make(chan struct{}, 1),
		access: map[string]*clusterAccess{}, rows: map[string][]pool.Pool{}, loading: true,
	}
}

func (a *account) lockKey() string { return "refresh/" + a.name }

func (a *account) open() (cloud.Adapter, error) {
	a.clients.Lock()
	defer a.clients.Unlock()
	if a.adapter != nil {
		return a.adapter, nil
	}
	options := a.fleet.options
	opener, ok := options.Openers[a.settings.Cloud]
	if !ok {
		return nil, cloud.Errorf(cloud.Unsupported, "there is no adapter for the cloud %q", a.settings.Cloud)
	}
	client, err := cloud.NewClient(a.settings, options.Timing, options.Log.With("account", a.name))
	if err != nil {
		return nil, err
	}
	adapter, err := opener(cloud.Env{Account: a.settings, Host: options.Host, Client: client})
	if err != nil {
		return nil, err
	}
	a.adapter, a.http = adapter, client
	return adapter, nil
}

func (a *account) forgetClients() {
	a.clients.Lock()
	defer a.clients.Unlock()
	if a.http != nil {
		a.http.Close()
	}
	a.adapter = nil
	for id := range a.access {
		a.access[id] = newClusterAccess()
	}
}

// admit is where a cloud's pool enters: it is named, dated and made safe to print.
func (a *account) admit(p pool.Pool, cluster pool.Cluster, asked time.Time) pool.Pool {
	p.Cloud, p.FetchedAt = a.settings.Cloud, asked
	p.Ref.Account, p.Ref.Cluster, p.Ref.ClusterID = a.name, cluster.Name, cluster.ID
	p.Ref.Name = cmp.Or(pool.Clean(p.Ref.Name), pool.Clean(p.Ref.ID))
	p.Status.Facts, p.Status.Nodes = slices.Clone(p.Status.Facts), slices.Clone(p.Status.Nodes)
	clean(&p.Region, &p.Status.Phase, &p.Status.Reason, &p.Status.Version)
	for i := range p.Status.Facts {
		clean(&p.Status.Facts[i].Name, &p.Status.Facts[i].Value)
	}
	for i := range p.Status.Nodes {
		clean(&p.Status.Nodes[i])
	}
	return p
}

func clean(texts ...*string) {
	for _, text := range texts {
		*text = pool.Clean(*text)
	}
}

func (a *account) view() Account {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Account{
		Name: a.name, Cloud: a.settings.Cloud, ReadOnly: a.settings.ReadOnly,
		Pools: a.allRows(), Loading: a.loading, Fault: cmp.Or(a.openFault, a.listing.Fault),
	}
}

// allRows needs a.mu.
func (a *account) allRows() []pool.Pool {
	if a.flat == nil {
		clusters := slices.SortedFunc(maps.Values(a.rows), func(x, y []pool.Pool) int { return byName(x[0], y[0]) })
		a.flat = slices.Concat(clusters...)
	}
	return a.flat
}

func byName(x, y pool.Pool) int {
	return cmp.Or(cmp.Compare(x.Ref.Cluster, y.Ref.Cluster), cmp.Compare(x.Ref.ClusterID, y.Ref.ClusterID),
		cmp.Compare(x.Ref.Name, y.Ref.Name), cmp.Compare(x.Ref.ID, y.Ref.ID))
}

// update changes the account under its lock, and tells the dashboard.
func (a *account) update(change func()) {
	a.mu.Lock()
	change()
	a.mu.Unlock()
	a.fleet.notify()
}

// setRows needs a.mu, and keeps rows.
func (a *account) setRows(clusterID string, rows []pool.Pool) {
	slices.SortFunc(rows, byName)
	a.rows[clusterID], a.flat = rows, nil
	if len(rows) == 0 {
		delete(a.rows, clusterID)
	}
}

// mergeRows needs a.mu. A slow answer never overwrites a newer one: an old row
// stays if it was read later, and goes only if a listing asked for after
// completeAt lacks it.
func (a *account) mergeRows(clusterID string, fresh []pool.Pool, completeAt time.Time) {
	old := make(map[string]pool.Pool, len(a.rows[clusterID]))
	for _, p := range a.rows[clusterID] {
		old[p.Ref.ID] = p
	}
	rows := make([]pool.Pool, 0, len(fresh))
	for _, p := range fresh {
		if was, known := old[p.Ref.ID]; known && !was.FetchedAt.Before(p.FetchedAt) {
			p = was
		}
		delete(old, p.Ref.ID)
		rows = append(rows, p)
	}
	for _, p := range old {
		if p.FetchedAt.After(completeAt) {
			rows = append(rows, p)
		}
	}
	a.setRows(clusterID, rows)
}

func (a *account) putRow(p pool.Pool) {
	a.update(func() { a.mergeRows(p.Ref.ClusterID, a.withLastCounts([]pool.Pool{p}), time.Time{}) })
}

func (a *account) dropRow(ref pool.Ref) {
	a.update(func() {
		a.setRows(ref.ClusterID, slices.DeleteFunc(slices.Clone(a.rows[ref.ClusterID]), func(p pool.Pool) bool { return p.Ref.ID == ref.ID }))
	})
}
