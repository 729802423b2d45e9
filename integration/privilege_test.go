package integration

import (
	"testing"
)

// These tests are the source of the permissions in docs/configuration.md.

const (
	theDLQ          = `^orders\.dlq$`
	defaultExchange = `^amq\.default$`
)

func TestAUserWhoMayOnlyRead(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 20)...)
		s.Queue("log", "stream", nil)
		s.Publish("", "log", orders(0, 3)...)

		nobody := s.as("", "", "")
		nobody.run(0, "queues").Says(dlq)
		nobody.run(0, "doctor")
		nobody.run(1, "peek", dlq).Says(`read permission on "orders.dlq"`)
		nobody.run(1, "discard", dlq, "--all", "--yes").Says(`read permission on "orders.dlq"`)
		nobody.run(1, "stream", "read", "log").Says(`read permission on stream "log"`)

		reader := s.as("", "", theDLQ+"|^log$")
		reader.run(0, "peek", dlq).Says("read 20 of 20")
		reader.run(0, "groups", dlq).Says(billing)
		reader.run(0, "export", dlq, "--out", "saved.jsonl")
		const denied = `may not write to "amq.default"`
		reader.run(0, "replay", dlq, "--all", "--save-plan", "plan.json").Says("Obstacle: ", denied, "use --via-exchange")
		reader.run(0, "park", dlq, "--all", "--to-queue", audit, "--dry-run", "-o", "json").Says(`"denied"`).Hides("--via-exchange")
		reader.run(0, "discard", dlq, "--all", "--dry-run").Hides(denied)
		reader.run(0, "replay", dlq, "--all", "--via-exchange", "--dry-run").Hides(denied)
		s.run(0, "apply", reader.home+"/plan.json", "--dry-run").Says("replay 20 messages").Hides(denied)
		reader.ui("open", dlq).sees("20 held").press("r").sees("Refused", "may not write", "press t").loses("y replay").quit()
		reader.run(0, "stream", "list").Says("log")
		reader.run(0, "stream", "info", "log")
		reader.run(0, "stream", "read", "log").Says("read 3 of 3")
		reader.run(0, "stream", "offsets", "log")
		const write = "write access to exchange 'amq.default'"
		reader.run(1, "replay", dlq, "--all", "--yes").Says(write, "use --via-exchange")
		reader.run(1, "park", dlq, "--all", "--to-queue", audit, "--yes").Says(write)
		reader.run(1, "import", "saved.jsonl", "--to-queue", audit, "--yes").Says(write)
		reader.run(1, "stream", "replay", "log", "--all", "--to-queue", audit, "--yes").Says(write)

		// To the broker, storing an offset and deleting a message are both reading.
		reader.run(0, "stream", "offsets", "log", "--set", "billing=1", "--yes")
		discarded, _ := reader.change(0, "discard", dlq, "--id", "m19")
		reader.run(1, "undo", discarded.Run, "--yes").Says(write)
		s.holds(dlq, ids(19))
		s.holds(audit, nil)

		writer := s.as("", defaultExchange, "")
		writer.change(0, "undo", discarded.Run)
		s.holds(dlq, []string{"m19"})
		writer.change(0, "import", "saved.jsonl", "--to-queue", audit)
		s.holds(audit, ids(20))
	})
}

func TestAUserWhoMayNotConfigure(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 20)...)
		o := s.as("", defaultExchange, theDLQ)
		o.run(1, "park", dlq, "--all", "--yes").Says(`configure permission on "orders.parked"`)
		o.run(1, "replay", dlq, "--all", "--to-exchange", "events", "--yes").Says("write permission", "exchange 'events'")
		s.as(`^orders\.parked$`, defaultExchange, theDLQ).change(0, "park", dlq, "--id", "m19")
		o.change(0, "park", dlq, "--id", "m18")
		discarded, _ := o.change(0, "discard", dlq, "--id", "m17")
		o.change(0, "undo", discarded.Run)
		o.change(0, "replay", dlq, "--all")
		s.holds(billing, ids(18))
		s.holds("orders.parked", []string{"m19", "m18"})
	})
}

func TestAUserWithNoManagementTag(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 20)...)
		o := s.as("", defaultExchange, theDLQ)
		s.API("PUT", "users/"+o.login(), `{"password":"secret","tags":""}`, nil)

		const tag = "management tag"
		o.run(1, "queues").Says(tag)
		o.run(3, "doctor").Says(tag, "set_user_tags")
		o.run(4, "peek", dlq).Says(tag, "--assume")
		peek := []string{"peek", dlq, "--assume", s.assumption()}
		replay := []string{"replay", dlq, "--all", "--assume", s.assumption()}
		if s.AtLeast(4, 3) {
			// Nothing tells whether a quorum queue feeds this one, nor whether a queue is named like the routing key.
			peek, replay = append(peek, "--spend-delivery"), append(replay, "--spend-delivery", "--force")
		}
		o.run(0, peek...).Says("read 20 of 20")
		o.change(0, replay...)
		s.holds(billing, ids(20))
	})
}
