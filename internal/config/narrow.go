package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// NarrowedTo is the config of one context's cluster alone; c may be empty.
// Reaching a cluster by its context is no way round the config: what that
// protects stays protected.
func (c Config) NarrowedTo(context string) (Config, error) {
	name, account := AccountName(context), Account{Cloud: Kubernetes, Context: context}
	c.Guards = slices.Clone(c.Guards)
	for _, configured := range slices.Sorted(maps.Keys(c.Accounts)) {
		known := c.Accounts[configured]
		ways := map[string]Access{"": {known.Kubeconfig, known.Context}}
		maps.Copy(ways, known.Clusters)
		for _, cluster := range slices.Sorted(maps.Keys(ways)) {
			access := ways[cluster]
			if access.Context != context {
				continue
			}
			if account.Kubeconfig = cmp.Or(account.Kubeconfig, access.Kubeconfig); access.Kubeconfig != "" && access.Kubeconfig != account.Kubeconfig {
				return Config{}, fmt.Errorf("the config has a context %q in both %s and %s; name the pool in full instead", context, account.Kubeconfig, access.Kubeconfig)
			}
			account.ReadOnly = account.ReadOnly || known.ReadOnly
			if known.Cloud == Kubernetes {
				name, account.PoolLabel = configured, known.PoolLabel
			}
			c.Guards = append(c.Guards, widened(c.Guards, configured, cluster)...)
		}
	}
	c.Accounts = map[string]Account{name: account}
	c.fillDefaults()
	return c, nil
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
