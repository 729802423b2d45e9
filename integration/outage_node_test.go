package integration

import (
	"encoding/json"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests imitate what a node's death does to the management API. `make test-faults` kills real ones.

func TestARunOverManyQueuesOutlivesTheManagementAPI(t *testing.T) {
	o := oneOutage(t, 3, 40)
	o.Queue("all", "classic", nil)
	api, err := url.Parse(o.ManagementURL())
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(httputil.NewSingleHostReverseProxy(api))
	defer server.Close()

	// The queues share a target, so the others are still waiting for their turn when the API goes.
	p := o.with("ACEMQ_MANAGEMENT_URL="+server.URL).start("replay", "*.dlq", "--all", "--to-queue", "all", "--rate", "60", "--yes", "--force")
	brokertest.Eventually(t, "the first queue is under way", func() bool { return o.Depth("all") > 0 })
	server.Close()
	p.wait().Exits(0).Says("Replayed 120 of 120")
}

func TestAQuorumQueueWithoutALeaderIsNotTakenForEmpty(t *testing.T) {
	s := oneShop(t, "quorum")
	o := s.behindProxy("", func(q jsonObject) {
		q["leader"], q["online"] = json.RawMessage(`"rabbit@dead"`), json.RawMessage(`["rabbit@alive"]`)
	})
	o.run(1, "peek", dlq, "--timeout", "1s").Says("has no leader").Hides("0 of 0")
}
