package config

import (
	"maps"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// NarrowedTo is ForContext for a user who has a config. Reaching a cluster by
// its context is no way round that config: what it protects stays protected.
func (c Config) NarrowedTo(context string) Config {
	alone := ForContext("", context)
	name := slices.Collect(maps.Keys(alone.Accounts))[0]
	account := alone.Accounts[name]
	c.Guards = slices.Clone(c.Guards)
	for _, configured := range slices.Sorted(maps.Keys(c.Accounts)) {
		known := c.Accounts[configured]
		ways := map[string]Access{"": {known.Kubeconfig, known.Context}}
		maps.Copy(ways, known.Clusters)
		for cluster, access := range ways {
			if access.Context != context {
				continue
			}
			account.Kubeconfig, account.ReadOnly = access.Kubeconfig, account.ReadOnly || known.ReadOnly
			if known.Cloud == Kubernetes {
				name, account.PoolLabel = configured, known.PoolLabel
			}
			c.Guards = append(c.Guards, widened(c.Guards, configured, cluster)...)
		}
	}
	c.Accounts = map[string]Account{name: account}
	return c
}

// widened turns the guards on any pool of a cloud's cluster into guards on
// every pool, since node labels may name pools otherwise than the cloud does.
func widened(guards []pool.Guard, account, cluster string) []pool.Guard {
	var wide []pool.Guard
	for _, guard := range guards {
		guard.Match = guard.Match[:strings.LastIndexByte(guard.Match, '/')+1] + "*"
		if cluster != "" && guard.Covers(pool.Ref{Account: account, Cluster: cluster}) {
			guard.Match = "*/*/*"
			wide = append(wide, guard)
		}
	}
	return wide
}
