package integration

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const (
	oldCause    = "TimeoutError: the ledger did not answer"
	newCause    = "KeyError: 'currency'"
	ledgerQueue = "ledger"
)

// eachLedger runs a test on a work queue of each type, whose consumer has failed so many messages for oldCause.
func eachLedger(t *testing.T, failed int, test func(t *testing.T, s *shop)) {
	t.Helper()
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		var unlimited amqp.Table
		if queueType == "quorum" && v.AtLeast(4, 3) { // Dead letters would arrive with no delivery left.
			unlimited = amqp.Table{"x-delivery-limit": -1}
		}
		s := newShop(t, v, queueType, unlimited)
		s.Queue(ledgerQueue, queueType, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq})
		letters := make([]amqp.Publishing, failed)
		for i := range letters {
			letters[i] = failedIn(ledgerQueue, fmt.Sprint("m", i), oldCause)
		}
		s.Publish("", dlq, letters...)
		test(t, s)
	})
}

// bookkeeper is the ledger's consumer. It sets a message aside with its error, as many frameworks do.
type bookkeeper struct {
	// handle returns the error, or "". It is called in a goroutine for each message. n is that of its message_id, or -1.
	handle func(n int) string
	// afresh drops the headers of a message that it sets aside.
	afresh bool
	// handled counts those with a number.
	handled atomic.Int32
}

func (w *bookkeeper) serve(s *shop) *bookkeeper {
	ch := s.Channel()
	qosErr := ch.Qos(250, 0, false)
	deliveries, err := ch.Consume(ledgerQueue, "", false, false, false, false, nil)
	if err := cmp.Or(qosErr, err); err != nil {
		s.tb.Fatal(err)
	}
	go func() {
		for d := range deliveries {
			n := -1
			if _, err := fmt.Sscanf(d.MessageId, "m%d", &n); err == nil {
				w.handled.Add(1)
			}
			go func() {
				if failure := w.handle(n); failure != "" {
					again := failedIn(ledgerQueue, d.MessageId, failure)
					again.Headers["x-death"].([]any)[0].(amqp.Table)["time"] = time.Now()
					if !w.afresh && d.Headers != nil {
						maps.Copy(d.Headers, again.Headers)
						again.Headers = d.Headers
					}
					_ = ch.Publish("", dlq, false, false, again) // A failure shows in the counts.
				}
				_ = d.Ack(false)
			}()
		}
	}()
	return w
}

// traffic sends the ledger other messages until the test ends.
func (s *shop) traffic(every time.Duration) {
	ch, ctx := s.Channel(), s.tb.Context()
	go func() {
		for range wait.Poll(ctx, every, 4*time.Minute) {
			_ = ch.Publish("", ledgerQueue, false, false, amqp.Publishing{MessageId: "other", Body: []byte("{}")})
		}
	}()
}

type verification struct {
	Run                    string
	Sent, Waiting, Unknown int
	CameBack               int `json:"came_back"`
	NotSeenAgain           int `json:"not_seen_again"`
	Estimated              bool
	Causes                 []struct {
		Cause string
		Count int
		Same  bool
	}
}

func (v verification) String() string {
	s := fmt.Sprintf("%d = %d waiting + %d back + %d not seen + %d unknown", v.Sent, v.Waiting, v.CameBack, v.NotSeenAgain, v.Unknown)
	for _, c := range v.Causes {
		name, _, _ := strings.Cut(c.Cause, ":")
		s += fmt.Sprintf("; %d %s %t", c.Count, name, c.Same)
	}
	return s
}

func (o *operator) verifies(code int, want string, args ...string) {
	o.tb.Helper()
	if got := sim.Decode[verification](o.run(code, append([]string{"verify", "-o", "json"}, args...)...)); got.String() != want {
		o.tb.Fatalf("verify %v: got %s, want %s", args, got, want)
	}
}

func TestASlowFailingConsumerGetsOnlyTheCanary(t *testing.T) {
	eachLedger(t, 200, func(t *testing.T, s *shop) {
		w := (&bookkeeper{handle: func(int) string {
			time.Sleep(8 * time.Second) // It is slow: longer than the canary's wait, and than the broker's reports.
			return oldCause
		}}).serve(s)
		result, out := s.change(3, "replay", dlq, "--all", "--canary", "10", "--canary-wait", "1s")
		out.Says("failed again and came back")
		if result.Moved != 10 || w.handled.Load() != 10 {
			t.Fatalf("moved %d, and the consumer got %d", result.Moved, w.handled.Load())
		}
	})
}

func TestACanaryPassesOnABusyQueueWithFailuresOfItsOwn(t *testing.T) {
	eachLedger(t, 20, func(t *testing.T, s *shop) {
		var others atomic.Int32
		(&bookkeeper{handle: func(n int) string {
			time.Sleep(300 * time.Millisecond) // With the traffic, it always has some unacknowledged.
			if n < 0 && others.Add(1)%20 == 0 {
				return oldCause
			}
			return ""
		}}).serve(s)
		s.traffic(25 * time.Millisecond)
		brokertest.Eventually(t, "the broker has reported the traffic", func() bool {
			var q struct {
				Held int `json:"messages_unacknowledged"`
			}
			s.API("GET", "queues/"+s.Name+"/"+ledgerQueue, "", &q)
			return q.Held >= 10
		})
		out := s.run(0, "replay", dlq, "--where", `message_id != "other"`, "--canary", "5", "--canary-wait", "1s", "--verify", "90s", "--yes", "-o", "json")
		got := sim.Decode[struct{ Verify verification }](out).Verify
		if got.String() != "20 = 0 waiting + 0 back + 20 not seen + 0 unknown" || !got.Estimated {
			t.Fatalf("got %s, estimated %t", got, got.Estimated)
		}
	})
}

func TestACanaryToleratesATenthThatFailForAnotherCause(t *testing.T) {
	eachLedger(t, 100, func(t *testing.T, s *shop) {
		(&bookkeeper{handle: func(n int) string { return map[int]string{3: newCause}[n%10] }}).serve(s)
		strict, out := s.change(3, "replay", dlq, "--limit", "10", "--canary", "10", "--canary-wait", "200ms", "--tolerate", "0")
		out.Says("for a new cause: KeyError", "--tolerate")
		s.run(0, "resume", strict.Run, "--abandon", "--yes")
		result, _ := s.change(3, "replay", dlq, "--where", `error contains "Timeout"`, "--canary", "10", "--canary-wait", "200ms")
		if result.Moved != 90 {
			t.Fatalf("moved %d", result.Moved)
		}
		s.verifies(3, "90 = 0 waiting + 9 back + 81 not seen + 0 unknown; 9 KeyError false", "--wait", "30s")
	})
}

func TestEachRunGetsItsOwnReturns(t *testing.T) {
	for name, afresh := range map[string]bool{"with their headers": false, "published afresh": true} {
		t.Run(name, func(t *testing.T) {
			eachLedger(t, 40, func(t *testing.T, s *shop) {
				first, _ := s.change(0, "replay", dlq, "--limit", "10")
				second, _ := s.change(0, "replay", dlq, "--limit", "20")
				third, _ := s.change(0, "replay", dlq, "--all")
				s.verifies(3, "10 = 10 waiting + 0 back + 0 not seen + 0 unknown")

				var isMended atomic.Bool
				failures := map[int]string{1: oldCause, 2: oldCause, 3: newCause, 15: newCause}
				(&bookkeeper{afresh: afresh, handle: func(n int) string {
					if isMended.Load() {
						return ""
					}
					return failures[n]
				}}).serve(s)
				s.AwaitDepth(dlq, 4)
				const ofFirst = "10 = 0 waiting + 3 back + 7 not seen + 0 unknown; 2 TimeoutError true; 1 KeyError false"
				s.verifies(3, ofFirst, first.Run, "--wait", "30s")
				s.verifies(0, "10 = 0 waiting + 0 back + 10 not seen + 0 unknown", third.Run, "--wait", "30s")
				s.run(0, "history", first.Run).Says("3 came back, 7 not seen again", "new: KeyError")

				// Those that a later run has taken have still come back, whether or not that was known by then.
				isMended.Store(true)
				s.change(0, "replay", dlq, "--all", "--allow", "duplicate")
				s.verifies(3, ofFirst, first.Run)
				s.verifies(3, "20 = 0 waiting + 1 back + 19 not seen + 0 unknown; 1 KeyError false", second.Run, "--wait", "30s")
				s.verifies(0, "4 = 0 waiting + 0 back + 4 not seen + 0 unknown", "--wait", "30s")
			})
		})
	}
}

func TestVerifyDoesNotLookAtAQueueThatHasNotChanged(t *testing.T) {
	eachLedger(t, 20, func(_ *testing.T, s *shop) {
		(&bookkeeper{handle: func(int) string { return "" }}).serve(s)
		s.change(0, "replay", dlq, "--limit", "5")
		s.as(".*", ".*", "^ledger$").verifies(0, "5 = 0 waiting + 0 back + 5 not seen + 0 unknown", "--wait", "30s")
	})
}

func TestUIGoesOnCountingAndOpensWhatCameBack(t *testing.T) {
	eachLedger(t, 20, func(_ *testing.T, s *shop) {
		(&bookkeeper{handle: func(n int) string { return map[int]string{7: newCause}[n] }}).serve(s)
		ui := s.ui("open", dlq).sees("20 of 20 read", "m0").press(tab, "r").sees("Replay 20").agrees()
		ui.sees("1 came back, 19 not seen again", "new: KeyError").press("b").sees("m7", "KeyError").quit()
	})
}
