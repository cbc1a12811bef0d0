package pool

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
)

func ackSection() section {
	bound := Limits{Range: span("0..2000")}
	return section{
		common: []Field{
			{Path: PathDesired, Effect: InPlace, Wire: "scaling_group.desired_size", Terraform: "desired_size"},
			{Path: PathMin, Effect: InPlace, Wire: "auto_scaling.min_instances", Terraform: "scaling_config.min_size", Limits: bound},
			{Path: PathMax, Effect: InPlace, Wire: "auto_scaling.max_instances", Terraform: "scaling_config.max_size", Limits: bound},
			{Path: PathAutoscale, Effect: InPlace, Wire: "auto_scaling.enable", Terraform: "scaling_config.enable"},
			{Path: PathInstanceTypes, Effect: NewNodesOnly, Wire: "scaling_group.instance_types", Terraform: "instance_types", Limits: Limits{Count: span("1..10")}},
			{Path: PathImage, Effect: NewNodesOnly, Wire: "scaling_group.image_id", Terraform: "image_id"},
			{
				Path: PathLabels, Effect: NewNodesOnly, Wire: "kubernetes_config.labels,pairs", Terraform: "labels", Limits: Limits{Count: span("0..20")},
				Help: "Kubernetes labels on new nodes; with update_nodes, on existing ones too.",
			},
			{
				Path: PathTaints, Effect: NewNodesOnly, Wire: "kubernetes_config.taints", Terraform: "taints",
				Help: "Kubernetes taints on new nodes, each key=value:Effect; with update_nodes, on existing ones too.",
			},
		},
		rules: ackRules,
		formats: map[string]func(string) error{
			"ack-name":         checkACKName,
			"ack-password":     checkACKPassword,
			"ack-base64":       checkACKBase64,
			"ack-vul-level":    checkACKVulLevel,
			"ack-quantity":     checkACKQuantity,
			"ack-log-interval": ackDuration(3*time.Second, time.Minute),
			"ack-quota-period": ackDuration(time.Millisecond, time.Second),
		},
	}
}

func ackRules(spec Spec, creating bool) []Problem {
	var ps Problems
	ack, autoscaled := Or(spec.ACK, ACK{}), Or(spec.Size.Autoscale, false)
	ps.when(len(spec.InstanceTypes) == 0, PathInstanceTypes, "is required")
	ps.when(len(ack.VSwitchIDs) == 0, "ack.vswitch_ids", "is required")
	ps.when(creating && ack.Billing.Mode == nil, "ack.billing.mode", "is required")
	ps.when(autoscaled && spec.Size.Max == nil, PathMax, "is required with autoscaling: ACK's default of 0 would empty the pool")
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		ps.when(len(key) > 64, PathLabels.Join(key), "ACK takes keys of at most 64 characters")
	}
	for _, key := range slices.Sorted(maps.Keys(ack.Tags)) {
		path := Path("ack.tags").Join(key)
		ps.when(len([]rune(key)) > 128, path, "a key has at most 128 characters")
		ps.when(strings.HasPrefix(key, "aliyun") || strings.HasPrefix(key, "acs:"), path, "keys that start with aliyun or acs: are reserved")
	}
	ps.checkACKBilling(ack)
	ps.checkACKDisks(ack)
	ps.checkACKAccess(ack)
	ps.checkACKKubelet(ack.Kubelet)
	return ps
}

func (ps *Problems) checkACKBilling(ack ACK) {
	billing, strategy := ack.Billing, Or(ack.Spot.Strategy, "NoSpot")
	if Or(billing.Mode, "") == "PrePaid" {
		period, unit := Or(billing.Period, 0), Or(billing.PeriodUnit, "")
		ps.when(period == 0, "ack.billing.period", "is required for PrePaid")
		ps.when(unit == "", "ack.billing.period_unit", "is required for PrePaid")
		ps.when(unit == "Week" && period > 4, "ack.billing.period", "must be 1 to 4 weeks")
		ps.when(unit == "Month" && period > 9 && period%12 != 0, "ack.billing.period", "must be 1 to 9, 12, 24, 36, 48 or 60 months")
		ps.when(strategy != "NoSpot", "ack.spot.strategy", "spot instances cannot be PrePaid")
	} else {
		ps.when(Or(billing.AutoRenew, false), "ack.billing.auto_renew", "needs mode PrePaid")
	}
	ps.when(strategy == "SpotWithPriceLimit" && len(ack.Spot.PriceLimits) == 0, "ack.spot.price_limits", "is required for SpotWithPriceLimit")
	for i, limit := range ack.Spot.PriceLimits {
		ps.when(limit.InstanceType == nil || limit.PriceLimit == nil, "ack.spot.price_limits", "item %d needs instance_type and price_limit", i+1)
	}
	ps.when(Or(ack.Spot.Compensate, false) && Or(ack.MultiAZPolicy, "") != "COST_OPTIMIZED",
		"ack.spot.compensate_with_on_demand", "needs multi_az_policy COST_OPTIMIZED")
	ps.when(Or(ack.PrivatePool.MatchCriteria, "") == "Target" && ack.PrivatePool.ID == nil, "ack.private_pool.id", "is required for match_criteria Target")
}

func (ps *Problems) checkACKDisks(ack ACK) {
	system := ack.SystemDisk
	may := func(category string) bool {
		return Or(system.Category, "") == category || slices.Contains(system.Categories, category)
	}
	ps.when(system.PerformanceLevel != nil && !may("cloud_essd"), "ack.system_disk.performance_level", "needs category cloud_essd")
	ps.when(Or(system.ProvisionedIOPS, 0) > 0 && !may("cloud_auto"), "ack.system_disk.provisioned_iops", "needs category cloud_auto")
	ps.when(Or(system.Bursting, false) && !may("cloud_auto"), "ack.system_disk.bursting_enabled", "needs category cloud_auto")
	for i, disk := range ack.DataDisks {
		category, tuned := Or(disk.Category, ""), Or(disk.ProvisionedIOPS, 0) > 0 || Or(disk.Bursting, false)
		ps.when(disk.PerformanceLevel != nil && category != "cloud_essd", "ack.data_disks", "item %d: performance_level needs category cloud_essd", i+1)
		ps.when(tuned && category != "cloud_auto", "ack.data_disks", "item %d: provisioned_iops and bursting_enabled need category cloud_auto", i+1)
	}
}

func (ps *Problems) checkACKAccess(ack ACK) {
	login, management := ack.Login, ack.Management
	ps.when(login.KeyPair != nil && login.Password != nil, "ack.login.password", "excludes key_pair: a pool has one login method")
	ps.when(Or(management.Enable, false) && login.KeyPair == nil, "ack.login.key_pair", "is required for a managed pool")
	ps.when(Or(ack.Security.HardeningOS, false) && Or(ack.Security.SOC, false), "ack.security.soc_enabled", "excludes hardening_os")
	ps.when(Or(ack.Autoscaling.BondEIP, false) && ack.Internet.ChargeType != nil, "ack.autoscaling.is_bond_eip", "excludes ack.internet.charge_type")
	ps.when(Or(management.Surge, 0) > 0 && Or(management.SurgePercentage, 0) > 0, "ack.management.surge_percentage", "excludes surge")
}

func (ps *Problems) checkACKKubelet(k ACKKubelet) {
	below := func(a, b *int) bool { return a != nil && b != nil && *a < *b }
	ps.when(below(k.RegistryBurst, k.RegistryPullQPS), "ack.kubelet.registry_burst", "must be at least registry_pull_qps")
	ps.when(below(k.EventBurst, k.EventRecordQPS), "ack.kubelet.event_burst", "must be at least event_record_qps")
	ps.when(below(k.KubeAPIBurst, k.KubeAPIQPS), "ack.kubelet.kube_api_burst", "must be at least kube_api_qps")
	ps.when(k.ImageGCLow != nil && k.ImageGCHigh != nil && *k.ImageGCLow >= *k.ImageGCHigh,
		"ack.kubelet.image_gc_low_threshold_percent", "must be below image_gc_high_threshold_percent")
}

func checkACKName(name string) error {
	foreign := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name == "" || len([]rune(name)) > 63 || name[0] == '-' || strings.ContainsFunc(name, foreign) {
		return errors.New("must be 1 to 63 letters, digits or hyphens, and not start with a hyphen")
	}
	return nil
}

func checkACKPassword(password string) error {
	isSymbol := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	classes := 0
	for _, class := range []func(rune) bool{unicode.IsUpper, unicode.IsLower, unicode.IsDigit, isSymbol} {
		if strings.ContainsFunc(password, class) {
			classes++
		}
	}
	if classes < 3 {
		return errors.New("needs three of: capitals, small letters, digits, symbols")
	}
	return nil
}

func checkACKBase64(text string) error {
	if _, err := base64.StdEncoding.DecodeString(text); err != nil {
		return errors.New("must be base64; encode the script with the base64 command")
	}
	return nil
}

func checkACKVulLevel(text string) error {
	for level := range strings.SplitSeq(text, ",") {
		if !slices.Contains([]string{"asap", "later", "nntf"}, level) {
			return fmt.Errorf("takes asap, later or nntf with commas between, not %q", level)
		}
	}
	return nil
}

func checkACKQuantity(text string) error {
	if _, err := resource.ParseQuantity(text); err != nil {
		return fmt.Errorf("must be a quantity such as 100Mi or 500m, not %q", text)
	}
	return nil
}

func ackDuration(least, most time.Duration) func(string) error {
	return func(text string) error {
		if d, err := time.ParseDuration(text); err != nil || d < least || d > most {
			return fmt.Errorf("must be a duration from %s to %gs, not %q", least, most.Seconds(), text)
		}
		return nil
	}
}
