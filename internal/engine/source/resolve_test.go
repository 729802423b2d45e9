package source

import (
	"errors"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func TestResolve(t *testing.T) {
	queue := func(vhost, name string, role convention.Role) Queue {
		return Queue{Place: Place{Vhost: vhost, Queue: name}, Type: topology.Classic, Role: role}
	}
	listed := []Queue{
		queue("eu", "orders", convention.Work), queue("eu", "orders.dlq", convention.DeadLetter), queue("eu", "orders.parked", convention.Parking),
		queue("eu", "idle", convention.Work), queue("eu", "secret", convention.Work), queue("eu", "a/b.dlq", convention.DeadLetter),
		queue("eu", "odd*", convention.Work), queue("eu", "odder", convention.Work), queue("us", "orders.dlq", convention.DeadLetter),
		{Place: Place{Vhost: "eu", Queue: "orders.events"}, Type: topology.Stream},
	}
	consumers := func(p Place) topology.Fact[int] {
		switch p.Queue {
		case "orders":
			return topology.Known(2)
		case "secret":
			return topology.Fact[int]{}
		}
		return topology.Known(0)
	}
	names := func(all ...string) Scope { return Scope{Names: all} }
	for _, c := range []struct {
		name                    string
		scope                   Scope
		taken, leftOut, outcome string
	}{
		{"a star crosses a slash, in every vhost", names("*.dlq"), "eu:a/b.dlq eu:orders.dlq us:orders.dlq", "", ""},
		{"a queue named twice is taken once", names("orders.parked", "orders.parked", "*.parked"), "eu:orders.parked", "", ""},
		{"an exact name wins over the glob", names("odd*"), "eu:odd*", "", ""},
		{"one character, and a class", names("idl?", "[!o]/[a-c].dlq"), "eu:a/b.dlq eu:idle", "", ""},
		{"a glob leaves out live work and streams", names("orders*"), "eu:orders.dlq eu:orders.parked us:orders.dlq", "orders orders.events", ""},
		{"force takes the work queue", Scope{Names: []string{"order?"}, Force: true}, "eu:orders", "", ""},
		{"so does its name", names("*s", "orders"), "eu:orders", "orders.events", ""},
		{"unknown consumers count as some", names("secre?"), "", "secret", "refused"},
		{"a glob of streams alone takes them", names("*.events"), "eu:orders.events", "", ""},
		{"parking queues need naming", Scope{DeadLetters: true}, "eu:a/b.dlq eu:orders.dlq us:orders.dlq", "", ""},
		{"a glob that matches nothing", names("idle", "*.dlx"), "eu:idle", "", "unmatched"},
		{"a broken class is plain text", names("[z-a]*", "[!]*", "idle["), "", "", "unmatched"},
	} {
		t.Run(c.name, func(t *testing.T) {
			set, err := Resolve(c.scope, []string{"eu", "us"}, listed, consumers)
			var taken, leftOut []string
			for _, q := range set.Queues {
				taken = append(taken, q.Vhost+":"+q.Queue)
			}
			for _, o := range set.LeftOut {
				leftOut = append(leftOut, o.Queue)
			}
			outcome := ""
			if _, unmatched := errors.AsType[*UnmatchedError](err); unmatched {
				outcome = "unmatched"
			} else if problem.Refused(err) {
				outcome = "refused"
			}
			if strings.Join(taken, " ") != c.taken || strings.Join(leftOut, " ") != c.leftOut || outcome != c.outcome {
				t.Errorf("took %v and left out %v, with the error %v", taken, leftOut, err)
			}
		})
	}
}
