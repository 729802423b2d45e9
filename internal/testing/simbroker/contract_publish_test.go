package simbroker_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fates publishes mandatory messages one by one, and says of each whether it was taken, returned or refused.
func (s subject) fates(exchange, key string, messages ...amqp.Publishing) string {
	s.t.Helper()
	ch := s.Channel()
	defer ch.Close()
	s.must(ch.Confirm(false))
	returns := ch.NotifyReturn(make(chan amqp.Return, 1))
	var fates []string
	for _, m := range messages {
		confirm, err := ch.PublishWithDeferredConfirm(exchange, key, true, false, m)
		s.must(err)
		switch {
		case !confirm.Wait():
			fates = append(fates, "refused")
		case len(returns) > 0:
			fates = append(fates, "returned "+(<-returns).MessageId)
		default:
			fates = append(fates, "taken")
		}
	}
	return fmt.Sprint(fates)
}

func deadLettersTo(queue string, arguments amqp.Table) amqp.Table {
	arguments["x-dead-letter-exchange"], arguments["x-dead-letter-routing-key"] = "", queue
	return arguments
}

// deaths gives the queue, reason, count, exchange and keys of each, newest first.
func deaths(d amqp.Delivery) (all []string) {
	items, _ := d.Headers["x-death"].([]any)
	for _, item := range items {
		death := item.(amqp.Table)
		all = append(all, fmt.Sprintf("%v %v %v %q %v", death["queue"], death["reason"], death["count"], death["exchange"], death["routing-keys"]))
	}
	return all
}

func TestRouting(t *testing.T) {
	contract(t, func(s subject) {
		s.Exchange("spare", "fanout", nil)
		s.Exchange("topic", "topic", nil)
		s.Exchange("direct", "direct", amqp.Table{"alternate-exchange": "spare"})
		for _, queue := range []string{"a", "b", "c"} {
			s.Queue(queue, s.kind, nil)
		}
		s.Bind("a", "topic", "order.*")
		s.Bind("b", "topic", "#.paid")
		s.Bind("a", "direct", "known")
		s.equal("both patterns", s.fates("topic", "order.paid", numbered(0, 1)...), "[taken]")
		s.equal("one", s.fates("topic", "paid", numbered(1, 1)...), "[taken]")
		s.equal("none", s.fates("topic", "order.x.y", numbered(2, 1)...), "[returned 2]")
		s.equal("an unbound alternate", s.fates("direct", "other", numbered(3, 1)...), "[returned 3]")
		s.Bind("c", "spare", "")
		s.equal("a bound one", s.fates("direct", "other", numbered(4, 1)...), "[taken]")
		s.equal("no need of it", s.fates("direct", "known", numbered(5, 1)...), "[taken]")
		s.equal("a missing queue", s.fates("", "missing", numbered(6, 1)...), "[returned 6]")
		s.has("a", 0, 5)
		s.has("b", 0, 1)
		s.has("c", 4)
	}, "classic")
}

func TestABlindCopyKeepsItsRoutingKeyAndIsDeadLetteredOnBoth(t *testing.T) {
	contract(t, func(s subject) {
		s.Exchange("dlx", "direct", nil)
		s.Queue("q", s.kind, amqp.Table{"x-dead-letter-exchange": "dlx"})
		for queue, key := range map[string]string{"by-key": "order.paid", "by-name": "q"} {
			s.Queue(queue, "classic", nil)
			s.Bind(queue, "dlx", key)
		}
		s.equal("fate", s.fates("", "order.paid", amqp.Publishing{MessageId: "0", Headers: amqp.Table{"BCC": []any{"q"}}}), "[taken]")
		d := s.Consume("q", 1, func(d amqp.Delivery) error { return d.Reject(false) })[0]
		s.equal("the key and the header", []any{d.RoutingKey, d.Headers["BCC"]}, []any{"order.paid", nil})
		s.equal("deaths", deaths(s.has("by-key", 0)[0]), []string{`q rejected 1 "" [order.paid]`})
		s.has("by-name", 0)
	})
}

func TestWhatClosesAPublishersChannel(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(0, nil)
		for _, c := range []struct {
			exchange string
			message  amqp.Publishing
			code     int
		}{
			{"missing", amqp.Publishing{}, amqp.NotFound},
			{"", amqp.Publishing{UserId: "another"}, amqp.PreconditionFailed},
			{"", amqp.Publishing{Expiration: "soon"}, amqp.PreconditionFailed},
		} {
			ch := s.Channel()
			closed := ch.NotifyClose(make(chan *amqp.Error, 1))
			s.must(ch.Publish(c.exchange, "q", true, false, c.message))
			s.refused(<-closed, c.code)
		}
		s.has("q")
	}, "classic")
}

func TestDeclaring(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(1, amqp.Table{"x-max-length": 5})
		s.Queue("q", s.kind, amqp.Table{"x-max-length": 5})
		_, err := s.Channel().QueueDeclare("q", true, false, false, false, amqp.Table{"x-queue-type": s.kind})
		s.refused(err, amqp.PreconditionFailed)
		_, err = s.Channel().QueueDeclarePassive("missing", false, false, false, false, nil)
		s.refused(err, amqp.NotFound)
		s.refused(s.Channel().ExchangeDeclarePassive("missing", "direct", false, false, false, false, nil), amqp.NotFound)
		_, err = s.Channel().Consume("q", "tag", false, false, false, false, amqp.Table{"x-stream-offset": 0})
		s.refused(err, amqp.PreconditionFailed)
		s.has("q", 0)
	})
}

func TestDropHeadPushesOutTheOldestAndIgnoresWhatIsHeld(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("out", "classic", nil)
		s.filled(3, deadLettersTo("out", amqp.Table{"x-max-length": 3}))
		s.equal("fate", s.fates("", "q", numbered(3, 1)...), "[taken]")
		s.equal("deaths", deaths(s.has("out", 0)[0]), []string{`q maxlen 1 "" [q]`})
		ch := s.Channel()
		s.Hold(ch, "q", 2)
		s.Publish("", "q", numbered(4, 2)...)
		s.AwaitDepth("q", 3)
		s.has("out")
		s.must(ch.Close())
		s.AwaitDepth("out", 2) // A quorum queue of 3.13 dead-letters them in reverse.
		s.has("q", 3, 4, 5)
	})
}

func TestALimitInBytes(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(2, amqp.Table{"x-max-length-bytes": 2*len("body") + 1})
		s.Publish("", "q", numbered(2, 1)...)
		s.has("q", 1, 2)
	})
}

func TestRejectPublishDLXIsDropHeadInAQuorumQueue(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("out", "classic", nil)
		s.filled(2, deadLettersTo("out", amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish-dlx"}))
		if fate := s.fates("", "q", numbered(2, 1)...); s.isQuorum() {
			s.equal("fate", fate, "[taken]")
			s.has("out", 0)
		} else {
			s.equal("fate", fate, "[refused]")
			s.has("out", 2)
		}
	})
}

func TestRejectPublish(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(0, amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"})
		if !s.isQuorum() {
			s.equal("fates", s.fates("", "q", numbered(0, 3)...), "[taken taken refused]")
			return
		}
		// A quorum queue takes at least one too many, and then tells its publishers to stop.
		s.equal("the first", s.fates("", "q", numbered(0, 3)...), "[taken taken taken]")
		s.equal("some later ones are refused", strings.Contains(s.fates("", "q", numbered(3, 50)...), "refused"), true)
	})
}

func TestOnlyTheHeadExpiresAndNotWhileItIsHeld(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("out", "classic", nil)
		s.Queue("clock", "classic", deadLettersTo("out", amqp.Table{"x-message-ttl": 1500}))
		s.filled(0, deadLettersTo("out", amqp.Table{}))
		ch := s.Channel()
		deliveries := s.subscribe(ch, "tag", 1, nil)
		s.awaitConsumers(1)
		all := numbered(0, 3)
		all[0].Expiration, all[2].Expiration = "1000", "1"
		s.Publish("", "q", all...)
		s.receive(deliveries, 1)
		s.Publish("", "clock", numbered(9, 1)...)
		s.has("out", 9)
		s.AwaitDepth("q", 2)

		s.must(ch.Close())
		d := s.has("out", 0)[0]
		s.equal("deaths", deaths(d), []string{`q expired 1 "" [q]`})
		s.equal("expiration", []any{d.Expiration, d.Headers["x-death"].([]any)[0].(amqp.Table)["original-expiration"]}, []any{"", "1000"})
		s.Consume("q", 1, func(d amqp.Delivery) error { return d.Ack(false) })
		s.has("out", 2)
	})
}

func TestDeathsAreCountedAndAPublishersHistoryIsReplacedFrom4(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("out", "classic", deadLettersTo("q", amqp.Table{}))
		s.filled(1, deadLettersTo("out", amqp.Table{}))
		for _, queue := range []string{"q", "out", "q"} {
			s.Reject(queue, 1)
		}
		d := s.has("out", 0)[0]
		s.equal("deaths", deaths(d), []string{`q rejected 2 "" [q]`, `out rejected 1 "" [out]`})
		s.equal("first and last", []any{d.Headers["x-first-death-queue"], d.Headers["x-last-death-queue"]}, []any{"q", "q"})

		s.Publish("", "q", amqp.Publishing{MessageId: "0", Headers: d.Headers})
		s.Reject("q", 1)
		want := []string{`q rejected 3 "" [q]`, `out rejected 1 "" [out]`}
		if s.AtLeast(4, 0) {
			want = []string{`q rejected 1 "" [q]`}
		}
		s.equal("deaths after a publish", deaths(s.has("out", 0)[0]), want)
	})
}

func TestACycleWithNoRejectionIsDropped(t *testing.T) {
	contract(t, func(s subject) {
		s.Exchange("back", "fanout", nil)
		s.Queue("witness", "classic", nil)
		s.Queue("second", "classic", amqp.Table{"x-message-ttl": 1, "x-dead-letter-exchange": "back"})
		s.Queue("q", s.kind, deadLettersTo("second", amqp.Table{}))
		s.Bind("q", "back", "")
		s.Bind("witness", "back", "")
		s.Publish("", "q", amqp.Publishing{MessageId: "0", Expiration: "1"})
		s.has("witness", 0)
		s.Publish("", "q", numbered(1, 1)...)
		s.Reject("q", 1)
		s.has("witness", 1)
		s.has("q", 1)
	})
}
