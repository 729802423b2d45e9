package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func eachShopWithAPolicy(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		s := newShop(t, v, "quorum", nil)
		s.Queue("other.dlq", "quorum", nil)
		s.setPolicy("policies", `{"delivery-limit":3,"max-length":90000}`)
		s.Publish("", dlq, orders(0, 100)...)
		test(t, s)
	})
}

func (s *shop) policyOf(queue string) string {
	var q struct{ Policy string }
	s.API("GET", "queues/"+s.Name+"/"+queue+"?disable_stats=true&enable_queue_totals=true", "", &q)
	return q.Policy
}

func TestProtectLiftsOneQueuesLimitAndKeepsTheRestOfItsPolicy(t *testing.T) {
	eachShopWithAPolicy(t, func(t *testing.T, s *shop) {
		s.run(3, "doctor").Says("acemq-tui protect " + dlq)
		s.run(0, "protect", dlq, "--dry-run").Says(`shadows the policy "test"`, "max-length", "removing this policy later can drop messages")
		s.run(4, "protect", dlq).Says("--yes")
		s.run(4, "protect", dlq, "--yes", "--read-only").Says("read-only")
		s.as(".*", ".*", ".*").run(4, "protect", dlq, "--yes").Says("policymaker", "rabbitmqctl set_policy")
		if policy := s.policyOf(dlq); policy != "test" {
			t.Fatalf("the policy is %q before any consent", policy)
		}

		s.run(0, "protect", dlq, audit, "--yes").Says("Protected "+dlq, audit+" has no delivery limit")
		s.run(0, "protect", dlq, "--yes").Says("nothing to do")
		s.run(0, "history").Says("protect", "finished")
		s.run(0, "history", s.newestRun()).Says("set_policy")
		s.run(4, "undo", s.newestRun(), "--yes").Says("can drop")
		var policy struct{ Definition map[string]int }
		s.API("GET", "policies/"+s.Name+"/"+s.policyOf(dlq), "", &policy)
		if policy.Definition["max-length"] != 90000 || s.policyOf("other.dlq") != "test" {
			t.Errorf("the new policy has %v, and the other queue's is %q", policy.Definition, s.policyOf("other.dlq"))
		}

		s.spend(dlq, 100, 25)
		s.run(0, "groups", dlq, "--read-only").Says("100 of 100").Hides("looks left", "renew")
		s.holds(dlq, ids(100))
	})
}

func TestProtectSaysWhatToDoWhereNoPolicyHelps(t *testing.T) {
	eachShopWithAPolicy(t, func(_ *testing.T, s *shop) {
		s.Queue("declared", "quorum", amqp.Table{"x-delivery-limit": 5})
		s.run(4, "protect", "declared", "--yes").Says("x-delivery-limit", "acemq-tui park")
		s.run(3, "protect", "declared", "other.dlq", "--yes").Says("Protected other.dlq")
		s.setPolicy("operator-policies", `{"delivery-limit":2}`)
		s.run(4, "protect", dlq, "--yes").Says("operator policy")
		s.run(1, "protect", "orders.dql", "--yes").Says("did you mean")
		s.with("ACEMQ_MANAGEMENT_URL=none").run(1, "protect", dlq, "--yes").Says("management API")
	})
}

func TestDoctorAndProtectSayOnceWhatHoldsForSeveralQueues(t *testing.T) {
	eachShopWithAPolicy(t, func(t *testing.T, s *shop) {
		const both = "orders.dlq, other.dlq"
		// pasted checks that a paragraph comes once, and the two queues' commands in one block.
		pasted := func(out output, paragraph string) {
			t.Helper()
			all := out.Stdout + out.Stderr
			block := regexp.MustCompile(paragraph + `(.+\n)+( +rabbitmqctl set_policy .*\n){2}`)
			if strings.Count(all, paragraph) != 1 || !block.MatchString(all) {
				t.Errorf("%q is not said once, with a block of commands:\n%s", paragraph, out)
			}
		}
		pasted(s.run(3, "doctor").Says("each of 2 queues", both, "acemq-tui protect orders.dlq other.dlq"), "has a delivery limit of 3")
		pasted(s.as(".*", ".*", ".*").run(4, "protect", "*.dlq", "--yes").Says(both+" cannot be protected"), "needs the policymaker tag")

		s.run(0, "protect", "*.dlq", "--yes").Says("Protected " + both + ": they have no delivery limit now")
		runs := sim.Decode[[]struct{ Run, Source string }](s.run(0, "history", "-o", "json"))
		if len(runs) != 1 || runs[0].Source != both || strings.Count(s.run(0, "history", runs[0].Run).Stdout, "| Policy |") != 2 {
			t.Fatalf("the history is %+v", runs)
		}
		s.run(0, "protect", "*.dlq", "--yes").Says(both + " have no delivery limit: there is nothing to do")
		s.run(4, "undo", runs[0].Run, "--yes").Says("can drop")
		s.run(0, "report", "other.dlq").Says(runs[0].Run)
		s.run(0, "report", audit).Hides(runs[0].Run)

		// Only the one run tells that each queue was protected.
		s.API("DELETE", "policies/"+s.Name+"/acemq-protect-other.dlq", "", nil)
		s.run(3, "doctor").Says("other.dlq: its protection is undone")
	})
}

func TestAProtectedProfileAsksBeforeProtect(t *testing.T) {
	eachShopWithAPolicy(t, func(_ *testing.T, s *shop) {
		s.configure(fmt.Sprintf("[profiles.prod]\nprotected = true\nurl = %q\nmanagement_url = %q\n", s.URL(), s.ManagementURL()))
		o := s.with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=", "ACEMQ_PROFILE=prod")
		o.run(4, "protect", dlq, "--yes").Says("--confirm " + dlq)
		o.run(0, "protect", dlq, "other.dlq", "--yes", "--confirm", dlq+",other.dlq").Says("Protected ", "other.dlq")
	})
}

func TestUIProtectsWhereverItShowsALimit(t *testing.T) {
	for name, reach := range map[string]func(*shop) *terminal{
		"overview": func(s *shop) *terminal { return s.ui().sees(dlq).press("/"+dlq, enter).sees("U protect") },
		"triage":   func(s *shop) *terminal { return s.ui("open", dlq).sees("100 held", "2 of 3 looks left") },
		"doctor":   func(s *shop) *terminal { return s.ui().sees(dlq).press("D").sees("its fix", "U protect") },
		"refusal": func(s *shop) *terminal {
			s.Queue("work", "quorum", deadLettering("", dlq)) // From 4.3, a login that cannot renew is no cause for a refusal.
			return s.as("", "", ".*").withAPIOf(s).ui("open", dlq).sees("A look could drop messages", "U lifts")
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachShopWithAPolicy(t, func(_ *testing.T, s *shop) {
				ui := reach(s).press("U").sees("Lift the delivery limit of 3 from "+dlq, "shadows").agrees()
				if name == "refusal" {
					ui.sees("100 held")
				}
				ui.sees("has no delivery limit now").quit()
				s.AwaitDepth(dlq, 100)
				s.spend(dlq, 100, 5)
				s.holds(dlq, ids(100))
			})
		})
	}
}

// withAPIOf has the operator use the management API as the shop's administrator.
func (o *operator) withAPIOf(s *shop) *operator {
	return o.with(fmt.Sprintf("ACEMQ_MANAGEMENT_URL=http://guest:guest@127.0.0.1:%d", s.Port+1))
}
