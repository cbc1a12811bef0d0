package fleet_test

import (
	"testing"

	"example.com/poolctl/internal/fleet"
	"example.com/poolctl/internal/pool"
)

func TestFilter(t *testing.T) {
	text := fleet.SearchText(pool.Pool{
		Ref: pool.Ref{Account: "east", Cluster: "Prod", Name: "web"}, Cloud: "ack", Status: pool.Status{Nodes: []string{"node-10.0.3.17"}},
	})
	for query, want := range map[string]bool{
		"": true, " WEB  prod ": true, "3.17": true, "web cce": false,
		"*": true, "east/prod/*": true, "*/prod/web": true, "e*/p*/w*": true, "node-*.17": true,
		"west/prod/*": false, "web*prod": false, "web*ack": false,
	} {
		equal(t, query, fleet.ParseFilter(query).Matches(text), want)
	}
}
