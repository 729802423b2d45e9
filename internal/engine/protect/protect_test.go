package protect

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
)

func settings(t *testing.T, text string) (s topology.Settings) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestThePolicyLiftsTheLimitAndKeepsTheRest(t *testing.T) {
	policies := []topology.Policy{
		{Name: "all", Pattern: ".", Priority: 4, Definition: settings(t, `{"delivery-limit":5,"max-length":9}`)},
		{Name: "bare", Pattern: ".", Definition: settings(t, `{"delivery-limit":5}`)},
		{Name: "own", Pattern: `^a\.dlq$`, ApplyTo: "quorum_queues", Priority: 7, Definition: settings(t, `{"expires":9}`)},
	}
	for _, c := range []struct {
		inForce   string
		byDefault bool
		want      string
	}{
		{"", true, `--priority=1000000 -- acemq-protect-a.dlq '^a\.dlq$' '{"delivery-limit":-1}'`},
		{"all", true, `--priority=1000000 -- acemq-protect-a.dlq '^a\.dlq$' '{"delivery-limit":-1,"max-length":9}'`},
		{"all", false, `'{"max-length":9}'`},
		{"bare", false, `'{"overflow":"drop-head"}'`},
		{"own", true, `quorum_queues --priority=1000000 -- own '^a\.dlq$' '{"delivery-limit":-1,"expires":9}'`},
	} {
		plan, err := Decide(topology.Queue{Name: "a.dlq", DeliveryLimit: topology.Known(5), Policy: c.inForce, LimitsByDefault: c.byDefault}, policies)
		if err != nil || !strings.HasSuffix(plan.Policy.Command("/"), c.want) {
			t.Errorf("under %q: %s, %v", c.inForce, plan.Policy.Command("/"), err)
		}
	}
}

func TestALimitThatNoPolicyLiftsIsRefused(t *testing.T) {
	limited := topology.Queue{Name: "q", DeliveryLimit: topology.Known(5), LimitsByDefault: true}
	argument, operator, unknown := limited, limited, limited
	argument.Arguments = settings(t, `{"x-delivery-limit":5}`)
	operator.OperatorDefinition = settings(t, `{"delivery-limit":5}`)
	unknown.DeliveryLimit = topology.Fact[int]{}
	for says, q := range map[string]topology.Queue{"argument": argument, "operator policy": operator, "cannot be read": unknown, "rename": limited} {
		_, err := Decide(q, []topology.Policy{{Name: "acemq-protect-q", Pattern: "other"}})
		if !problem.Refused(err) || !strings.Contains(err.Error(), says) {
			t.Errorf("want a refusal that says %q: %v", says, err)
		}
	}
}
