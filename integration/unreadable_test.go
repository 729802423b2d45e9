package integration

import (
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func nestedBy(depth int) amqp.Table {
	nested := amqp.Table{}
	for range depth {
		nested = amqp.Table{"in": nested}
	}
	return nested
}

func TestUnreadableMessagesStopNoOthers(t *testing.T) {
	eachWatchedShop(t, func(_ *testing.T, s *shop) {
		all := orders(0, 8)
		all[0].Headers = nestedBy(33)
		all[1].Headers = nestedBy(32)
		all[3].Headers = amqp.Table{"list": slices.Repeat([]any{true}, 8193)}
		all[4].Headers = amqp.Table{"list": slices.Repeat([]any{true}, 8192)}
		all[5].Headers = amqp.Table{"acemq-unreadable": "true"}
		// These headers outgrow a frame when the broker adds x-death.
		all[6].Headers = amqp.Table{"trace": strings.Repeat("x", 131072-150)}
		s.fail(billing, all[7])
		s.Queue("fleeting", "classic", into(dlq, "x-message-ttl", 0))
		s.Publish("", dlq, all[:6]...)
		s.Publish("", "fleeting", all[6])
		s.AwaitDepth(dlq, 8)

		s.run(3, "groups", dlq).Says("3 messages could not be read")
		s.write(rulesFile, briskly+ruleFor("junk", "body.n < 5", "discard")+retrying(`"0s"`, "where = 'body.n == 7'"))
		s.passOnce(3, "junk discard 3; transient replay 1; leave 1").Says("3 messages", "cannot be read")
		s.holds(billing, []string{"m7"})

		d := s.watching()
		d.passes(5)
		d.shows(s.series("acemq_dead_letters"), 4)
		d.shows(`acemq_rule_paused{rule="transient"}`, 0)
		d.stop()
		if result, out := s.change(3, "discard", dlq, "--all"); result.Moved != 1 {
			s.tb.Fatalf("want only the readable message discarded: %s", out)
		}
		s.AwaitDepth(dlq, 3)
	})
}
