package protect

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

func TestALapseIsNoticedAndASoundProtectionIsLeftAlone(t *testing.T) {
	policy := func(name string, priority int, definition string) topology.Policy {
		return topology.Policy{Name: name, Pattern: "q", ApplyTo: "queues", Priority: priority, Definition: settings(t, definition)}
	}
	own := policy("acemq-protect-q", 5, `{"delivery-limit":-1,"message-ttl":60}`)
	copied := policy("base", 1, `{"delivery-limit":3,"message-ttl":60}`)
	elsewhere := policy("other", 5, `{"max-length":1}`)
	elsewhere.Pattern = "^other$"
	lifted, limited := topology.Absent[int](), topology.Known(20)
	for name, c := range map[string]struct {
		limit        topology.Fact[int]
		inForce      string
		policies     []topology.Policy
		wasProtected bool
		want         LapseKind
		says         string
	}{
		"sound":           {lifted, own.Name, []topology.Policy{own, copied, elsewhere}, true, "", ""},
		"never protected": {limited, "base", []topology.Policy{copied}, false, "", ""},
		"deleted":         {limited, "base", []topology.Policy{copied}, true, Undone, "removed"},
		"displaced":       {limited, "new", []topology.Policy{policy("new", 6, `{"max-length":1}`), own}, false, Undone, `"new" has displaced`},
		"not taken up":    {limited, own.Name, []topology.Policy{own, copied}, false, Undone, "no leader"},
		"tied":            {lifted, own.Name, []topology.Policy{own, policy("new", 5, `{"max-length":1}`)}, false, Contested, `"new" has the same priority`},
		"original gone":   {lifted, own.Name, []topology.Policy{own}, false, Stale, "still has message-ttl 60"},
		"original changed": {
			lifted, own.Name, []topology.Policy{own, policy("base", 1, `{"message-ttl":99,"max-length":7}`)}, false,
			Stale, "lacks max-length 7, and has message-ttl 60 in place of 99",
		},
	} {
		q := topology.Queue{Name: "q", Type: topology.Quorum, LimitsByDefault: true, DeliveryLimit: c.limit, Policy: c.inForce}
		lapse, found := Lapsed(q, c.policies, c.wasProtected)
		if found != (c.want != "") || lapse.Kind != c.want || !strings.Contains(lapse.Problem, c.says) {
			t.Errorf("%s: %+v", name, lapse)
		}
	}
}
