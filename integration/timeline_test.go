package integration

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"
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
		s.run(0, "stream", "timeline", "orders").says("no messages")
		middle := s.spread(0, 100, partitions[:2]...) // The third partition stays empty.
		s.spread(100, 100, partitions[:2]...)
		const where = "body.third == 1"
		for _, source := range [][]string{
			{"orders"}, {"orders", "--from", middle}, {"orders", "--to", middle}, {"orders", "--last", "15"},
			{partitions[0], "--from", "13", "--to", "77"}, {partitions[0], "--last", "1"},
		} {
			ask := func(into any, command string, more ...string) {
				args := append(append([]string{"stream", command, "-o", "json"}, source...), more...)
				if err := json.Unmarshal([]byte(s.run(0, args...).stdout), into); err != nil {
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
		s.run(0, "stream", "timeline", "orders").says("AT MOST", "█", "stored offsets").hides("matched")
		s.run(0, "stream", "timeline", "orders", "-o", "csv").says("from,until,at_most")
		s.run(2, "stream", "timeline", "orders", "--where", "body.n >")
		s.run(1, "stream", "timeline", "absent").says("no stream")
		s.with("ACEMQ_STREAM_ADDRESS=127.0.0.1:1").run(1, "stream", "timeline", "orders").says("--stream-address")
	})
}
