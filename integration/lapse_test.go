package integration

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// These tests are about protections that do not hold, or no longer do.

const protection = "acemq-protect-" + dlq

type storedPolicy struct {
	Priority   int
	Definition jsonObject
}

func (s *shop) storedPolicy(name string) (p storedPolicy) {
	s.API("GET", "policies/"+s.Name+"/"+name, "", &p)
	return p
}

func (s *shop) putPolicy(name string, priority int, definition string) {
	s.API("PUT", "policies/"+s.Name+"/"+name, fmt.Sprintf(`{"pattern":"dlq","apply-to":"queues","priority":%d,"definition":%s}`, priority, definition), nil)
}

func TestAnOrdinaryPolicyDoesNotDisplaceAProtection(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 10)...)
		s.run(0, "protect", dlq, "--yes")
		s.spend(dlq, 10, 22)
		for i, priority := range []int{1, 100} {
			s.putPolicy(fmt.Sprint("later", i), priority, `{"max-length":5000,"overflow":"reject-publish"}`)
			s.spend(dlq, 10, 1)
			s.AwaitDepth(dlq, 10)
		}
		s.run(3, "doctor").Says("out of date", "lacks max-length 5000")
	})
}

func TestAProtectionThatIsContestedOrUndoneIsNoticedAndMended(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		const rival = `{"max-length":5000,"overflow":"reject-publish"}`
		s.run(0, "protect", dlq, "--yes")
		s.putPolicy("rival", s.storedPolicy(protection).Priority, rival)
		s.run(3, "doctor").Says("its protection is", `"rival"`, "acemq-tui protect "+dlq)
		s.run(0, "protect", dlq, "--yes").Says("Protected " + dlq)
		s.run(0, "doctor")

		s.putPolicy("rival", s.storedPolicy(protection).Priority+1, rival)
		s.run(3, "doctor").Says("error: "+dlq, `"rival" has displaced`)
		s.API("DELETE", "policies/"+s.Name+"/"+protection, "", nil)
		s.run(3, "doctor").Says("its protection is undone", "removed")
	})
}

func TestAProtectionThatOutlivesThePolicyItCopiedIsNoticedAndMended(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", nil)
		s.setPolicy("policies", `{"delivery-limit":5,"message-ttl":600000}`)
		s.run(0, "protect", dlq, "--yes").Says("repeats its message-ttl", "changed or removed")
		s.run(3, "doctor").Hides("protection")
		s.API("DELETE", "policies/"+s.Name+"/test", "", nil)
		s.run(3, "doctor").Says("the policy that it copied is gone", "still has message-ttl 600000")
		s.run(0, "protect", dlq, "--yes").Says("up to date")
		if definition := s.storedPolicy(protection).Definition; definition["message-ttl"] != nil {
			t.Errorf("the protection has %s", definition)
		}
		s.run(0, "doctor")
	})
}

// `make test-faults` does this to a real cluster.
func TestAQueueWithoutALeaderIsNotCalledProtected(t *testing.T) {
	s := oneShop(t, "quorum")
	s.setPolicy("policies", `{"delivery-limit":5}`)
	o := s.behindProxy("", func(q jsonObject) {
		q["leader"], q["online"] = json.RawMessage(`"rabbit@dead"`), json.RawMessage(`["rabbit@alive"]`)
	})
	o.run(4, "protect", dlq, "--yes").Says("has no leader").Hides("Protected")
	if policy := s.policyOf(dlq); policy != "test" {
		t.Errorf("the policy is %q", policy)
	}
}
