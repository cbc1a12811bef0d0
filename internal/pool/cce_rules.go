package pool

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
)

func cceSection() section {
	return section{
		common: []Field{
			{Path: PathDesired, Effect: InPlace, Wire: "spec.initialNodeCount", Terraform: "initial_node_count"},
			{Path: PathMin, Effect: InPlace, Wire: "spec.autoscaling.minNodeCount", Terraform: "min_node_count", Help: "Fewest nodes that the autoscaler leaves."},
			{Path: PathMax, Effect: InPlace, Wire: "spec.autoscaling.maxNodeCount", Terraform: "max_node_count", Help: "Most nodes that the autoscaler asks for."},
			{Path: PathAutoscale, Effect: InPlace, Wire: "spec.autoscaling.enable", Terraform: "scall_enable"},
			{
				Path: PathInstanceTypes, Effect: Fixed, Why: "CCE fixes it; add a scale group for another flavor",
				Wire: "spec.nodeTemplate.flavor,one", Terraform: "flavor_id",
				Help: "Flavor of the default scale group.", Limits: Limits{Count: span("0..1")},
			},
			{
				Path: PathImage, Effect: NewNodesOnly, Wire: "spec.nodeTemplate.os", Terraform: "os",
				Limits: Limits{Hints: []string{"Huawei Cloud EulerOS 2.0", "EulerOS 2.9", "Ubuntu 22.04"}},
			},
			{Path: PathLabels, Effect: InPlace, Wire: "spec.nodeTemplate.k8sTags", Terraform: "labels", Limits: Limits{Count: span("0..20")}},
			{Path: PathTaints, Effect: InPlace, Wire: "spec.nodeTemplate.taints", Terraform: "taints", Limits: Limits{Count: span("0..20")}},
		},
		rules:   cceRules,
		formats: map[string]func(string) error{"cce-group": checkCCEGroupName, "cce-password": checkCCEPassword},
	}
}

func checkCCEGroupName(name string) error {
	if valid, _ := regexp.MatchString(`^[a-z]([a-z0-9-]*[a-z0-9])?$`, name); !valid || name == CCEDefaultGroup {
		return errors.New(`takes lower-case letters, digits and inner hyphens, a letter first, and cannot be "default"`)
	}
	return nil
}

// checkCCEPassword keeps a plain password from becoming one that nobody can log in with.
func checkCCEPassword(text string) error {
	const salted, saltedInBase64 = "$6$", "JDYk"
	if !strings.HasPrefix(text, salted) && !strings.HasPrefix(text, saltedInBase64) {
		return errors.New("must be salted; give what openssl passwd -6 prints")
	}
	return nil
}

func cceRules(spec Spec, creating bool) []Problem {
	var ps Problems
	c := Or(spec.CCE, CCE{})
	ps.when(spec.Image == nil, PathImage, "is required")
	ps.when(c.SystemDisk.Type == nil, "cce.system_disk.type", "is required")
	ps.when(c.SystemDisk.Size == nil, "cce.system_disk.size", "is required")
	if creating {
		ps.when(len(spec.InstanceTypes) == 0, PathInstanceTypes, "is required")
		ps.when(c.Zone == nil, "cce.zone", "is required")
		ps.when(c.Login == CCELogin{}, "cce.login.key_pair", "is required, unless cce.login.password is set")
	}
	ps.when(c.Login.KeyPair != nil && c.Login.Password != nil, "cce.login.password", "cannot be set together with cce.login.key_pair")
	ps.when(Or(spec.Size.Autoscale, false) && spec.Size.Max == nil, PathMax, "is required for autoscaling")
	ps.when(Or(spec.Size.Min, 0) > 0 && spec.Size.Max == nil, PathMax, "is required beside a minimum")
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		ps.when(strings.HasPrefix(key, CCELabelPrefix), PathLabels.Join(key), "is a label that CCE sets itself")
	}
	ps.checkCCEDisks(c)
	ps.checkCCEScaleGroups(c.ScaleGroups)
	ps.checkCCEBilling(c.Billing)
	return ps
}

func (ps *Problems) checkCCEDisks(c CCE) {
	if size := c.SystemDisk.Size; size != nil {
		ps.when(*size < 40 || *size > 1024, "cce.system_disk.size", "must be 40 to 1024, not %d", *size)
	}
	for i, disk := range c.DataDisks {
		ps.when(disk.Type == nil || disk.Size == nil, "cce.data_disks", "item %d needs a type and a size", i+1)
	}
}

func (ps *Problems) checkCCEScaleGroups(groups []CCEScaleGroup) {
	const path = "cce.scale_groups"
	seen := map[string]bool{}
	for i, g := range groups {
		name := Or(g.Name, "")
		ps.when(name == "" || g.InstanceType == nil || g.Zone == nil, path, "item %d needs a name, an instance_type and a zone", i+1)
		ps.when(name != "" && seen[name], path, "%s is given twice", Clean(name))
		ps.when(Or(g.Min, 0) > Or(g.Max, 0), path, "item %d has a minimum above its maximum", i+1)
		seen[name] = true
	}
}

func (ps *Problems) checkCCEBilling(b CCEBilling) {
	if Or(b.Mode, CCEPayPerUse) != CCEPrepaid {
		ps.when(b.Period != nil || b.PeriodUnit != nil, "cce.billing.period", "is only for prepaid billing")
		return
	}
	ps.when(b.Period == nil, "cce.billing.period", "is required for prepaid billing")
	ps.when(b.PeriodUnit == nil, "cce.billing.period_unit", "is required for prepaid billing")
	ps.when(Or(b.PeriodUnit, "") == "year" && Or(b.Period, 1) != 1, "cce.billing.period", "must be 1 when the unit is year")
	ps.when(b.Market != nil, "cce.billing.market", "spot machines cannot be prepaid")
}
