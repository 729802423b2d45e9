package integration

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestGlobs(t *testing.T) {
	o := oneOutage(t, 2, 3)
	o.Queue("odd*", "classic", nil)
	o.Queue("odd.dlq", "classic", nil)
	o.Publish("", "odd.dlq", orders(0, 1)...)
	o.Publish("", "svc00", orders(0, 2)...)
	live := o.Channel()
	_ = live.Qos(1, 0, false)
	if _, err := live.Consume("svc00", "", false, false, false, false, nil); err != nil {
		t.Fatal(err)
	}
	o.AwaitDepth("svc00", 1)

	o.run(1, "peek", "*.dlq", "*.dlx").Says(`matches "*.dlx"`)
	o.run(1, "peek", "svc00.dlq", "svc99.dlq")
	o.run(2, "peek", "svc00.dlq", "--where", "body.n", "==", "1").Says("needs quotes")
	o.run(0, "groups", "odd*", "-o", "json").Says(`"scanned": 0`).Hides(`"queues"`)
	o.run(4, "discard", "svc[0]0", "--all", "--yes").Says("work queue with consumers")
	o.run(0, "groups", "svc00*").Says("svc00 is left out", "read 3 of 3 in 1 queue")
	o.run(3, "groups", "svc00*", "--force").Says("svc00: ", "--allow live-queue")
	o.run(3, "groups", "svc00*", "--allow", "live-queue").Says("read 4 of 4")

	want := []string{"m0", "svc00-0", "svc00-1", "svc00-2", "svc01-0"}
	if got := messageIDs(o.read("peek", "--all-dlqs", "--limit", "5")); !slices.Equal(got, want) {
		t.Errorf("peek has printed %v", got)
	}
	o.run(0, "export", "*.dlq", "--out", "all.jsonl").Says("wrote 7 messages")
	if got := messageIDs(o.read("peek", "--file", "all.jsonl", "--limit", "5")); !slices.Equal(got, want) {
		t.Errorf("the archive has %v", got)
	}
	if got := o.read("peek", "--file", "all.jsonl", "--cause", o.firstCause()); len(got) != 4 {
		t.Errorf("the cause has %d messages in the archive", len(got))
	}
	for _, service := range o.services {
		o.untouched(service)
	}
}

func TestFind(t *testing.T) {
	eachOutage(t, 4, 90, func(t *testing.T, o *outage) {
		const wanted = `{"order":"ORD-84213"}`
		o.Queue("svc01.parked", "quorum", nil)
		o.Queue("idle.dlq", "quorum", nil)
		o.Queue("log", "stream", nil)
		for _, queue := range []string{"svc02.dlq", "svc01.parked", "svc00", "log"} {
			o.Publish("", queue, amqp.Publishing{MessageId: "needle", Body: []byte(wanted)})
		}
		places := func(args ...string) (all []string) {
			for _, hit := range sim.Decode[[]struct{ Vhost, Queue, Text string }](o.run(0, append(args, "-o", "json")...)) {
				if hit.Vhost != o.Name || hit.Text != wanted {
					t.Errorf("%q has found %+v", args, hit)
				}
				all = append(all, hit.Queue)
			}
			return slices.Sorted(slices.Values(all))
		}
		if got := places("find", "ord-84213", "needle"); !slices.Equal(got, []string{"svc01.parked", "svc02.dlq"}) {
			t.Errorf("the words are in %v", got)
		}
		if got := places("find", "--where", `body.order == "ORD-84213"`, "--streams"); !slices.Equal(got, []string{"log", "svc01.parked", "svc02.dlq"}) {
			t.Errorf("the filter matches in %v", got)
		}
		o.run(0, "find", "84213").Says("QUEUE", "svc01.parked  ", "362 of 362 in 5 queues, and 1 more had no messages; 2 matched")
		if got := o.read("find", "pg-main"); len(got) != 240 {
			t.Errorf("%d messages mention the root cause", len(got))
		}
		o.run(2, "find")
		o.untouched("svc01")
	})
}
