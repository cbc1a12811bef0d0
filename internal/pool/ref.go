package pool

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const (
	// NoCluster stands in the middle of the name of a pool outside any cluster.
	NoCluster = "-"
	// AllPools stands at the end of a name for every pool of a cluster.
	AllPools = "*"
)

// Ref names a pool. The names are for people; adapters use only the ids.
type Ref struct {
	Account   string `json:"account"`
	Cluster   string `json:"cluster"`
	Name      string `json:"name"`
	ClusterID string `json:"cluster_id,omitempty"`
	ID        string `json:"id,omitempty"`
}

// Key identifies a pool through renames.
type Key struct{ Account, ClusterID, ID string }

// Key returns the ref without its names.
func (r Ref) Key() Key { return Key{r.Account, r.ClusterID, r.ID} }

// WholeCluster reports whether the ref stands for all of a cluster's pools.
func (r Ref) WholeCluster() bool { return r.Name == AllPools && r.ID == "" }

// String returns account/cluster/pool. A slash within a part is written %2F,
// and a space at its edge, which ParseName would trim, %20.
func (r Ref) String() string {
	return escapePart(r.Account) + "/" + escapePart(r.Cluster) + "/" + escapePart(r.Name)
}

func escapePart(part string) string {
	switch {
	case part != strings.TrimSpace(part):
		return url.PathEscape(part)
	case strings.ContainsAny(part, "/%"):
		return strings.NewReplacer("%", "%25", "/", "%2F").Replace(part)
	}
	return part
}

// Name is what a user typed for a pool: all three parts, or a tail of them.
// A part that was left out is empty.
type Name struct{ Account, Cluster, Pool string }

const maxNameBytes = 1024

// ParseName reads pool, cluster/pool or account/cluster/pool.
func ParseName(text string) (Name, error) {
	if len(text) > maxNameBytes {
		return Name{}, fmt.Errorf("a pool's name is at most %d bytes", maxNameBytes)
	}
	parts := strings.Split(text, "/")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
		if plain, err := url.PathUnescape(parts[i]); err == nil {
			parts[i] = plain
		}
	}
	if len(parts) > 3 || slices.Contains(parts, "") {
		return Name{}, fmt.Errorf("%q is not a pool's name; write account/cluster/pool, or a tail such as cluster/pool", text)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return Name{parts[0], parts[1], parts[2]}, nil
}

// Full reports whether all three parts were given.
func (n Name) Full() bool { return n.Account != "" }

// String returns the parts that were given.
func (n Name) String() string {
	return strings.TrimLeft(Ref{Account: n.Account, Cluster: n.Cluster, Name: n.Pool}.String(), "/")
}

// Matches reports whether the name could mean r. An id works in place of a name.
func (n Name) Matches(r Ref) bool {
	return n.MatchesCluster(r) && (n.Pool == r.Name || n.Pool == r.ID || n.Pool == AllPools)
}

// MatchesCluster is Matches without the last part.
func (n Name) MatchesCluster(r Ref) bool {
	return (n.Account == "" || n.Account == r.Account) &&
		(n.Cluster == "" || n.Cluster == r.Cluster || n.Cluster == r.ClusterID)
}
