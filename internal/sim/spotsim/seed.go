package spotsim

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"example.com/poolctl/internal/sim"
)

const (
	noCluster = "-"
	project   = "example-project"
	region    = "europe-west1"
	version   = "v1.33.5-gke.1200"
)

// plainGroup takes a name, a minimum, a maximum, a target and a shutdown script.
const plainGroup = `{"name":%s,"description":"Managed by Terraform",
"capacity":{"minimum":%d,"maximum":%d,"target":%d,"unit":"instance"},
"strategy":{"preemptiblePercentage":80,"fallbackToOd":true,"drainingTimeout":120,"provisioningModel":"SPOT",
 "revertToPreemptible":{"performAt":"always"},"orientation":"balanced"},
"compute":{"availabilityZones":["europe-west1-b","europe-west1-c","europe-west1-d"],
 "subnets":[{"region":"europe-west1","subnetNames":["nodes"]}],
 "instanceTypes":{"ondemand":"n2-standard-4","preemptible":["n2-standard-4","n2d-standard-4"]},
 "launchSpecification":{
  "disks":[{"deviceName":"boot","boot":true,"autoDelete":true,"type":"PERSISTENT","mode":"READ_WRITE",
   "initializeParams":{"diskSizeGb":100,"diskType":"pd-balanced","sourceImage":"projects/debian-cloud/global/images/family/debian-12","provisionedIops":3000}}],
  "networkInterfaces":[{"network":"main","stackType":"IPV4_ONLY"}],
  "labels":[{"key":"team","value":"platform"}],"tags":["nodes"],
  "metadata":[{"key":"agent-key","value":"agent-` + sim.Marker + `"}],
  "startupScript":"export API_TOKEN=startup-` + sim.Marker + `","shutdownScript":"%s",
  "serviceAccount":"nodes@` + project + `.iam.gserviceaccount.com","resourcePolicies":["spread"]}}}`

// gkeOverlay takes the boot image, a cluster's name and the autoscaler's switch.
const gkeOverlay = `{"compute":{"health":{"healthCheckType":"K8S_NODE","autoHealing":true,"gracePeriod":300,"unhealthyDuration":120},
 "launchSpecification":{"ipForwarding":true,
  "disks":[{"deviceName":"boot","boot":true,"autoDelete":true,"type":"PERSISTENT","mode":"READ_WRITE",
   "initializeParams":{"diskSizeGb":100,"diskType":"pd-balanced","sourceImage":"projects/gke-node-images/global/images/gke-1335-%s","provisionedIops":3000}}],
  "networkInterfaces":[{"network":"main","aliasIpRanges":[{"ipCidrRange":"/24","subnetworkRangeName":"pods"}],"stackType":"IPV4_ONLY"}],
  "metadata":[{"key":"kube-env","value":"KUBELET_KEY: kubelet-` + sim.Marker + `"},{"key":"user-data","value":"#cloud-config ` + sim.Marker + `"}]}},
"thirdPartiesIntegration":{"gke":{"clusterIdentifier":%s,"location":"` + region + `","autoUpdate":false,
 "autoScale":{"isEnabled":%t,"isAutoConfig":true,"cooldown":300,"down":{"evaluationPeriods":5}}}}}`

// scalingOverlay is how a group outside GKE scales by itself.
const scalingOverlay = `{"scaling":{
 "up":[{"policyName":"busy","source":"stackdriver","namespace":"compute","metricName":"instance/cpu/utilization","statistic":"average",
  "unit":"percent","operator":"gte","threshold":0.8,"period":300,"evaluationPeriods":2,"cooldown":300,"action":{"type":"adjustment","adjustment":2}}],
 "down":[{"policyName":"idle","source":"stackdriver","namespace":"compute","metricName":"instance/cpu/utilization","statistic":"average",
  "unit":"percent","operator":"lte","threshold":0.2,"period":300,"evaluationPeriods":3,"cooldown":600,"action":{"type":"adjustment","adjustment":1}}]}}`

const gpuOverlay = `{"compute":{"gpu":{"type":"nvidia-tesla-t4","count":1},"instanceTypes":{"ondemand":"n1-standard-8","preemptible":["n1-standard-8"]}}}`

// AddCluster implements sim.Vendor. Spot lists no clusters, so one shows only through its groups.
func (s *Spot) AddCluster(seed sim.ClusterSeed) {
	if seed.Name != noCluster {
		s.clusters[seed.Name] = seed.Kubernetes
	}
}

// AddPool implements sim.Vendor.
func (s *Spot) AddPool(seed sim.PoolSeed) {
	if seed.Max == 0 {
		seed.Max = max(seed.Size, 100) // every group has bounds
	}
	document := template(seed, "cos")
	stored, err := decode[settings](document)
	if err != nil {
		panic(err)
	}
	g := s.newGroup(document, stored, time.Now().AddDate(0, -2, 0))
	g.nodeLabels, g.nodeTaints = seed.Labels, seed.Taints
	g.machines.Populate(seed)
	s.noteFailure(g)
}

func template(seed sim.PoolSeed, image string) json.RawMessage {
	// The marker is there both before and after decoding.
	shutdown := sim.Marker + "AA" + base64.StdEncoding.EncodeToString([]byte("\nderegister --token "+sim.Marker))
	document := fmt.Appendf(nil, plainGroup, sim.Encode(seed.Name), seed.Min, seed.Max, seed.Size, shutdown)
	switch {
	case seed.Cluster != noCluster:
		document = merge(document, fmt.Appendf(nil, gkeOverlay, image, sim.Encode(seed.Cluster), seed.Autoscale))
	case seed.Autoscale:
		document = merge(document, []byte(scalingOverlay))
	}
	if seed.GPU {
		document = merge(document, []byte(gpuOverlay))
	}
	return document
}

// merge is Spot's update: objects merge key by key, arrays are replaced whole and null clears.
func merge(document, changes []byte) json.RawMessage {
	merged, err := jsonpatch.MergePatch(document, changes)
	if err != nil {
		panic(err) // both were decoded as objects before
	}
	return merged
}
