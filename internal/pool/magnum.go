package pool

import (
	"maps"
	"regexp"
	"slices"
)

// Magnum is the section of the spec for an OpenStack Magnum node group.
type Magnum struct {
	Role             *string           `json:"role,omitempty" effect:"fixed" why:"Magnum sets it when the group is created" len:"1..255" hints:"worker" help:"Free text that the nodes carry as a label; master marks the control plane."`
	DockerVolumeSize *int              `json:"docker_volume_size,omitempty" effect:"fixed" why:"another size needs a new node group" range:"1.." help:"Size in GB of each node's volume for container images."`
	Labels           map[string]string `json:"labels,omitempty" effect:"fixed" why:"Magnum would rewrite its record and leave the nodes as they are" help:"Driver settings such as availability_zone, laid over the cluster's. They are not Kubernetes labels."`
	SecretLabels     map[string]string `json:"secret_labels,omitempty" effect:"fixed" why:"Magnum would rewrite its record and leave the nodes as they are" secret:"true" wire:"-" tf:"labels" help:"Driver settings that hold passwords, such as grafana_admin_passwd."`
}

// MagnumOptions are the arguments of its calls.
type MagnumOptions struct {
	ClusterTemplate *string `json:"cluster_template,omitempty" verbs:"upgrade" help:"Name or id of the cluster template to upgrade to, where several have the version."`
	MaxBatchSize    *int    `json:"max_batch_size,omitempty" verbs:"upgrade" range:"1..100000" help:"Most nodes that Magnum upgrades at once."`
}

func magnumSection() section {
	return section{
		common: []Field{
			{Path: PathDesired, Effect: InPlace, Wire: "node_count", Terraform: "node_count"},
			{Path: PathMin, Effect: InPlace, Wire: "min_node_count", Terraform: "min_node_count"},
			// Magnum reads a maximum of 0 as none at all.
			{
				Path: PathMax, Effect: InPlace, Wire: "max_node_count", Terraform: "max_node_count",
				Help: "Most machines that the pool may have; unset means no limit.", Limits: Limits{Range: &Span{1, MaxSize}},
			},
			{Path: PathAutoscale, Effect: ReadOnly, Why: "it follows the cluster's label auto_scaling_enabled", Wire: "-", Terraform: "-"},
			{
				Path: PathInstanceTypes, Effect: Fixed, Why: "another flavor needs a new node group", Wire: "flavor_id,one", Terraform: "flavor_id",
				Help: "Nova flavor, by name or id; the cluster's when unset.", Limits: Limits{Count: &Span{0, 1}, Length: &Span{1, 255}},
			},
			{
				Path: PathImage, Effect: Fixed, Why: "another image needs a new node group", Wire: "image_id", Terraform: "image_id",
				Help: "Glance image, by name or id; the cluster template's when unset.", Limits: Limits{Length: &Span{1, 255}},
			},
		},
		rules: magnumRules,
	}
}

func magnumRules(spec Spec, creating bool) []Problem {
	if !creating {
		return nil
	}
	var problems Problems
	const defaultCount = 1
	count := Or(spec.Size.Desired, defaultCount)
	low, high := Or(spec.Size.Min, 0), Or(spec.Size.Max, count)
	problems.when(count < low, PathDesired, "%d is below the minimum, %d", count, low)
	problems.when(count > high, PathDesired, "%d is above the maximum, %d", count, high)
	own := Or(spec.Magnum, Magnum{})
	problems.when(Or(own.Role, "") == "master", "magnum.role", "cannot be master: a cluster has only the control plane that it was made with")
	for _, key := range slices.Sorted(maps.Keys(own.Labels)) {
		problems.when(MagnumSecretLabel(key, own.Labels[key]), Path("magnum.labels").Join(key), "looks like a secret; give it under magnum.secret_labels")
	}
	return problems
}

// MagnumSecretLabel reports whether a driver setting may hold a secret. Magnum
// marks none as such, so the name decides, or a password within a URL.
func MagnumSecretLabel(key, value string) bool {
	return secretLabelName.MatchString(key) || passwordInURL.MatchString(value)
}

var (
	secretLabelName = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|(^|[_.-])(api)?key$`)
	passwordInURL   = regexp.MustCompile(`://[^/@]*:[^/@]*@`)
)
