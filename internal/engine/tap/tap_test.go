package tap

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
)

func TestAnExchangeIsTappedOnlyWhereAQueueIsBound(t *testing.T) {
	to := func(kind, name string) []topology.Binding {
		return []topology.Binding{{Source: "x", Key: "k", Destination: name, DestinationType: kind}}
	}
	direct, allowed := topology.Exchange{Name: "x", Type: "direct"}, hazard.Set{hazard.WideTap}
	for name, c := range map[string]struct {
		exchange topology.Exchange
		bindings []topology.Binding
		allow    hazard.Set
		want     string
	}{
		"a queue has the key":           {direct, to("queue", "work"), nil, "<nil>"},
		"only an exchange has it":       {direct, to("exchange", "next"), nil, "wide-tap"},
		"force is not enough":           {direct, nil, hazard.Forced(), "wide-tap"},
		"the hazard is accepted":        {direct, nil, allowed, "<nil>"},
		"the tap would take a share":    {topology.Exchange{Name: "x", Type: "x-consistent-hash"}, to("queue", "work"), allowed, "take messages away"},
		"its end would delete exchange": {topology.Exchange{Name: "x", Type: "direct", AutoDelete: true}, nil, allowed, "would delete it"},
	} {
		if _, err := forExchange(c.exchange, new("k"), c.bindings, c.allow); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAQueueThatWouldAffectOthersIsNotBound(t *testing.T) {
	for want, change := range map[string]func(*topology.Queue){
		"outlast":     func(q *topology.Queue) { q.Type = topology.Quorum },
		"refuse":      func(q *topology.Queue) { q.Overflow = "reject-publish" },
		"dead-letter": func(q *topology.Queue) { q.DeadLetterExchange = "dlx" },
		"federated":   func(q *topology.Queue) { q.Definition = topology.Settings{"federation-upstream-set": []byte(`"all"`)} },
	} {
		q := topology.Queue{Name: "t", Type: topology.Classic, Expires: time.Second, Overflow: "drop-head", DeadLetterExchange: "t"}
		sound := harmOf(q)
		change(&q)
		if got := harmOf(q); sound != "" || !strings.Contains(got, want) {
			t.Errorf("want %q, got %q after %q", want, got, sound)
		}
	}
}

func TestTheGaugeNoticesAQueueThatWasFull(t *testing.T) {
	for _, size := range []int{0, 100, 3000, 50 << 10, 1 << 20, 12 << 20} {
		for _, full := range []bool{false, true} {
			g, waiting := newGauge(), min(broker.TapMessages, broker.TapBytes/max(size, 1))
			if !full {
				waiting /= 3
			}
			for ; waiting > 0; waiting-- {
				if g.add(size) {
					g.read(waiting) // The acknowledgement that draws the next is yet to be sent.
				}
			}
			if g.mayHaveDropped != full {
				t.Errorf("bodies of %d bytes, full %t: got %t", size, full, g.mayHaveDropped)
			}
		}
	}
}
