package vhost

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

func TestAnAPIWithoutProofMustAtLeastFit(t *testing.T) {
	const cluster = "rabbit@mq1.example.test"
	on := func(nodes ...string) topology.Fact[[]connection] {
		var all []connection
		for _, node := range nodes {
			all = append(all, connection{Node: node})
		}
		return topology.Known(all)
	}
	for name, c := range map[string]struct {
		evidence
		want bool
	}{
		"the same name and a connection":     {evidence{cluster, on("rabbit@mq1")}, true},
		"the same name and no connection":    {evidence{cluster, on()}, false},
		"the same name and no list":          {evidence{cluster: cluster}, true},
		"another node of an unnamed cluster": {evidence{"rabbit@mq2.example.test", on("rabbit@mq1")}, true},
		"another cluster":                    {evidence{"rabbit@staging", on("rabbit@staging")}, false},
		"another name and no list":           {evidence{cluster: "rabbit@staging"}, false},
	} {
		if got := c.fits(cluster); got != c.want {
			t.Errorf("%s: fits is %t", name, got)
		}
	}
}
