package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/fit"
	"example.com/poolctl/internal/kube"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// Roster is a pool's machines beside their nodes.
type Roster struct {
	// Members is sorted by name.
	Members []pool.Member
	// Pods run on those nodes.
	Pods []workload.Pod
	// KubeErr says why there are no nodes, or no pods.
	KubeErr error
}

// Roster is Join with each node's pods.
func (f *Fleet) Roster(ctx context.Context, p pool.Pool) (Roster, error) {
	roster, err := f.Join(ctx, p)
	if err != nil || roster.KubeErr != nil {
		return roster, err
	}
	var names []string
	for _, m := range roster.Members {
		if m.Node != nil {
			names = append(names, m.Node.Name)
		}
	}
	if len(names) == 0 {
		return roster, nil
	}
	client, err := f.Kube(ctx, p.Ref)
	if err == nil {
		roster.Pods, err = client.PodsOn(ctx, names)
	}
	if roster.KubeErr = err; err == nil {
		requested := fit.Requested(roster.Pods)
		for i, m := range roster.Members {
			if m.Node != nil {
				roster.Members[i].Requested = new(requested[m.Node.Name])
			}
		}
	}
	return roster, nil
}

// Join reads a pool's machines and its cluster's nodes side by side, and pairs
// them. Only a node that is shown to be this pool's is ever in the result.
func (f *Fleet) Join(ctx context.Context, p pool.Pool) (Roster, error) {
	rosters, err := f.JoinAll(ctx, []pool.Pool{p})
	if err != nil {
		return Roster{}, err
	}
	return rosters[0], nil
}

// JoinAll is Join for several pools of one cluster.
func (f *Fleet) JoinAll(ctx context.Context, pools []pool.Pool) ([]Roster, error) {
	ref := pools[0].Ref
	a, err := f.account(ref.Account)
	if err != nil {
		return nil, err
	}
	adapter, err := a.open()
	if err != nil {
		return nil, err
	}
	var group sync.WaitGroup
	var cluster clusterNodes
	group.Go(func() { cluster = a.nodes(ctx, pools[0]) })
	listed := make([]pool.Members, len(pools))
	for i := 0; i < len(pools) && err == nil; i++ {
		listed[i], err = adapter.Members(ctx, pools[i].Ref)
	}
	if err != nil {
		return nil, err
	}
	group.Wait()

	rosters := make([]Roster, len(pools))
	for i := range pools {
		rosters[i] = cluster.join(listed[i])
	}
	return rosters, nil
}

type clusterNodes struct {
	client *kube.Client
	nodes  []pool.Node
	err    error
}

func (a *account) nodes(ctx context.Context, p pool.Pool) clusterNodes {
	if p.Caps.NoKubernetes {
		return clusterNodes{err: cloud.Errorf(cloud.Unsupported, "these machines are in no Kubernetes cluster")}
	}
	ctx, cancel := context.WithTimeout(ctx, min(patientCount, a.fleet.options.Timing.Request))
	defer cancel()
	cluster, err := Within(ctx, func(ctx context.Context) (c clusterNodes, err error) {
		if c.client, err = a.fleet.Kube(ctx, p.Ref); err == nil {
			c.nodes, err = c.client.Nodes(ctx)
		}
		return c, err
	})
	a.noteAccess(p.Ref, err)
	cluster.err = err
	return cluster
}

func (c clusterNodes) join(listed pool.Members) Roster {
	roster := Roster{KubeErr: c.err}
	if c.err == nil && listed.Selector != "" && !slices.ContainsFunc(listed.Machines, identified) {
		c.nodes, roster.KubeErr = kube.Select(c.nodes, listed.Selector)
	}
	if listed.Listed {
		roster.Members = pair(listed.Machines, c.nodes)
		running := slices.ContainsFunc(listed.Machines, func(m pool.Machine) bool { return m.State == pool.MachineRunning })
		joined := slices.ContainsFunc(roster.Members, func(m pool.Member) bool { return m.Node != nil })
		if roster.KubeErr == nil && running && !joined && !c.client.SharesCA(listed.CA) {
			roster.KubeErr = c.wrongCluster("none of the pool's machines is a node there")
		}
	} else if roster.KubeErr == nil {
		if listed.Selector == "" || !c.client.SharesCA(listed.CA) {
			roster.KubeErr = c.wrongCluster("its certificate authority is not the one that the cloud names")
			return roster
		}
		for i, node := range c.nodes {
			roster.Members = append(roster.Members, pool.Member{Node: &c.nodes[i], Machine: &pool.Machine{
				ID: serverID(node), Name: node.Name, State: pool.MachineUnknown,
			}})
		}
	}
	slices.SortFunc(roster.Members, func(x, y pool.Member) int { return cmp.Compare(x.Name(), y.Name()) })
	return roster
}

// WrongCluster is the code of the error for a kubeconfig whose nodes cannot be shown to be the pool's.
const WrongCluster = "WrongCluster"

func (c clusterNodes) wrongCluster(evidence string) error {
	err := cloud.Errorf(cloud.Invalid, "the kubeconfig for %s may point at another cluster: %s", c.client.Server(), evidence)
	err.Code = WrongCluster
	return err
}

func identified(m pool.Machine) bool { return m.Provider != "" || m.NodeUID != "" }

// pair matches by id and, only for a machine that has none, by address:
// private addresses repeat from one cluster to the next.
func pair(machines []pool.Machine, nodes []pool.Node) []pool.Member {
	byProvider, byUID, byAddress := indexProviders(nodes), map[string]int{}, map[string]int{}
	for i, node := range nodes {
		byUID[node.UID] = i
		for _, address := range node.Addresses {
			// A dead node can linger while its address serves a new one.
			if j, taken := byAddress[address]; !taken || node.Created.After(nodes[j].Created) {
				byAddress[address] = i
			}
		}
	}
	members := make([]pool.Member, len(machines))
	for i, m := range machines {
		clean(&m.Name, &m.Zone, &m.Type, &m.Reason, &m.Outdated, &m.Pinned, &m.ID, &m.Address)
		index, key := byAddress, m.Address
		if m.NodeUID != "" {
			index, key = byUID, m.NodeUID
		} else if m.Provider != "" {
			index, key = byProvider, m.Provider
		}
		members[i].Machine = &m
		if j, ok := index[key]; ok && key != "" {
			members[i].Node = &nodes[j]
			m.ID = cmp.Or(m.ID, serverID(nodes[j]))
		}
	}
	return members
}

func indexProviders(nodes []pool.Node) map[string]int {
	index := make(map[string]int, len(nodes))
	for i, node := range nodes {
		for _, tail := range node.ProviderTails() {
			index[tail] = i
		}
	}
	return index
}

func serverID(node pool.Node) string {
	if tails := node.ProviderTails(); len(tails) > 0 {
		return pool.Clean(tails[0])
	}
	return ""
}
