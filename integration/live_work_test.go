package integration

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// into has a queue dead-letter straight into another. more are further arguments, in pairs.
func into(queue string, more ...any) amqp.Table {
	arguments := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
	for i := 0; i < len(more); i += 2 {
		arguments[more[i].(string)] = more[i+1]
	}
	return arguments
}

// expiring returns orders that expire as soon as they are in a queue with no consumer.
func expiring(first, count int) []amqp.Publishing {
	all := orders(first, count)
	for i := range all {
		all[i].Expiration = "1"
	}
	return all
}

func TestAWorkQueueBehindADelayQueueIsNoDeadLetterQueue(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(100, 2)...)
		s.Queue("orders", "classic", nil)
		s.Queue("orders.delayed", "classic", into("orders"))
		s.Publish("", "orders.delayed", expiring(0, 30)...)
		s.AwaitDepth("orders", 30)

		if result, out := s.change(0, "replay", "--all-dlqs", "--all"); result.Moved != 2 {
			t.Fatalf("want only the 2 dead letters replayed: %s", out)
		}
		s.holds("orders", ids(30))
	})
}

// The names give nothing away here, so each message must tell.
func TestASetGivesUpOnlyWhatShowsAFailure(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		for name, arguments := range map[string]amqp.Table{
			"mail": nil, "lobby": into("mail"), "side": into("mail"),
			"quotes": into("graveyard", "x-message-ttl", 1), "graveyard": nil,
		} {
			s.Queue(name, "classic", arguments)
		}
		s.Publish("", "lobby", expiring(0, 3)...)
		s.AwaitDepth("mail", 3)
		s.Publish("", "mail", orders(3, 2)...)
		s.Publish("", "side", orders(5, 1)...)
		s.Reject("side", 1)
		s.Publish("", "quotes", orders(10, 4)...)
		s.AwaitDepth("mail", 6)
		s.AwaitDepth("graveyard", 4)

		s.write(rulesFile, briskly+"[[rules]]\nname = 'all'\nqueues = ['mai*']\nwhere = 'body.n < 5'\naction = 'discard'\n")
		s.run(0, "watch", rulesFile, "--once", "--yes").Says("allow = ['live-queue']", "Moved 0 messages")

		result, out := s.change(3, "discard", "--all-dlqs", "--all", "--force")
		if out.Says("--allow live-queue", `they expired in \"lobby\"`); result.Moved != 5 || result.Stayed != 5 {
			t.Fatalf("want the rejected one and the 4 that expired in their work queue: %s", out)
		}
		s.AwaitDepth("graveyard", 0)
		s.run(3, "resume", "--yes", "--force")
		s.AwaitDepth("mail", 5)
		s.change(0, "discard", "--all-dlqs", "--all", "--allow", "live-queue")
		s.AwaitDepth("mail", 0)
	})
}

func TestAGlobLeavesTheBacklogOfAnOutage(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(100, 2)...)
		s.Queue("orders", "classic", into("orders.wait"))
		s.Queue("orders.wait", "classic", into("orders", "x-message-ttl", 600_000))
		s.Queue("orders.bulk", "classic", nil)
		s.Publish("", "orders", orders(0, 7)...)
		s.Reject("orders", 2)
		s.Publish("", "orders.bulk", orders(0, 3)...)

		if result, out := s.change(3, "discard", "orders*", "--all"); result.Moved != 2 {
			t.Fatalf("want only the 2 dead letters discarded: %s", out)
		}
		s.change(4, "discard", "orders*", "--all", "--force")
		s.run(4, "discard", "order?", "--all", "--yes").Says("live work", "--allow live-queue")
		s.write(rulesFile, briskly+"[[rules]]\nname = 'all'\nqueues = ['orders']\naction = 'discard'\n")
		s.passOnce(0, "all leave 5")
		for queue, depth := range map[string]int{"orders": 5, "orders.wait": 2, "orders.bulk": 3} {
			s.AwaitDepth(queue, depth)
		}
		s.change(0, "discard", "orders", "--all")
		s.AwaitDepth("orders", 0)
	})
}

func TestUILeavesLiveWorkAmongTheDeadLetterQueues(t *testing.T) {
	s := oneShop(t, "classic")
	s.Queue("mail", "classic", nil)
	s.Queue("lobby", "classic", into("mail"))
	s.Publish("", "lobby", expiring(0, 3)...)
	s.AwaitDepth("mail", 3)
	ui := s.ui().sees("a all DLQs")
	ui.press("a").sees("3 of 3 read").press(tab, "d").sees("Discard 0 messages", "may be a delay queue", "F accepts the hazard live-queue")
	ui.press("F").sees("Discard 3 messages").press(esc).loses("Discard 3 messages").quit()
	s.holds("mail", ids(3))
}
