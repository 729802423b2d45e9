package integration

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type bucket struct {
	From, Until time.Time
	AtMost      int `json:"at_most"`
	Matched     int
	Values      map[string]int
}

// Each bucket must hold just the messages that a reading dates within it.
func TestATimelineAgreesWithAReading(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		s.run(0, "stream", "timeline", "orders").Says("no messages")
		middle := s.spread(0, 100, partitions[:2]...) // The third partition stays empty.
		s.spread(100, 100, partitions[:2]...)
		const where = "body.third == 1"
		for _, source := range [][]string{
			{"orders"}, {"orders", "--from", middle}, {"orders", "--to", middle}, {"orders", "--last", "15"},
			{partitions[0], "--from", "13", "--to", "77"}, {partitions[0], "--last", "1"},
		} {
			ask := func(into any, command string, more ...string) {
				args := append(append([]string{"stream", command, "-o", "json"}, source...), more...)
				if err := json.Unmarshal([]byte(s.run(0, args...).Stdout), into); err != nil {
					t.Fatal(err)
				}
			}
			var buckets []bucket
			var read []struct {
				At time.Time `json:"written_at"`
				ID string    `json:"message_id"`
			}
			ask(&buckets, "timeline", "--where", where, "--by", "body.n % 2")
			ask(&read, "read")
			total := 0
			for _, b := range buckets {
				want := bucket{From: b.From, Until: b.Until, Values: map[string]int{}}
				for _, m := range read {
					if m.At.Before(b.From) || !m.At.Before(b.Until) {
						continue
					}
					want.AtMost++
					if n, _ := strconv.Atoi(m.ID[1:]); n%3 == 1 {
						want.Matched++
						want.Values[fmt.Sprint(n%2)]++
					}
				}
				if total += b.AtMost; fmt.Sprint(b) != fmt.Sprint(want) {
					t.Errorf("%v: got %v, want %v", source, b, want)
				}
			}
			if total != len(read) || total == 0 {
				t.Errorf("%v: the buckets hold %d of %d messages", source, total, len(read))
			}
		}
		s.run(0, "stream", "timeline", "orders").Says("AT MOST", "█", "stored offsets").Hides("matched")
		s.run(0, "stream", "timeline", "orders", "-o", "csv").Says("from,until,at_most")
		s.run(2, "stream", "timeline", "orders", "--where", "body.n >")
		s.run(1, "stream", "timeline", "absent").Says("no stream")
		s.with("ACEMQ_STREAM_ADDRESS=127.0.0.1:1").run(1, "stream", "timeline", "orders").Says("--stream-address")
	})
}

func TestUIChoosesAWindowOfAStream(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		began := time.Now()
		s.spread(0, 90, partitions...)
		// A silence as long as all that came before keeps the earlier messages out of the timeline's second half.
		time.Sleep(time.Since(began))
		burst := orders(90, 1)
		burst[0].Body = []byte(`{"n":90,"third":"none","currency":"EURO"}`)
		s.Publish("", partitions[1], burst...)
		s.run(0, "stream", "offsets", "orders", "--set", "billing=next", "--yes")

		ui := s.ui("open", "orders").sees("Timeline", "up to 91 messages", "─ m90 ─")
		ui.press(tab).sees("up to 1 message ", "body.third is text here", "other messages")
		ui.press("T").sees("Rewind which").press(enter).sees("1 message will be read again").agrees().sees("Stored an offset")
		ui.press(" g").sees("up to 91 messages", "no other messages")
		ui.press("/body.third == 1", enter).sees("30 match ─", "─ m1 ─")
		ui.press("r").sees("Staying").press("t", "a queue", enter, billing, enter).sees("Replay 30 messages")
		ui.agrees().sees("Done: 30 messages replayed").press(enter).sees("30 match ─")
		s.AwaitDepth(billing, 30)
		ui.press(" G", enter).sees("─ m90 ─", "Timeline").quit()
	})
}

func TestUIChoosesAWindowOfFailures(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		// One a minute for an hour, and in the last minute forty more of one tenant.
		all, start := orders(0, 100), time.Now().Add(-2*time.Hour).Truncate(time.Hour)
		for n := range all {
			at, tenant := start.Add(time.Duration(n)*time.Minute), n%5
			if n >= 60 {
				at, tenant = start.Add(time.Hour+time.Duration(n/80)*30*time.Second), 7
			}
			all[n].Body = fmt.Appendf(nil, `{"n":%d,"tenant":%d}`, n, tenant)
			all[n].Headers = amqp.Table{"x-death": []any{amqp.Table{
				"queue": billing, "reason": "rejected", "count": int64(1), "time": at, "exchange": "", "routing-keys": []any{billing},
			}}}
		}
		s.Publish("", dlq, all...)
		ui := s.ui("open", dlq).sees("100 of 100 read", "m0").loses("reading")
		ui.press("/body.n % 2 == 0").sees("50 of 100 match").loses("so far").press(enter, "t").sees("1m0s a bar")
		ui.press("G").sees("40 messages · 20 match ─", "body.tenant = 7 in 100%, elsewhere 0%")
		ui.press("+").sees("1s a bar", "20 messages · 10 match ─").press("-").sees("1m0s a bar")
		ui.press(enter).sees("1 of 20 ", "m60").loses("a bar")
		// A second window takes the place of the first.
		ui.press("t").sees("1m0s a bar").press(" lll").sees("4 messages · 2 match ─").press(enter).sees("1 of 2 ", "m2").quit()
	})
}
