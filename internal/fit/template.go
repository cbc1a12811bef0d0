package fit

import (
	"maps"
	"slices"

	"example.com/poolctl/internal/pool"
)

// Template imagines the next node of a pool: its newest healthy one, with the
// labels and taints that the spec has now. An empty pool gives only those, and
// a size of zero, which means unknown.
func Template(p pool.Pool, nodes []pool.Node) pool.Node {
	var model pool.Node
	for _, node := range nodes {
		if model.Name == "" || node.Ready && !model.Ready || node.Ready == model.Ready && node.Created.After(model.Created) {
			model = node
		}
	}
	next := pool.Node{
		Name: "a new node of " + p.Ref.Name, Ready: true, Labels: map[string]string{"kubernetes.io/os": "linux"},
		Zone: model.Zone, Type: model.Type, Spot: model.Spot, Allocatable: model.Allocatable,
	}
	maps.Copy(next.Labels, model.Labels)
	maps.Copy(next.Labels, p.Spec.Labels)
	next.Labels["kubernetes.io/hostname"] = next.Name
	next.Taints = slices.Clone(p.Spec.Taints)
	for _, taint := range model.Taints {
		if !passing(taint) && !slices.Contains(next.Taints, taint) {
			next.Taints = append(next.Taints, taint)
		}
	}
	return next
}
