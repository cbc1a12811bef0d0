package main

import (
	"example.com/poolctl/internal/cloud"
	"example.com/poolctl/internal/cloud/ack"
	"example.com/poolctl/internal/cloud/cce"
	"example.com/poolctl/internal/cloud/kubernetes"
	"example.com/poolctl/internal/cloud/magnum"
	"example.com/poolctl/internal/cloud/spot"
)

// This file is the only place that names the adapters.

var discoverers = []func(cloud.Host) []cloud.Found{ack.Discover, cce.Discover, magnum.Discover, spot.Discover, kubernetes.Discover}

var openers = map[string]cloud.Opener{
	"ack":        ack.Open,
	"cce":        cce.Open,
	"kubernetes": kubernetes.Open,
	"magnum":     magnum.Open,
	"spot":       spot.Open,
}
