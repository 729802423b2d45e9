package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAMessageThatIsSetAsideDoesNotExpire(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const hour = "3600000"
		// expirationIn is what the broker sees on the first message of a queue.
		expirationIn := func(queue string) string {
			s.AwaitDepth(queue, 1)
			ch := s.Channel()
			expiration := s.Hold(ch, queue, 1)[0].Expiration
			if err := ch.Close(); err != nil {
				t.Fatal(err)
			}
			s.AwaitDepth(queue, 1)
			return expiration
		}
		s.Publish("", dlq, amqp.Publishing{MessageId: "m", Expiration: hour, Headers: amqp.Table{"x-original-queue": billing}})
		id := s.read("peek", dlq)[0].ID

		s.run(0, "groups", dlq, "--rotate")
		if got := expirationIn(dlq); got != hour {
			t.Errorf("after a rotation the expiration is %q", got)
		}
		s.run(0, "export", dlq, "--out", "saved.jsonl")
		s.run(0, "park", dlq, "--all", "--dry-run").Says("does not expire there")
		s.change(0, "park", dlq, "--all")
		s.run(0, "groups", parked, "--rotate")
		if got := expirationIn(parked); got != "" || s.read("peek", parked)[0].ID != id {
			t.Errorf("parked, it has the expiration %q, or another id", got)
		}
		discard, _ := s.change(0, "discard", parked, "--all")
		s.change(0, "undo", discard.Run)
		s.change(0, "import", "saved.jsonl", "--to-queue", dlq)
		for _, queue := range []string{parked, dlq} {
			if got := expirationIn(queue); got != "" || s.read("peek", queue)[0].ID != id {
				t.Errorf("put back in %s, it has the expiration %q, or another id", queue, got)
			}
		}

		s.run(4, "replay", parked, "--all", "--yes").Says("--allow expiry")
		s.run(0, "replay", parked, "--all", "--yes", "--allow", "expiry").Says("the copy can expire")
		if d := s.holds(billing, []string{"m"})[0]; d.Expiration != hour || d.Headers["acemq-kept-expiration"] != nil {
			t.Errorf("replayed with the expiration %q and the headers %v", d.Expiration, d.Headers)
		}
		s.consume(true)
		s.run(0, "import", "saved.jsonl", "--to-queue", billing, "--dry-run").Says(`can expire in "billing"`)
	})
}
