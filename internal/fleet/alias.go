package fleet

import (
	"maps"
	"slices"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/pool"
)

// Twins names the config's other entries for the same account at the same endpoint.
func (f *Fleet) Twins(name string) (twins []string) {
	own, err := f.account(name)
	if err != nil {
		return nil
	}
	for _, other := range f.accounts {
		if _, twin := own.kinship(other); twin {
			twins = append(twins, other.name)
		}
	}
	return twins
}

// kinship reports whether another entry is for the same endpoint, and whether for the same account there.
func (a *account) kinship(other *account) (sameEndpoint, twin bool) {
	if other == a || other.settings.Cloud != a.settings.Cloud {
		return false, false
	}
	ours, ourErr := a.open()
	theirs, theirErr := other.open()
	sameEndpoint = ourErr == nil && theirErr == nil && ours.Identity().Endpoint == theirs.Identity().Endpoint
	return sameEndpoint, sameEndpoint && ours.Identity().Scope == theirs.Identity().Scope
}

// Aliases returns, for each of one account's pools, the names that other accounts
// have for its machines. It goes by the config and the cache, and makes no request.
func (f *Fleet) Aliases(refs []pool.Ref) [][]pool.Ref {
	aliases := make([][]pool.Ref, len(refs))
	own, err := f.account(refs[0].Account)
	if err != nil || len(f.accounts) == 1 {
		return aliases
	}
	each(f.accounts, (*account).reload)
	known := apiServers{}
	for i, ref := range refs {
		for _, other := range f.accounts {
			if other != own {
				aliases[i] = slices.Concat(aliases[i], own.aliasesAtCloud(ref, other), own.aliasesInCluster(ref, other, known))
			}
		}
	}
	return aliases
}

// aliasesAtCloud finds the pool in another entry for its cloud.
func (a *account) aliasesAtCloud(ref pool.Ref, other *account) []pool.Ref {
	sameEndpoint, twin := a.kinship(other)
	ref.Account = other.name
	listsIt := func(p pool.Pool) bool { return p.Ref.ClusterID == ref.ClusterID }
	if twin || sameEndpoint && slices.ContainsFunc(other.view().Pools, listsIt) {
		return []pool.Ref{ref}
	}
	return nil
}

// aliasesInCluster finds the pool in another entry whose kubeconfig leads to the same API server.
func (a *account) aliasesInCluster(ref pool.Ref, other *account, known apiServers) (aliases []pool.Ref) {
	server := known.of(a.settings, ref)
	if server == "" {
		return nil
	}
	for _, cluster := range append(slices.Sorted(maps.Keys(other.settings.Clusters)), other.settings.Context) {
		if alias := (pool.Ref{Account: other.name, Cluster: cluster, Name: ref.Name, ID: ref.ID}); known.of(other.settings, alias) == server {
			aliases = append(aliases, alias)
		}
	}
	if aliases == nil {
		return nil
	}
	// Where pools are made from node labels, a name may be the cloud's id, or cut across its pools.
	var nodes []string
	for _, p := range a.view().Pools {
		if p.Ref.Key() == ref.Key() {
			nodes = p.Status.Nodes
		}
	}
	for _, p := range other.view().Pools {
		named := p.Ref.Name == ref.Name || p.Ref.ID == ref.Name || p.Ref.Name == ref.ID
		if known.of(other.settings, p.Ref) == server && (named || slices.ContainsFunc(p.Status.Nodes, func(n string) bool { return slices.Contains(nodes, n) })) {
			aliases = append(aliases, p.Ref)
		}
	}
	return aliases
}

// apiServers remembers where each kubeconfig's context leads.
type apiServers map[config.Access]string

// of is empty where the cluster has no kubeconfig that can be read.
func (known apiServers) of(settings config.Account, ref pool.Ref) string {
	access, configured := settings.AccessTo(ref)
	if _, seen := known[access]; configured && !seen {
		known[access] = ""
		if client, err := kube.Open(access.Kubeconfig, access.Context); err == nil {
			known[access] = client.Server()
		}
	}
	return known[access]
}
