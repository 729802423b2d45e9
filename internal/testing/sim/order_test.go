package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

const thirdDLQ = "third.dlq"

// updates adds messages that billing has rejected, a second apart. "a2" is version 2 of customer a, and is its
// message_id too. One that starts with "_" has no customer.
func (s *shop) updates(queue, names string) {
	for name := range strings.FieldsSeq(names) {
		m := s.orders(dlq, 1, longAgo.Add(time.Duration(s.made)*time.Second))[0]
		m.MessageId, m.Body = name, fmt.Appendf(nil, `{"customer":%q,"version":%s}`, strings.Trim(name[:1], "_"), name[1:])
		s.Broker.Publish(s.Name, "", queue, m)
	}
}

func (s *shop) has(t *testing.T, queue, want string) {
	t.Helper()
	if got := strings.Join(s.IDs(queue), " "); got != want {
		t.Fatalf("%s has %q, want %q", queue, got, want)
	}
}

type ordered struct {
	Run                                                     string
	Matched, Moved, Stayed, Superseded, Discarded, Distinct int
	SentAgain                                               int       `json:"sent_again"`
	InDoubt                                                 []message `json:"in_doubt"`
}

func replaying(source, options string) []string {
	return append([]string{"replay", source, "--yes", "-o", "json"}, strings.Fields(options)...)
}

func onNewest(t *testing.T, test func(t *testing.T, s *shop, m *sim.Machine)) {
	t.Helper()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) { test(t, newShop(w, "classic"), w.Machine()) })
}

func TestMessagesAreComparedAlikeWithAndWithoutAPlan(t *testing.T) {
	t.Parallel()
	const queued = "a2 b1 a10 _1 a1 _1 b3"
	for options, want := range map[string]struct {
		code, superseded int
		sent, left       string
	}{
		"--all --unique-by body.customer":                                     {0, 3, "a2 b1 _1 _1", "a10 a1 b3"},
		"--all --latest-by body.customer":                                     {0, 3, "_1 a1 _1 b3", "a2 b1 a10"},
		"--all --latest-by body.customer --order-by body.version":             {0, 3, "_1 _1 b3 a10", "a2 b1 a1"},
		"--all --unique-by identity --discard-superseded":                     {0, 1, "a2 b1 a10 _1 a1 b3", ""},
		"--all --order-by body.version":                                       {0, 0, "b1 _1 a1 _1 a2 b3 a10", ""},
		"--all --order-by [body.customer,body.version]":                       {0, 0, "a1 a2 a10 b1 b3 _1 _1", ""},
		"--where body.version!=10 --key body.customer":                        {3, 0, "a2 b1 _1 _1 b3", "a10 a1"},
		"--where body.version!=2 --key body.customer --order-by body.version": {3, 0, "b1 _1 a1 _1 b3", "a2 a10"},
		"--all --latest-by body.customer --key body.customer":                 {0, 3, "_1 a1 _1 b3", "a2 b1 a10"},
	} {
		for _, planned := range []bool{false, true} {
			t.Run(fmt.Sprint(options, " planned=", planned), func(t *testing.T) {
				onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
					s.updates(dlq, queued)
					args := replaying(dlq, options)
					if planned {
						saved := m.Write("plan.json", "")
						made := sim.Decode[ordered](m.Run(0, append(args, "--save-plan", saved)...))
						if again := sim.Decode[ordered](m.Run(0, "apply", saved, "--dry-run", "-o", "json")); made.Superseded != want.superseded || again.Matched != made.Matched {
							t.Errorf("the plan is %+v, and then %+v", made, again)
						}
						args = []string{"apply", saved, "--yes", "-o", "json"}
					}
					r := sim.Decode[ordered](m.Run(want.code, args...))
					s.has(t, billing, want.sent)
					s.has(t, dlq, want.left)
					if r.Superseded != want.superseded || r.Moved != len(s.IDs(billing)) || r.Matched != r.Moved+r.Stayed+r.Superseded {
						t.Errorf("the result is %+v", r)
					}
				})
			})
		}
	}
}

func TestDuplicatesAreToldOfAndSentOnceHoweverOftenTheCommandIsRun(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 b1 a1 a1 b1")
		for _, command := range []string{"groups", "report", "replay --all --dry-run"} {
			m.Run(0, append(strings.Fields(command), dlq)...).Says("5 messages, 2 distinct")
		}
		first := sim.Decode[ordered](m.Run(0, replaying(dlq, "--all --unique-by identity")...))
		m.Run(0, replaying(dlq, "--all --unique-by identity")...)
		m.Run(exitRefused, replaying(dlq, "--all")...).Says("run "+first.Run+" has superseded them", "--allow duplicate")
		s.has(t, billing, "a1 b1")

		last := sim.Decode[ordered](m.Run(0, replaying(dlq, "--all --unique-by identity --discard-superseded")...))
		s.has(t, dlq, "")
		m.Run(0, "undo", last.Run, "--yes")
		m.Run(0, replaying(dlq, "--all --allow duplicate")...)
		s.has(t, billing, "a1 b1 a1 a1 b1")
	})
}

func TestAComparisonRefusesToGoByPartOfAQueue(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2 a3")
		m.Run(exitRefused, replaying(dlq, "--all --latest-by body.customer --max-held 2")...).Says("raise --max-held")
		m.Run(exitRefused, replaying(dlq, "--all --unique-by body.costumer")...).Says("none of the 3 selected messages has a value")
		m.Run(2, replaying(dlq, "--all --key body.customer --rotate")...).Says("leave out --rotate")
		m.Run(2, replaying(dlq, "--all --order-by body.version --shared")...).Says("leave out --shared")
		m.Run(2, replaying(dlq, "--all --discard-superseded")...).Says("--unique-by")
		s.has(t, dlq, "a1 a2 a3")
	})
}

func TestValuesAreComparedAcrossQueuesAndWithinEachTarget(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.Queue(thirdDLQ, "classic", nil)
		s.updates(dlq, "a1 b1")
		s.updates(thirdDLQ, "a2 b2")
		s.updates(dlq, "b3")
		shipped := s.orders(secondDLQ, 1, longAgo)
		shipped[0].MessageId, shipped[0].Body = "a1", []byte(`{"customer":"a","version":1}`)
		s.add(secondDLQ, shipped)
		m.Run(exitRefused, replaying("*.dlq", "--all --order-by body.version")...).Says("Gather them in one first")

		r := sim.Decode[ordered](m.Run(0, replaying("*.dlq", "--all --latest-by body.customer --discard-superseded")...))
		s.has(t, billing, "a2 b3")
		s.has(t, shipping, "a1")
		if r.Moved != 3 || r.Superseded != 3 || r.Discarded != 3 || len(s.IDs(dlq))+len(s.IDs(thirdDLQ)) > 0 {
			t.Fatalf("the result is %+v", r)
		}
		m.Run(0, "undo", r.Run, "--yes")
		s.has(t, dlq, "a1 b1")
		s.has(t, thirdDLQ, "b2")
	})
}

func TestAFileIsSentInOrderAndNothingIsDiscardedFromIt(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a3 a1 a3 a2")
		const file = "--file=/all.jsonl"
		m.Run(0, "export", dlq, "--out", "/all.jsonl")
		m.Run(2, replaying(file, "--all --unique-by identity --discard-superseded")...).Says("nothing can be removed")
		c := m.Command(replaying(file, "--all --unique-by identity --order-by body.version --rate 1")...).Start()
		time.Sleep(1500 * time.Millisecond)
		c.Kill()
		c.Wait()
		s.has(t, billing, "a1 a2")
		m.Run(0, "resume", "--yes")
		s.has(t, billing, "a1 a2 a3")
	})
}

// The target takes the small a2 after it has refused the large a1, and only the broker's answer tells of that.
func TestUnderAKeyNothingOvertakesAMessageThatStaysAtRunTime(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.Queue("small", "classic", amqp.Table{"x-max-length-bytes": 500, "x-overflow": "reject-publish"})
		large := s.orders(dlq, 1, longAgo)
		large[0].MessageId, large[0].Body = "a1", fmt.Appendf(nil, `{"customer":"a","note":"%01000d"}`, 0)
		s.updates(dlq, "b1")
		s.add(dlq, large)
		s.updates(dlq, "a2 b2 a3")
		s.serve(t, "small", false)
		m.Run(exitPartial, replaying(dlq, "--all --key body.customer --to-queue small --management-url none --assume classic --allow unknown-target")...).
			Says("would overtake an older message")
		s.has(t, dlq, "a1 a2 a3")
	})
}

// service is a consumer. While it is broken it rejects what it gets, the later ones first.
type service struct {
	mu      sync.Mutex
	broken  bool
	handled []string
}

func (s *shop) serve(t *testing.T, queue string, broken bool) *service {
	deliveries, err := s.Channel().Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := &service{broken: broken}
	go func() {
		delay := 100 * time.Millisecond
		for d := range deliveries {
			c.mu.Lock()
			if c.broken {
				delay = max(delay-10*time.Millisecond, 0)
				time.AfterFunc(delay, func() { _ = d.Reject(false) })
			} else if d.Ack(false) == nil {
				c.handled = append(c.handled, d.MessageId)
			}
			c.mu.Unlock()
		}
	}()
	return c
}

func (c *service) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.broken = false
}

// got leaves out a message that comes twice in a row, once for each time that it is listed as in doubt.
func (c *service) got(inDoubt []message) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	excused := ledger.Of(idsOf(inDoubt))
	var ids []string
	for i, id := range c.handled {
		if i > 0 && c.handled[i-1] == id && excused[id] > 0 {
			excused[id]--
		} else {
			ids = append(ids, id)
		}
	}
	return strings.Join(ids, " ")
}

func TestCanariesThatCameBackGoFirstInTheirOldPlaces(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.updates(dlq, "a1 a2 a3 a4 a5 a6")
		billed := s.serve(t, billing, true)
		run := sim.Decode[ordered](m.Run(exitPartial, replaying(dlq, "--all --canary 3")...)).Run
		s.has(t, dlq, "a4 a5 a6 a3 a2 a1")
		m.Run(exitPartial, "verify", run).Says("3 came back")
		m.Run(0, "replay", dlq, "--all", "--dry-run").Says("run " + run + " has already sent 3 of these messages")

		if r := sim.Decode[ordered](m.Run(exitPartial, "resume", "--yes", "-o", "json")); r.Moved != 3 || r.SentAgain != 3 || r.Stayed != 3 {
			t.Fatalf("with the consumer still broken, the result is %+v", r)
		}
		billed.mend()
		r := sim.Decode[ordered](m.Run(0, "resume", "--yes", "-o", "json"))
		if got := billed.got(nil); got != "a1 a2 a3 a4 a5 a6" || r.Moved != 6 || r.Matched != 6 || r.SentAgain != 6 {
			t.Fatalf("billing has handled %s, and the result is %+v", got, r)
		}
		m.Run(0, "verify", run, "--wait", "1m")
		m.Run(0, "history", run).Says("| Came back, and sent again | 6 |")
		if kept := strings.Join(readAll(m, "--run", run), " "); kept != "a1 a2 a3 a4 a5 a6" {
			t.Errorf("the originals are %s", kept)
		}
	})
}

func TestACanaryThatWasDoubledAfterItCameBackGoesAgainOnce(t *testing.T) {
	t.Parallel()
	sim.EachType(t, func(t *testing.T, w *sim.World, queueType string) {
		s, m := newShop(w, queueType), w.Machine()
		s.updates(dlq, "a1 a2 a3")
		billed := s.serve(t, billing, true)
		m.Run(exitPartial, replaying(dlq, "--all --canary 1")...)
		s.has(t, dlq, "a2 a3 a1")
		s.Publish("dlx", "order.placed", *w.Broker.Contents(s.Name)[dlq][2]) // A renewal that is cut short leaves such a copy.

		billed.mend()
		m.Run(exitPartial, "resume", "--yes").Says("Sent again: 1 message")
		if got := billed.got(nil); got != "a1 a2 a3" {
			t.Errorf("billing has handled %s", got)
		}
		s.has(t, dlq, "a1")
	})
}

// The second copy is still in the queue when the next resume comes, and its canary is no longer waiting to be sent.
func TestALaterResumeLeavesTheSecondCopyOfACanaryThatHasGoneAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		queue, canary string
		isSentTwice   bool
	}{
		"a renewal has doubled it": {"a1 a2 a3 a4", "1", false},
		"it was sent twice":        {"a1 a2 a3 a4", "1", true},
		"it has a twin":            {"a1 a1 a2 a3 a4", "2", false},
	} {
		t.Run(name, func(t *testing.T) {
			onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.updates(dlq, c.queue)
				replay := m.Command(replaying(dlq, "--all --canary "+c.canary)...)
				if c.isSentTwice {
					replay.OnStep = func(step simbroker.Step) (fault simbroker.Fault) {
						if step.Request == "basic.publish" && strings.Contains(step.Connection, "replay, run") {
							return simbroker.Fault{Kind: simbroker.DelayAnswer, For: time.Minute}
						}
						return fault
					}
					time.AfterFunc(time.Second, replay.Kill)
					replay.Start().Wait().Exits(sim.Killed)
					replay = m.Command("resume", "--yes")
				}
				replay.Start()
				time.Sleep(2 * time.Second)
				var returns []amqp.Publishing
				for _, d := range s.Drain(billing) {
					d.Headers["failed-queue"] = billing
					returns = append(returns, amqp.Publishing{MessageId: d.MessageId, Body: d.Body, Headers: d.Headers})
				}
				if !c.isSentTwice {
					returns = append(returns, returns[0])
				}
				s.Publish("", dlq, returns...)
				replay.Wait().Exits(exitPartial)
				time.Sleep(time.Second)

				m.Run(exitPartial, "resume", "--yes").Says("did not consume")
				billed := s.serve(t, billing, false)
				m.Command("resume", "--yes").Start().Wait()
				if got := billed.got(nil); got != c.queue {
					t.Errorf("billing has handled %s", got)
				}
				s.has(t, dlq, "a1")
			})
		})
	}
}

func TestAResumeThatDiesWhileItSendsCanariesAgainKeepsEachKeyInOrder(t *testing.T) {
	atEachMoment(t, func(t *testing.T, w *sim.World, d death) bool {
		s, m := newShop(w, "classic"), w.Machine()
		s.updates(dlq, "a2 a1 a1 a3 a2 a4")
		billed := s.serve(t, billing, true)
		options := "--all --canary 2 --canary-wait 1s --unique-by identity --discard-superseded --order-by body.version --key body.customer"
		run := sim.Decode[ordered](m.Run(exitPartial, replaying(dlq, options)...)).Run
		billed.mend()
		died := d.during(t, m, "resume", run, "--yes")
		r := sim.Decode[ordered](m.Run(0, "resume", run, "--yes", "-o", "json"))
		if got := billed.got(r.InDoubt); got != "a1 a2 a3 a4" || r.Moved != 4 || r.Discarded != 2 || s.IDs(dlq) != nil {
			t.Errorf("billing has handled %v, %v are left, and the result is %+v", billed.handled, s.IDs(dlq), r)
		}
		return died
	})
}

// This consumer publishes its failures afresh, in reverse, and the messages have no id. Only the edited body is left of each.
func TestCanariesAreKnownWithoutTheirHeadersAndAreNotEditedTwice(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		failure := func(body []byte) amqp.Publishing {
			return amqp.Publishing{Body: body, Headers: amqp.Table{"error": "timed out", "failed-queue": billing}}
		}
		for n := range 4 {
			s.Publish("", dlq, failure(fmt.Appendf(nil, `{"n":%d}`, n+1)))
		}
		replay := m.Command("replay", dlq, "--all", "--yes", "--canary", "2", "--compute", "n=body.n * 10").Start()
		time.Sleep(time.Second)
		for _, d := range slices.Backward(s.Drain(billing)) {
			s.Publish("", dlq, failure(d.Body))
		}
		replay.Wait().Exits(exitPartial)
		resume := m.Command("resume", "--yes").Start()
		var bodies []string
		for range 2 {
			time.Sleep(4 * time.Second)
			s.AwaitDepth(billing, 2)
			for _, d := range s.Drain(billing) {
				bodies = append(bodies, string(d.Body))
			}
		}
		resume.Wait().Exits(0)
		if got := strings.Join(bodies, ""); got != `{"n":10}{"n":20}{"n":30}{"n":40}` {
			t.Errorf("billing got %s", got)
		}
	})
}

func TestARuleSendsEachOnceAndKeepsItsKeys(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 b0 a1 b1 a2")
		const rule = "version = 1\n[[rules]]\nname = 'r'\nqueues = ['*.dlq']\naction = 'replay'\nwhere = 'body.version > 0'\nkey = 'body.customer'\nunique_by = 'identity'\n"
		m.Run(2, "watch", m.Write("rules.toml", rule), "--once", "--yes").Says("add discard_superseded = true")
		m.Command("watch", m.Write("rules.toml", rule+"discard_superseded = true\n"), "--once", "--yes").Start().Wait().Says("would overtake", "superseded")
		s.has(t, billing, "a1 a2")
		s.has(t, dlq, "b0 b1")
	})
}

func TestThereIsAWayPastACanaryThatNeverSucceeds(t *testing.T) {
	t.Parallel()
	for way, resume := range map[string][]string{"park": nil, "tolerate": {"--tolerate", "60"}} {
		t.Run(way, func(t *testing.T) {
			onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
				for _, id := range []string{"a1", "b1", "b2"} {
					s.Publish("", dlq, amqp.Publishing{MessageId: id, Headers: amqp.Table{"x-exception-message": "timed out"}})
				}
				replay := m.Command(replaying(dlq, "--all --canary 1 --to-queue "+billing)...).Start()
				time.Sleep(time.Second)
				failed := s.Drain(billing)[0]
				failed.Headers["x-exception-message"] = "no such customer"
				s.Publish("", dlq, amqp.Publishing{MessageId: failed.MessageId, Headers: failed.Headers})
				replay.Wait().Exits(exitPartial).Says("for a new cause")
				billed, code := s.serve(t, billing, false), exitPartial
				if way == "park" {
					m.Run(0, "park", dlq, "--id", "a1", "--yes")
					code = 0
				}
				m.Run(code, append([]string{"resume", "--yes"}, resume...)...)
				if got := billed.got(nil); got != "b1 b2" {
					t.Errorf("billing has handled %q", got)
				}
			})
		})
	}
}

func TestACopyIsKnownWhereverItIsAndHoweverItsTargetIsNamed(t *testing.T) {
	t.Parallel()
	const once = "--all --unique-by identity"
	for name, commands := range map[string][]string{
		"the target by name": {"replay orders.dlq " + once, "replay orders.dlq --to-queue billing " + once},
		"parked":             {"replay orders.dlq " + once, "park orders.dlq --all", "replay orders.parked " + once},
		"undone":             {"replay orders.dlq --discard-superseded " + once, "undo", "replay orders.dlq " + once},
		"in batches":         slices.Repeat([]string{"replay orders.dlq --limit 1 --unique-by identity --discard-superseded"}, 3),
		"in batches, left":   slices.Repeat([]string{"replay orders.dlq --limit 1 --unique-by identity"}, 3),
		"not selected":       {"replay orders.dlq --where failed_at<'2023-11-14T22:13:22Z' --unique-by identity", "replay orders.dlq " + once},
	} {
		t.Run(name, func(t *testing.T) {
			onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.updates(dlq, "a1 b1 a1 b1 a1 b1")
				var last ordered
				for _, command := range commands {
					if command == "undo" {
						command += " " + last.Run
					}
					last = sim.Decode[ordered](m.Run(0, strings.Fields(command+" --yes -o json")...))
				}
				s.has(t, billing, "a1 b1")
			})
		})
	}
}

func TestALimitCountsWhatIsSentInItsOrder(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 b1 c1 b3 a2 c4")
		m.Run(0, replaying(dlq, "--limit 2 --latest-by body.customer --order-by body.version --discard-superseded")...)
		s.has(t, billing, "a2 b3")
		s.has(t, dlq, "c1 c4")
	})
}

func TestANewRunSendsWhatCameBackInItsOldPlace(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2 a3 a4 a5")
		for _, canaries := range []int{3, 1} {
			replay := m.Command(replaying(dlq, fmt.Sprint("--all --key body.customer --canary ", canaries))...).Start()
			time.Sleep(time.Second)
			s.Reject(billing, canaries)
			replay.Wait().Exits(exitPartial)
		}
		billed := s.serve(t, billing, false)
		m.Run(exitRefused, replaying(dlq, "--all --latest-by body.customer")...).Says("come back to the tail", "--order-by")
		m.Run(0, replaying(dlq, "--all --key body.customer")...).Says("acemq-tui resume")
		time.Sleep(time.Second)
		if got := billed.got(nil); got != "a1 a2 a3 a4 a5" {
			t.Errorf("billing has handled %s", got)
		}
	})
}

func TestACanaryThatHasLostItsOriginGoesWhereItWasSent(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2 a3")
		replay := m.Command(replaying(dlq, "--all --key body.customer --canary 1")...).Start()
		time.Sleep(time.Second)
		failed := s.Drain(billing)[0]
		s.Publish("", dlq, amqp.Publishing{MessageId: failed.MessageId, Body: failed.Body})
		replay.Wait().Exits(exitPartial)
		billed := s.serve(t, billing, false)
		m.Run(0, "resume", "--yes")
		if got := billed.got(nil); got != "a1 a2 a3" {
			t.Errorf("billing has handled %s", got)
		}
	})
}

func TestAMessageThatCameBackDoesNotGetTheSameEditAgain(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2")
		m.Run(0, replaying(dlq, "--limit 1 --compute version=body.version*100")...)
		s.Reject(billing, 1)
		m.Run(0, replaying(dlq, "--all --compute version=body.version*100 --set customer=b")...).Says("do not get the edits again")
		var bodies string
		for _, d := range s.Drain(billing) {
			bodies += string(d.Body)
		}
		if bodies != `{"customer":"b","version":200}{"customer":"b","version":100}` {
			t.Errorf("billing got %s", bodies)
		}
	})
}

func TestARuleSendsItsFailedCanariesFirst(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a2 a3")
		rule := m.Write("rules.toml", "version = 1\n[[rules]]\nname = 'r'\nqueues = ['*.dlq']\naction = 'replay'\nbackoff = ['0s', '2s']\nkey = 'body.customer'\ncanary = 1\n")
		billed := s.serve(t, billing, true)
		m.Command("watch", rule, "--once", "--yes").Start().Wait()
		s.has(t, dlq, "a2 a3 a1")
		billed.mend()
		time.Sleep(time.Hour)
		m.Run(0, "watch", rule, "--once", "--yes")
		if got := billed.got(nil); got != "a1 a2 a3" {
			t.Errorf("billing has handled %s", got)
		}
	})
}

func TestAPlanTellsOfCopiesWhoseBodiesDiffer(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.updates(dlq, "a1 a1 a2")
		m.Run(0, "replay", dlq, "--all", "--unique-by", "body.customer", "--dry-run").Says("1 superseded message with another body")
		m.Run(0, replaying(dlq, "--all --unique-by [body.customer,body]")...)
		s.has(t, billing, "a1 a2")
	})
}

func TestASavedPlanSendsNoCopyThatHasBeenSupersededSince(t *testing.T) {
	t.Parallel()
	onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.add(dlq, slices.Repeat(s.orders(dlq, 1, longAgo), 3))
		s.updates(dlq, "a1 a1")
		first, latest := m.Write("first.json", ""), m.Write("latest.json", "")
		m.Run(0, replaying(dlq, "--all --unique-by identity --save-plan "+first)...)
		m.Run(0, replaying(dlq, "--all --latest-by identity --discard-superseded --save-plan "+latest)...)
		m.Run(0, "apply", first, "--yes")
		for _, saved := range []string{first, latest} {
			m.Command("apply", saved, "--yes").Start().Wait().Says("has superseded them")
		}
		s.has(t, billing, "m0 a1")
		s.has(t, dlq, "m0 m0 a1")
	})
}

// addRetryingQueue declares "work", whose rejected messages come back to it after a minute.
func (s *shop) addRetryingQueue() {
	s.Queue("work", "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.wait"})
	s.Queue("work.wait", "classic", amqp.Table{"x-message-ttl": 60_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"})
}

func TestUnderAKeyNothingOvertakesACanaryThatHasComeBack(t *testing.T) {
	t.Parallel()
	t.Run("it was tolerated", func(t *testing.T) {
		onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
			s.updates(dlq, "a1 b1 a2 b2")
			replay := m.Command(replaying(dlq, "--all --key body.customer --canary 2 --tolerate 50")...).Start()
			time.Sleep(time.Second)
			failed := s.Drain(billing)[0]
			failed.Headers["x-exception-message"] = "no such customer"
			s.Publish("", dlq, amqp.Publishing{MessageId: failed.MessageId, Headers: failed.Headers, Body: failed.Body})
			billed := s.serve(t, billing, false)
			replay.Wait().Exits(exitPartial).Says("would overtake")
			if got := billed.got(nil); got != "b2" {
				t.Errorf("billing has handled %s", got)
			}
		})
	})
	t.Run("it waits in a retry queue, and the run was killed", func(t *testing.T) {
		onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
			s.addRetryingQueue()
			s.updates(dlq, "a1 a2 b1")
			worker := s.serve(t, "work", true)
			replay := m.Command(replaying(dlq, "--all --key body.customer --rate 0.5 --to-queue work")...).Start()
			time.Sleep(time.Second)
			replay.Kill()
			replay.Wait()
			worker.mend()
			m.Run(exitPartial, "resume", "--yes").Says("would overtake")
			time.Sleep(2 * time.Minute)
			m.Run(0, "resume", "--yes")
			if got := worker.got(nil); got != "b1 a1 a2" {
				t.Errorf("the worker has handled %s", got)
			}
		})
	})
	t.Run("it waits in a retry queue", func(t *testing.T) {
		onNewest(t, func(t *testing.T, s *shop, m *sim.Machine) {
			s.addRetryingQueue()
			s.updates(dlq, "a1 a2 b1")
			worker := s.serve(t, "work", true)
			m.Run(exitPartial, replaying(dlq, "--all --key body.customer --canary 1 --to-queue work")...)
			worker.mend()
			m.Run(exitPartial, "resume", "--yes").Says("would overtake")
			time.Sleep(2 * time.Minute)
			m.Run(0, "resume", "--yes")
			if got := worker.got(nil); got != "b1 a1 a2" {
				t.Errorf("the worker has handled %s", got)
			}
		})
	})
}
