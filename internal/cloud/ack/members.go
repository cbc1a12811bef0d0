package ack

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/poolctl/internal/pool"
)

type node struct {
	ID         string   `json:"instance_id"`
	Name       string   `json:"node_name"`
	PoolID     string   `json:"nodepool_id"`
	State      string   `json:"state"`
	Type       string   `json:"instance_type"`
	ChargeType string   `json:"instance_charge_type"`
	Spot       string   `json:"spot_strategy"`
	Image      string   `json:"image_id"`
	Addresses  []string `json:"ip_address"`
	Created    string   `json:"creation_time"`
	Error      string   `json:"error_message"`
}

func (n node) key() string { return n.ID }

var machineStates = map[string]pool.MachineState{
	"pending": pool.MachineStarting, "starting": pool.MachineStarting, "initial": pool.MachineStarting,
	"running": pool.MachineRunning, "stopping": pool.MachineStopped, "stopped": pool.MachineStopped,
	"removing": pool.MachineDeleting, "failed": pool.MachineFailed,
}

func (n node) machine() pool.Machine {
	m := pool.Machine{
		ID: n.ID, Provider: n.ID, Name: n.Name, Type: n.Type, Created: parseTime(n.Created),
		Spot: strings.HasPrefix(n.Spot, "Spot"), Prepaid: n.ChargeType == "PrePaid",
		State: cmp.Or(machineStates[strings.ToLower(n.State)], pool.MachineUnknown), Reason: pool.Clean(n.Error),
	}
	if len(n.Addresses) > 0 {
		m.Address = n.Addresses[0]
	}
	return m
}

// outdated says how the node differs from what spec would launch now.
func (n node) outdated(spec pool.Spec) string {
	var differences []string
	if n.Type != "" && spec.InstanceTypes != nil && !slices.Contains(spec.InstanceTypes, n.Type) {
		differences = append(differences, "type "+n.Type)
	}
	if n.Image != "" && pool.Or(spec.Image, n.Image) != n.Image {
		differences = append(differences, "image "+n.Image)
	}
	return pool.Clean(strings.Join(differences, ", "))
}

func (a *adapter) Members(ctx context.Context, ref pool.Ref) (pool.Members, error) {
	var (
		document nodePool
		nodes    []node
		reads    errgroup.Group
	)
	reads.Go(func() (err error) { document, err = a.readPool(ctx, ref); return err })
	reads.Go(func() (err error) { nodes, err = a.listNodes(ctx, ref, url.Values{}); return err })
	if err := reads.Wait(); err != nil {
		return pool.Members{}, err
	}
	if pool.Or(document.count("removing_nodes"), 0) > 0 {
		if err := a.markLeaving(ctx, ref, nodes); err != nil {
			return pool.Members{}, err
		}
	}
	members, spec := pool.Members{Listed: true}, document.spec()
	for _, n := range nodes {
		m := n.machine()
		m.Outdated = n.outdated(spec)
		members.Machines = append(members.Machines, m)
	}
	return members, nil
}

func (a *adapter) listNodes(ctx context.Context, ref pool.Ref, query url.Values) ([]node, error) {
	query.Set("nodepool_id", ref.ID)
	nodes, err := list[node](ctx, a, nodePages, get("DescribeClusterNodes", clusterPath(ref)+"/nodes", query))
	return slices.DeleteFunc(nodes, func(n node) bool { return n.PoolID != "" && n.PoolID != ref.ID }), err
}

// markLeaving finds the nodes under removal, which only the listing's filter tells apart.
func (a *adapter) markLeaving(ctx context.Context, ref pool.Ref, nodes []node) error {
	leaving, err := a.listNodes(ctx, ref, url.Values{"state": {"removing"}})
	for i, n := range nodes {
		if slices.ContainsFunc(leaving, func(other node) bool { return other.ID == n.ID }) {
			nodes[i].State = "removing"
		}
	}
	return err
}

// present returns those of the targets that are in the pool. It asks by id, a
// page at a time, so that none can slip between two pages and pass for gone.
func (a *adapter) present(ctx context.Context, ref pool.Ref, targetIDs []string) ([]node, error) {
	var found []node
	for ids := range slices.Chunk(targetIDs, pageSize) {
		nodes, err := a.listNodes(ctx, ref, url.Values{"instanceIds": {strings.Join(ids, ",")}})
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(nodes, func(n node) bool { return !slices.Contains(ids, n.ID) })...)
	}
	return found, nil
}

// staying returns those of the targets that are present, and those of them that are not leaving.
func (a *adapter) staying(ctx context.Context, ref pool.Ref, targetIDs []string) (present, staying []node, err error) {
	if present, err = a.present(ctx, ref, targetIDs); err == nil && len(present) > 0 {
		err = a.markLeaving(ctx, ref, present)
	}
	return present, slices.DeleteFunc(slices.Clone(present), func(n node) bool { return n.State == "removing" }), err
}
