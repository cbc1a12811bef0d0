package ops

import (
	"slices"
	"strings"

	"example.com/poolctl/internal/pool"
)

// twins names the other entries of the config that are the same account, so
// that a second name is no way round a guard or read_only.
func (e *Engine) twins(account string) []string {
	identity := func(name string) (endpoint, scope string, ok bool) {
		adapter, err := e.fleet.Cloud(name)
		if err != nil {
			return "", "", false
		}
		return adapter.Identity().Endpoint, adapter.Identity().Scope, true
	}
	var twins []string
	accounts := e.fleet.Config().Accounts
	for name, other := range accounts {
		if name == account || other.Cloud != accounts[account].Cloud {
			continue
		}
		endpoint, scope, ok := identity(account)
		if theirs, theirScope, known := identity(name); ok && known && theirs == endpoint && theirScope == scope {
			twins = append(twins, name)
		}
	}
	slices.Sort(twins)
	return twins
}

// guards returns the config's guards, with those of the account's twins applied to it too.
func (e *Engine) guards(account string) []pool.Guard {
	guards := slices.Clone(e.fleet.Config().Guards)
	if len(guards) == 0 {
		return nil
	}
	twins := e.twins(account)
	for i, g := range guards {
		accounts, rest, _ := strings.Cut(g.Match, "/")
		ofAccount := pool.Guard{Match: accounts + "/*/*"}
		covers := func(name string) bool { return ofAccount.Covers(pool.Ref{Account: name}) }
		if !covers(account) && slices.ContainsFunc(twins, covers) {
			guards[i].Match = "*/" + rest
		}
	}
	return guards
}
