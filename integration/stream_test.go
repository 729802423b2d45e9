package integration

import (
	"os"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/text"
)

func eachStream(t *testing.T, test func(t *testing.T, s *shop)) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("log", "stream", nil)
		test(t, s)
	})
}

func TestDeadLettersInAStreamReplayToTheirOrigins(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		for _, key := range keys {
			s.Bind("log", "dlx", key)
		}
		all := orders(0, 1000)
		all[0].Headers = amqp.Table{"delta": int32(-5)}
		s.fail(billing, all[:600]...)
		s.fail(shipping, all[600:]...)
		brokertest.Eventually(t, "the stream has them", func() bool { return len(s.read("stream", "read", "log")) == 1000 })

		for _, o := range []*operator{s.operator, s.with("ACEMQ_STREAM_ADDRESS=127.0.0.1:1")} {
			for i, m := range o.read("peek", "log") {
				if m.Text != string(all[i].Body) || m.Origin.Queue != []string{billing, shipping}[i/600] || m.Offset != int64(i) {
					t.Fatalf("message %d: %+v", i, m)
				}
			}
			o.run(0, "groups", "log").Says("600 messages (60%) from billing")
			o.run(0, "stream", "replay", "log", "--from", "first", "--dry-run").Says("nothing is removed")
			o.change(0, "stream", "replay", "log", "--from", "first", "--allow", "duplicate")
			if d := s.holds(billing, ids(600))[0]; d.Headers["delta"] != int32(-5) || d.RoutingKey != keys[billing] || d.Headers["x-stream-offset"] != nil {
				t.Errorf("key %q, headers %#v", d.RoutingKey, d.Headers)
			}
			s.holds(shipping, ids(1000)[600:])
		}
		if got := s.read("stream", "read", "log", "--where", `headers["delta"] == -5`); len(got) != 1 || string(got[0].Headers["delta"]) != "-5" {
			t.Errorf("got %+v", got)
		}
		s.run(2, "discard", "log", "--all", "--yes").Says("nothing can be removed")
	})
}

func TestStreamRanges(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		if got := s.read("stream", "read", "log"); len(got) != 0 {
			t.Errorf("an empty stream gave %v", got)
		}
		s.Publish("", "log", orders(0, 500)...)
		s.run(4, "stream", "offsets", "log", "--set", "app=400", "--yes", "--read-only")
		s.run(4, "stream", "offsets", "log", "--set", "app=9000", "--yes")
		s.run(0, "stream", "offsets", "log", "--set", "app=400", "--yes")
		s.run(0, "stream", "info", "log").Says("499", "app", "400", "99")
		s.run(0, "stream", "list").Says("log")

		if got := messageIDs(s.read("stream", "read", "log", "--last", "10")); !slices.Equal(got, ids(500)[490:]) {
			t.Errorf("--last 10 gave %v", got)
		}
		if got := messageIDs(s.read("stream", "read", "log", "--from", "137", "--to", "412")); !slices.Equal(got, ids(413)[137:]) {
			t.Errorf("137 to 412 gave %v", got)
		}
		s.run(0, "stream", "read", "log", "--from", "15m").Says("when the broker wrote", "read 500 of 500")

		s.Queue("copy", "stream", nil)
		s.run(0, "stream", "replay", "log", "--last", "10", "--to-queue", "copy", "--set", "currency=EUR", "--yes").Says("is a stream")
		if got := s.read("peek", "copy"); len(got) != 10 || !strings.Contains(got[0].Text, `"EUR"`) {
			t.Errorf("the copy has %+v", got)
		}

		tail := s.start("stream", "read", "log", "--last", "1", "--follow", "-o", "jsonl")
		brokertest.Eventually(t, "it shows the last", func() bool { return strings.Contains(tail.stdout.String(), `"m499"`) })
		s.Publish("", "log", orders(500, 1)...)
		brokertest.Eventually(t, "it shows the new one", func() bool { return strings.Contains(tail.stdout.String(), `"m500"`) })
		_ = tail.Process.Signal(os.Interrupt)
		tail.wait().Exits(130)

		// A limit ends a run that follows, without waiting for one message more.
		if result, _ := s.change(0, "stream", "replay", "log", "--last", "3", "--follow", "--limit", "3", "--to-queue", billing); result.Moved != 3 {
			t.Errorf("result: %+v", result)
		}
	})
}

func TestAKilledStreamReplayResumesWithNoGap(t *testing.T) {
	eachStream(t, func(t *testing.T, s *shop) {
		const count = 4000
		s.Publish("", "log", orders(0, count)...)
		p := s.start("stream", "replay", "log", "--all", "--to-queue", billing, "--yes", "--rate", "1000")
		brokertest.Eventually(t, "it is under way", func() bool { return s.Depth(billing) > 500 })
		_ = p.Process.Kill()
		p.wait()
		s.Publish("", "log", orders(count, 5)...) // These are beyond the range.

		result, out := s.change(0, "resume", "--rate", "100000")
		out.Says(`"scanned": 4000,`)
		copies := map[string]int{}
		for _, d := range s.Drain(billing) {
			copies[d.MessageId]++
		}
		for _, doubt := range result.InDoubt {
			copies[doubt.MessageID] = max(copies[doubt.MessageID]-1, min(copies[doubt.MessageID], 1))
		}
		for _, id := range ids(count) {
			if copies[id] != 1 {
				t.Fatalf("%s arrived %d times beyond those in doubt: %s", id, copies[id], out)
			}
		}
		if len(copies) != count || result.Moved != count {
			t.Errorf("%d arrived: %s", len(copies), out)
		}
	})
}

func TestRetentionUnderAStreamReplayIsCounted(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Queue("log", "stream", amqp.Table{"x-max-length-bytes": 200_000, "x-stream-max-segment-size-bytes": 20_000})
		fill := func(from, to int) {
			for n := from; n < to; n += 100 {
				s.Publish("", "log", orders(n, 100)...)
			}
		}
		first := func() int {
			return sim.Decode[struct {
				First int `json:"first_offset"`
			}](s.run(0, "stream", "info", "log", "-o", "json")).First
		}
		fill(0, 600)
		p := s.start("stream", "replay", "log", "--all", "--to-queue", billing, "--yes", "--rate", "10")
		brokertest.Eventually(t, "it is under way", func() bool { return s.Depth(billing) > 0 })
		_ = p.Process.Signal(os.Interrupt)
		p.wait().Exits(130)
		sent := s.Depth(billing)
		for next := 600; first() < 200 && next < 5000; next += 100 {
			fill(next, next+100)
		}

		s.run(3, "resume").Says("retention removed offsets", "can no longer be sent", "--allow unreadable").Hides("Nothing was lost")
		out := s.run(3, "resume", "--force", "--rate", "100000", "-o", "json").Hides("Nothing was lost", "To go on")
		result := sim.Decode[struct {
			Moved    int
			Removed  int `json:"removed_by_retention"`
			Finished bool
		}](out)
		// The broker's own records use up a few offsets, so the count can be a little high.
		unsent := 600 - result.Moved
		if !result.Finished || unsent < 190-sent || result.Removed < unsent || result.Removed > unsent+50 || s.Depth(billing) != result.Moved {
			t.Errorf("billing has %d: %s", s.Depth(billing), out)
		}
		out.Says("retention removed up to " + text.Number(result.Removed) + " messages")
	})
}
