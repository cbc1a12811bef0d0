package ui

import (
	"slices"

	"example.com/poolctl/internal/plan"
	"example.com/poolctl/internal/pool"
	"example.com/poolctl/internal/workload"
)

// pods is one node's pods, kept fresh by the detail view beneath it.
type pods struct {
	detail *detail
	node   string
	cursor cursor[workload.Pod]
}

func (p *pods) place() place { return inPods }
func (p *pods) returned()    { p.detail.returned() }

// row returns the node as last read, or nil if it is gone, and puts the cursor among its pods.
func (p *pods) row() *nodeRow {
	for _, row := range p.detail.nodes.all {
		if row.Name() == p.node {
			p.cursor.replace(row.pods, func(a, b *workload.Pod) bool { return a.String() == b.String() })
			return row
		}
	}
	return nil
}

func (p *pods) actions() actions {
	if p.row() == nil {
		return actions{}
	}
	owner, _ := p.detail.row()
	offered := p.cursor.moves()
	for command, a := range nodeCommands {
		offered[command] = p.detail.gated(*owner.Pool, a, func() {
			p.detail.propose(owner.Ref, plan.Intent{Action: a, Nodes: plan.Selection{Names: []string{p.node}}}, nil)
		})
	}
	return offered
}

var podColumns = []column{
	{title: "POD", name: true},
	{title: "STATUS"},
	{title: "CPU", right: true, spare: 1},
	{title: "MEMORY", right: true, spare: 1},
	{title: "AGE", right: true, spare: 2},
	{title: "OWNER", rest: true},
}

func (p *pods) draw(width, height int) []line {
	row := p.row()
	title := spread(width, strong.of(p.node), faint.of(p.detail.last.Ref.String()))
	if row == nil {
		return []line{title, nil, plain.of("This node is gone.")}
	}
	summary := spaced(2, row.state, plain.of(pool.Count(len(row.pods), "pod")))
	if used, has := row.Requested, row.node.Allocatable; used != nil {
		summary = spaced(2, summary,
			cat(faint.of("cpu "), plain.f("%dm of %dm", used.MilliCPU, has.MilliCPU)),
			cat(faint.of("memory "), plain.f("%s of %s", memory(used.Memory), memory(has.Memory))))
	}
	if row.Node == nil {
		return []line{title, row.state, nil, plain.of("No Kubernetes node is known for this machine, so there are no pods to show.")}
	}
	return slices.Concat([]line{title, summary, nil}, p.cursor.table(width, height-4, podColumns, p.cells), []line{spread(width, nil, p.cursor.pages())})
}

func (p *pods) cells(pod *workload.Pod) []line {
	status, owner := plain.of(pod.Status), plain.of(pod.Owner)
	if !pod.Ready {
		status = warn.of(pod.Status)
	}
	if pod.Owner == "" {
		owner = warn.of("none")
	}
	return []line{
		emphasis(pod == p.cursor.selected()).of(pod.String()), status, plain.f("%dm", pod.Requests.MilliCPU),
		plain.of(memory(pod.Requests.Memory)), faint.of(age(p.detail.now(), pod.Created)), owner,
	}
}
