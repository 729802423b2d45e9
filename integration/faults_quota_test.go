//go:build faults

package integration

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// TestFaultQuotas is not parallel, as it configures its node through the environment.
func TestFaultQuotas(t *testing.T) {
	t.Setenv("BROKER_CONF", "channel_max = 16")
	shared := brokertest.Nodes(t)[0]
	narrow := startNode(t, shared.Version, nil)
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run("channel_max of 16/"+queueType, func(t *testing.T) {
			s := newShop(t, narrow.NewVhost(t), queueType, nil)
			s.worksWithinItsQuota(s.operator, 25)
		})
		t.Run("8 channels a user/"+queueType, func(t *testing.T) {
			s := newShop(t, shared.NewVhost(t), queueType, nil)
			s.worksWithinItsQuota(s.withEightChannels(), 25)
		})
		t.Run("3 connections a vhost/"+queueType, func(t *testing.T) {
			s := newShop(t, shared.NewVhost(t), queueType, nil)
			s.limitConnections(3)
			s.worksWithinItsQuota(s.operator, 25)
		})
	}
}
