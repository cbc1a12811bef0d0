package magnumsim

import (
	"net/http"
	"slices"

	"example.com/poolctl/internal/sim"
)

type shownCluster struct {
	UUID         string  `json:"uuid"`
	Name         string  `json:"name"`
	TemplateID   string  `json:"cluster_template_id"`
	StackID      string  `json:"stack_id"`
	Status       string  `json:"status"`
	HealthStatus *string `json:"health_status"`
	APIAddress   string  `json:"api_address"`
	COEVersion   string  `json:"coe_version"`
	ProjectID    string  `json:"project_id"`
	UserID       string  `json:"user_id"`
	FlavorID     string  `json:"flavor_id"`
	Labels       labels  `json:"labels"`
}

func (c *cluster) show() shownCluster {
	return shownCluster{
		UUID: c.uuid, Name: c.name, TemplateID: c.template.UUID, StackID: c.stackID, Status: c.status(), APIAddress: c.access().server,
		COEVersion: c.labels["kube_tag"], ProjectID: Project + "-id", UserID: Creator + "-id", FlavorID: defaultFlavor, Labels: c.labels,
	}
}

func (v *Vendor) listClusters(c call) *refusal {
	return page(v, c, "clusters", v.clusters, func(c *cluster) string { return c.uuid }, (*cluster).show)
}

func (v *Vendor) getCluster(c call) *refusal {
	respond(c.ResponseWriter, http.StatusOK, c.cluster.show())
	return nil
}

func (v *Vendor) listTemplates(c call) *refusal {
	return page(v, c, "clustertemplates", v.templates, func(t template) string { return t.UUID }, func(t template) template { return t })
}

func (v *Vendor) findTemplate(id string) (template, *refusal) {
	i := slices.IndexFunc(v.templates, func(t template) bool { return t.UUID == id || t.Name == id })
	if i < 0 {
		return template{}, refuse(http.StatusNotFound, "ClusterTemplate %s could not be found.", id)
	}
	return v.templates[i], nil
}

func (v *Vendor) getTemplate(c call) *refusal {
	t, refused := v.findTemplate(c.PathValue("template"))
	if refused == nil {
		respond(c.ResponseWriter, http.StatusOK, t)
	}
	return refused
}

// listGroups shows every group with the default bounds, whatever its own.
func (v *Vendor) listGroups(c call) *refusal {
	type summary struct {
		UUID         string `json:"uuid"`
		Name         string `json:"name"`
		FlavorID     string `json:"flavor_id"`
		ImageID      string `json:"image_id"`
		NodeCount    int    `json:"node_count"`
		Role         string `json:"role"`
		IsDefault    bool   `json:"is_default"`
		Status       string `json:"status"`
		MinNodeCount int    `json:"min_node_count"`
		MaxNodeCount *int   `json:"max_node_count"`
	}
	return page(v, c, "nodegroups", slices.Clone(c.cluster.groups), func(g *group) string { return g.UUID }, func(g *group) summary {
		r := g.show()
		return summary{r.UUID, r.Name, r.FlavorID, r.ImageID, r.NodeCount, r.Role, r.IsDefault, r.Status, 0, nil}
	})
}

func (v *Vendor) getGroup(c call) *refusal {
	respond(c.ResponseWriter, http.StatusOK, c.group.show())
	return nil
}

// lookUpStack redirects, as Heat does for a stack that is given without its name.
func (v *Vendor) lookUpStack(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, "/heat/v1/"+r.PathValue("project")+"/stacks/stack/"+r.PathValue("stack")+"/resources?"+r.URL.RawQuery, http.StatusFound)
}

// listResources shows servers only at the depth where Magnum's templates nest
// them. A server that could not be built is a failed resource with no id.
func (v *Vendor) listResources(w http.ResponseWriter, r *http.Request) {
	type resource struct {
		Name   string `json:"resource_name"`
		Type   string `json:"resource_type"`
		Status string `json:"resource_status"`
		ID     string `json:"physical_resource_id"`
	}
	g := v.stacks[r.PathValue("stack")]
	if u, known := v.tokens[r.Header.Get("X-Auth-Token")]; !known {
		unauthorized(w)
		return
	} else if g == nil || u.project != Project {
		keystoneError(w, http.StatusNotFound, "The Stack could not be found.")
		return
	}
	resources := []resource{{"kube_minions", "OS::Heat::ResourceGroup", "CREATE_COMPLETE", g.UUID}}
	if r.URL.Query().Get("nested_depth") >= "2" {
		const server = "OS::Nova::Server"
		name := map[bool]string{false: "kube-minion", true: "kube-master"}[g.Role == "master"]
		states := map[sim.State]string{sim.Booting: "CREATE_IN_PROGRESS", sim.Running: "CREATE_COMPLETE", sim.Halting: "DELETE_IN_PROGRESS"}
		for _, m := range g.machines.Machines {
			resources = append(resources, resource{name, server, states[m.State], m.ID})
		}
		if g.machines.Short() {
			resources = append(resources, resource{name, server, "CREATE_FAILED", ""})
		}
	}
	respond(w, http.StatusOK, map[string][]resource{"resources": resources})
}
