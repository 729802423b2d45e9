package sim_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

func eachMixedShop(t *testing.T, test func(t *testing.T, s *shop, m *sim.Machine), queueTypes ...string) {
	t.Parallel()
	if queueTypes == nil {
		queueTypes = []string{"classic", "quorum"}
	}
	for _, queueType := range queueTypes {
		t.Run(queueType, func(t *testing.T) {
			sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) { test(t, newShop(w, queueType), w.Machine()) })
		})
	}
}

// hasWhole fails the test unless billing has the first so many orders, in order, and every copy so far was whole.
func (s *shop) hasWhole(t *testing.T, count int) {
	t.Helper()
	var want []string
	for n := range count {
		want = append(want, fmt.Sprint("m", n))
	}
	if got := s.IDs(billing); !slices.Equal(got, want) {
		t.Errorf("billing has %.300v", fmt.Sprint(got))
	}
	for _, e := range s.Broker.Events() {
		if lost := s.whatIsLost(e); e.Reason == simbroker.Published && lost != "" {
			t.Fatalf("%s reached %s without %s", e.Message.MessageId, e.Queue, lost)
		}
	}
}

func TestLooksKeepTheOrderOfAMixedQueue(t *testing.T) {
	for kinds, count := range map[string]int{"n": 2300, "u": 30, "ppppppn": 1200, "dn": 200, "uud": 20, "pppppppdu": 300} {
		t.Run(kinds, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.kinds = kinds
				s.fail(count)
				m.Run(0, "peek", dlq, "--limit", "3")
				m.Run(0, "export", dlq, "--out", "-")
				time.Sleep(time.Minute) // Another machine learns from the statistics how many were returned.
				s.Machine().Run(0, "replay", dlq, "--all", "--yes")
				s.hasWhole(t, count)
			})
		})
	}
}

func TestAMessageBehindTheHeadIsFoundByItsShape(t *testing.T) {
	ways := map[string]func(s *shop, m *sim.Machine){
		"at once":       func(*shop, *sim.Machine) {},
		"after a look":  func(_ *shop, m *sim.Machine) { m.Run(0, "groups", dlq) },
		"with replicas": func(s *shop, _ *sim.Machine) { s.Broker.ClaimReplicas() },
	}
	for name, prepare := range ways {
		t.Run(name, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.kinds = strings.Repeat("p", 2*broker.SampleSize+100) + "n" + strings.Repeat("p", 50)
				s.fail(len(s.kinds))
				prepare(s, m)
				m.Run(0, "replay", dlq, "--all", "--yes")
				s.hasWhole(t, len(s.kinds))
			})
		})
	}
}

// A comparison has only so many pages, and each decimal header costs it two.
func TestAMessageBehindManyDecimalsIsCompared(t *testing.T) {
	for _, hasReplicas := range []bool{false, true} {
		t.Run(fmt.Sprint("replicas ", hasReplicas), func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				if hasReplicas {
					s.Broker.ClaimReplicas()
				}
				s.kinds = strings.Repeat("ppd", 80) + "np"
				s.fail(len(s.kinds))
				m.Run(0, "replay", dlq, "--all", "--yes")
				s.hasWhole(t, len(s.kinds))
			})
		})
	}
}

// Those that a comparison does not reach are given back with the rest, each time.
func TestComparisonsUseUpNoMessagesDeliveries(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.kinds = "pd"
		s.fail(broker.SampleSize)
		m.Run(0, "replay", dlq, "--all", "--yes")
		s.hasWhole(t, broker.SampleSize)
	}, "quorum")
}

// A paced run at its cap makes room for further messages while a sample is being compared.
func TestASampleIsComparedOnceThoughThereIsRoomForMore(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		orders := s.orders(dlq, 2500, longAgo)
		for i := range orders {
			orders[i].Type = orders[i].MessageId
		}
		s.add(dlq, orders)
		replay := m.Command("replay", dlq, "--all", "--max-held", "1500", "--rate", "100", "--yes")
		replay.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "basic.consume" && strings.Contains(step.Connection, "AMQP 1.0") {
				return simbroker.Fault{Kind: simbroker.Delay, For: 100 * time.Millisecond}
			}
			return none
		}
		replay.Start().Wait().Exits(0).Hides("too few deliveries")
		s.hasWhole(t, len(orders))
	}, "quorum")
}

// The queue's depth cannot show the drop, as it has a TTL.
func TestASpentMessageThatAUUIDSendsBackIsSaved(t *testing.T) {
	t.Parallel()
	withDLQ(t, amqp.Table{"x-message-ttl": 24 * 3600 * 1000}, "pu", func(_ *testing.T, s *shop, m *sim.Machine) {
		s.fail(1)
		for range 20 {
			s.lookAsAnotherTool()
		}
		s.fail(1)
		time.Sleep(time.Minute)
		m.Run(exitPartial, "export", dlq, "--out", "-").Says("dropped 1 message", "a copy is saved")
		m.Run(0, "export", dlq, "--out", "-").Hides("dropped")
	})
}

// withDLQ runs a test on a quorum dlq with these arguments, whose orders are of these kinds.
func withDLQ(t *testing.T, arguments amqp.Table, kinds string, test func(t *testing.T, s *shop, m *sim.Machine)) {
	t.Helper()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(dlq, "quorum", arguments)
		s := newShopAround(w, "quorum")
		s.kinds = kinds
		test(t, s, w.Machine())
	})
}

func (s *shop) hasDroppedNone(t *testing.T) {
	t.Helper()
	if dropped := dropsIn(s.Broker.Events()); len(dropped) > 0 {
		t.Errorf("it has dropped %s", dropped)
	}
}

// Their counts are those of the quorum queue in which they failed. After a look, nothing tells that from a count of this one's.
func TestDeadLettersThatOnlySeemedSpentAreNotMissedOnceMoved(t *testing.T) {
	t.Parallel()
	withDLQ(t, nil, strings.Repeat("p", 17)+"u", func(_ *testing.T, s *shop, m *sim.Machine) {
		s.fail(1)
		m.Run(0, "groups", dlq)
		s.Queue("work", "quorum", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq})
		s.Publish("", "work", s.orders(dlq, 16, longAgo)...)
		for s.Depth("work") > 0 {
			ch := s.Channel()
			s.Hold(ch, "work", 16)
			_ = ch.Close()
		}
		s.fail(1)
		time.Sleep(time.Minute)
		m.Run(0, "discard", dlq, "--all", "--yes")
		m.Run(0, "groups", dlq).Hides("dropped")
	})
}

// The broker closes the connection before the look has seen the message. The TTL must not pass for the reason.
func TestASpentMessageThatCannotBeConvertedIsMissedAloud(t *testing.T) {
	t.Parallel()
	for says, arguments := range map[string]amqp.Table{"is missing 1 message with no copy": {}, "up to 1 message with no copy": {"x-message-ttl": 24 * 3600 * 1000}} {
		withDLQ(t, arguments, "u", func(_ *testing.T, s *shop, m *sim.Machine) {
			s.fail(1)
			for s.spent() == nil {
				if ch, err := s.Connect().Channel(); err == nil {
					_, _ = ch.Consume(dlq, "", false, false, false, false, nil) // The broker closes the connection.
				}
				time.Sleep(time.Second)
			}
			time.Sleep(time.Minute)
			m.Run(exitPartial, "replay", dlq, "--all", "--yes").Says(says).Hides("a copy is saved", "Nothing was lost")
		})
	}
}

// A UUID closes the first connection, and a decimal would close the second.
func TestALookStopsOnceClosedConnectionsHaveSpentAMessage(t *testing.T) {
	t.Parallel()
	withDLQ(t, nil, "du", func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(1)
		for range 19 {
			s.lookAsAnotherTool()
		}
		s.fail(1)
		time.Sleep(time.Minute)
		m.Run(exitPartial, "groups", dlq).Says("the look has stopped", "protect")
		m.Run(exitRefused, "groups", dlq)
		s.hasDroppedNone(t)
	})
}

// The statistics still count 60 returned messages, so a turn would fail at the first decimal 60 times.
func TestAnOldCountOfReturnedMessagesUsesUpNoDeliveries(t *testing.T) {
	for _, isSameMachine := range []bool{true, false} {
		t.Run(fmt.Sprint("the same machine: ", isSameMachine), func(t *testing.T) {
			t.Parallel()
			withDLQ(t, nil, "du", func(t *testing.T, s *shop, m *sim.Machine) {
				s.fail(60)
				m.Run(0, "groups", dlq)
				time.Sleep(time.Minute)
				rotator := m
				if !isSameMachine {
					rotator = s.Machine()
				}
				rotator.Run(0, "groups", dlq, "--rotate", "--max-held", "30")
				if out := m.Command("replay", dlq, "--all", "--yes").Start().Wait(); isSameMachine {
					out.Exits(0)
					s.hasWhole(t, 60)
				}
				s.hasDroppedNone(t)
			})
		})
	}
}

// Another client takes all but one decimal of what the look has given back.
func TestATurnStopsOnceAnotherClientHasTakenFromIt(t *testing.T) {
	t.Parallel()
	withDLQ(t, nil, "pd", func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(60)
		var once sync.Once
		ch := s.Channel()
		export := m.Command("export", dlq, "--out", "-")
		export.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
			if step.Request == "basic.consume" && strings.Contains(step.Connection, "AMQP 1.0") {
				once.Do(func() { s.Hold(ch, dlq, 59) })
			}
			return none
		}
		export.Start().Wait().Says("try again")
		s.hasDroppedNone(t)
	})
}

func TestAKillJustAfterAnEarlyReturnIsCounted(t *testing.T) {
	t.Parallel()
	withDLQ(t, amqp.Table{"x-delivery-limit": 4}, "n", func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(1)
		// The first look is killed as it asks again, over AMQP 1.0. The others are as they first ask.
		for _, request := range []string{"basic.qos", "basic.consume", "basic.consume", "basic.consume"} {
			export := m.Command("export", dlq, "--out", "-")
			export.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
				isFirst := request == "basic.qos"
				if step.Request != request || isFirst && !strings.Contains(step.Connection, "AMQP 1.0") {
					return none
				}
				time.AfterFunc(time.Millisecond, export.Kill)
				return simbroker.Fault{Kind: simbroker.DelayAnswer, For: time.Second}
			}
			export.Start().Wait()
			time.Sleep(time.Minute)
		}
		s.hasDroppedNone(t)
	})
}

func TestALookThatCannotKeepTheOrderSaysSo(t *testing.T) {
	t.Parallel()
	const says = "order may have changed"
	sim.Each(t, func(_ *testing.T, w *sim.World) {
		s, m := newShop(w, "quorum"), w.Machine()
		s.fail(10)
		m.Run(0, "peek", dlq, "--limit", "1", "--max-held", "5").Hides(says)
		m.Run(0, "groups", dlq).Hides(says)
		m.Run(0, "peek", dlq, "--limit", "1", "--max-held", "5").Says(says)
	})
}

// The looks follow each other so fast that the statistics show no returned message yet.
func TestEachLookThatStopsShortOfTheReturnedMessagesSaysSo(t *testing.T) {
	t.Parallel()
	withDLQ(t, nil, "p", func(_ *testing.T, s *shop, m *sim.Machine) {
		s.fail(20)
		m.Run(0, "groups", dlq)
		for range 3 {
			m.Run(exitPartial, "groups", dlq, "--max-held", "5").Says("order may have changed")
		}
	})
}

// The look cannot know that it has renewed all the worn messages, so it still remembers their count.
func TestALookPastARenewedHeadAnnouncesNoRenewal(t *testing.T) {
	t.Parallel()
	const says = "the next look will renew"
	withDLQ(t, amqp.Table{"x-delivery-limit": 8}, "p", func(t *testing.T, s *shop, m *sim.Machine) {
		s.Queue("work", "quorum", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dlq})
		s.Publish("", "work", s.orders(dlq, 20, longAgo)...)
		ch := s.Channel()
		for _, d := range s.Hold(ch, "work", 20) {
			_ = d.Reject(false)
		}
		s.AwaitDepth(dlq, 20)
		look := []string{"groups", dlq, "--max-held", "5"}
		for looks := 0; !strings.Contains(m.Run(exitPartial, look...).Stderr, says); looks++ {
			if looks == 8 {
				t.Fatal("no look has announced a renewal")
			}
		}
		m.Run(exitPartial, look...).Says("renewed")
		m.Run(exitPartial, look...).Hides(says)
	})
}

func TestALookThatCannotFinishATurnSaysSo(t *testing.T) {
	t.Parallel()
	withDLQ(t, amqp.Table{"x-delivery-limit": 3}, "du", func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(10)
		before := s.IDs(dlq)
		out := m.Run(exitPartial, "export", dlq, "--out", "-")
		if slices.Equal(s.IDs(dlq), before) {
			t.Fatal("the order is as it was")
		}
		out.Says("its order may have changed")
	})
}

func TestALookThatADiskErrorHasStoppedCopiesNothingUncompared(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, _ *sim.Machine) {
		s.kinds = "n"
		s.fail(60)
		// Each machine meets the error at another of its first writes.
		for failing := range int64(12) {
			var writes atomic.Int64
			c := s.Machine().Command("park", dlq, "--all", "--limit", "1", "--yes")
			c.OnDisk = func(op simdisk.Op) error {
				if strings.HasSuffix(op.Path, ".stake") && writes.Add(1) == failing+1 {
					return syscall.EIO
				}
				return nil
			}
			c.Start().Wait()
			if failing%3 == 2 {
				s.Machine().Run(0, "groups", dlq, "--rotate", "--max-held", "30") // It gives them all their deliveries again.
			}
		}
		s.hasWhole(t, 0)
	}, "quorum")
}

func TestNewShapesOfAMQP091AreNoReasonToStay(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.Broker.ClaimReplicas()
		orders := s.orders(dlq, 4500, longAgo)
		for i := range orders {
			orders[i].Type = fmt.Sprint("version ", i/1100)
		}
		s.add(dlq, orders)
		m.Run(0, "replay", dlq, "--all", "--yes")
		s.hasWhole(t, len(orders))
	})
}

func TestTheHeadIsComparedUnderASmallHoldCap(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		for n := range 10 {
			s.Publish("", dlq, amqp.Publishing{DeliveryMode: amqp.Persistent, Priority: 4, MessageId: fmt.Sprint("m", n)})
		}
		s.Broker.PublishNative(s.Name, "", dlq, &native.Message{
			Header: &native.MessageHeader{Durable: true, Priority: 4}, Properties: &native.MessageProperties{MessageID: "m10", Subject: new("kept")}, Data: [][]byte{{}},
		})
		m.Run(0, "replay", dlq, "--all", "--to-queue", billing, "--max-held", "3", "--yes")
		if !slices.ContainsFunc(s.Broker.Events(), func(e simbroker.Event) bool { return e.Queue == billing && e.Subject == "kept" }) {
			t.Error("the subject is lost")
		}
	})
}

func TestAUUIDBehindTheHeadIsFound(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.kinds = strings.Repeat("p", broker.SampleSize+100) + "u"
		s.fail(len(s.kinds))
		m.Run(0, "replay", dlq, "--all", "--yes")
		s.hasWhole(t, len(s.kinds))
	}, "classic")
}

// To find a UUID again costs a delivery, which may be a message's last.
func TestAMachineRemembersAUUIDThoughItsLookDied(t *testing.T) {
	for _, isOver := range []bool{false, true} {
		t.Run(fmt.Sprint("the look is over: ", isOver), func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.kinds = "u"
				s.fail(3)
				look := m.Command("groups", dlq)
				look.OnStep = func(step simbroker.Step) (none simbroker.Fault) {
					if !isOver && step.Request == "basic.consume" && strings.Contains(step.Connection, "AMQP 1.0") {
						m.PowerCut(nil)
					}
					return none
				}
				if out := look.Start().Wait(); isOver != (out.Code == 0) {
					t.Fatal(out)
				}
				m.PowerCut(nil)
				time.Sleep(time.Minute)
				s.setLimit(1)
				m.Command("groups", dlq, "--spend-delivery").Start().Wait()
				if left := s.IDs(dlq); len(left) != 3 {
					t.Errorf("only %v are left", left)
				}
			}, "quorum")
		})
	}
}

func TestASlowRunKeepsItsConnectionsOverAMQP10(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.kinds = "n"
		s.fail(3)
		if out := m.Run(0, "replay", dlq, "--all", "--rate", "0.02", "--yes"); strings.Contains(out.Stderr, "connect") {
			t.Error(out)
		}
		s.hasWhole(t, 3)
	})
}

func TestAComparisonLeavesTwoDeliveries(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(3)
		for range 17 {
			s.lookAsAnotherTool()
		}
		export := m.Command("export", dlq, "--out", "-")
		export.OnStep = func(step simbroker.Step) simbroker.Fault {
			if step.Request == "basic.consume" && strings.Contains(step.Connection, "AMQP 1.0") {
				t.Error("it has asked for messages over AMQP 1.0")
			}
			return simbroker.Fault{}
		}
		export.Start().Wait().Exits(0).Says("over AMQP 0-9-1 alone", "amqp10_queues", "renewed")
	}, "quorum")
}

func TestTheSameMessagesAreComparedOnce(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(3)
		m.Run(0, "groups", dlq).Says("19 of 20 looks left")
		m.Run(0, "export", dlq, "--out", "-").Says("16 of 20 looks left")
		m.Run(0, "export", dlq, "--out", "-").Says("15 of 20 looks left")
	}, "quorum")
}

func TestAPlanTellsApartMessagesThatDifferOnlyInTheirSubject(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		for _, subject := range []string{"a", "b", "c"} {
			s.Broker.PublishNative(s.Name, "", dlq, &native.Message{Properties: &native.MessageProperties{Subject: &subject}, Data: [][]byte{{1}}})
		}
		plan := filepath.Join(t.TempDir(), "plan.json")
		m.Run(0, "replay", dlq, "--where", `subject == "b"`, "--to-queue", billing, "--save-plan", plan)
		m.Run(0, "apply", plan, "--yes")
		for _, e := range s.Broker.Events() {
			if e.Queue == billing && e.Subject != "b" {
				t.Errorf("the plan has sent %q", e.Subject)
			}
		}
	})
}

func TestTheProtocolOfATargetsConsumerIsAHazard(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		const subscription = "mqtt-subscription-sensorqos1"
		s.Queue(subscription, "classic", nil)
		s.Publish("", secondDLQ, amqp.Publishing{Body: []byte("21")})
		m.Run(4, "replay", secondDLQ, "--all", "--to-queue", subscription, "--yes").Says("MQTT 5", "--allow converted")
		m.Run(0, "replay", secondDLQ, "--all", "--to-queue", subscription, "--yes", "--allow", "converted")

		s.kinds = "u"
		s.fail(1)
		if _, err := s.Channel().Consume(billing, "", false, false, false, false, nil); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute) // The statistics show the consumer.
		m.Run(4, "replay", dlq, "--all", "--yes").Says("would disconnect", "--allow wrong-format")
	}, "classic")
}

func TestARefusalOverBothConversionsAdvisesOnce(t *testing.T) {
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(dlq, "quorum", amqp.Table{"x-delivery-limit": 4})
		s, m := newShopAround(w, "quorum"), w.Machine()
		s.kinds = "ud"
		s.fail(4)
		for _, code := range []int{exitPartial, exitRefused} {
			out := m.Run(code, "export", dlq, "--out", "-").Says("which is which")
			if strings.Count(strings.ToLower(out.Stderr), "lift the delivery") != 1 {
				t.Errorf("want the advice once: %s", out)
			}
		}
	})
}

func TestATargetsLimitInBytesCoversThePropertiesOfAMQP10(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		const target, count = "small", 20
		s.kinds = "n"
		s.fail(count)
		s.Queue(target, "classic", amqp.Table{"x-max-length-bytes": 4 * count * len(bodyOf(count))})
		s.Publish("", target, amqp.Publishing{MessageId: "bystander", Body: []byte("1")})
		m.Run(3, "replay", dlq, "--all", "--to-queue", target, "--yes").Says("--allow full-target")
		if ids := s.IDs(target); ids[0] != "bystander" || len(ids)+len(s.IDs(dlq)) != count+1 {
			t.Errorf("the target has %v, and the source %v", ids, s.IDs(dlq))
		}
	})
}

func TestAQueuesSizeCanSpareItTheComparison(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.fail(30)
		time.Sleep(time.Minute) // The statistics have its size.
		export := m.Command("export", dlq, "--out", "-")
		export.OnStep = func(step simbroker.Step) simbroker.Fault {
			if strings.Contains(step.Connection, "AMQP 1.0") {
				t.Error("it has connected over AMQP 1.0")
			}
			return simbroker.Fault{}
		}
		export.Start().Wait().Exits(0)
	})
}

func TestAQueuesSizeHidesNoMessageOfAMQP10(t *testing.T) {
	// Orders 10 to 29 have bodies of one length, and the last of them is of AMQP 1.0.
	ways := map[string]func(s *shop, m *sim.Machine){
		"at rest": func(s *shop, _ *sim.Machine) {
			s.fail(20)
			time.Sleep(time.Minute)
		},
		"just arrived": func(s *shop, _ *sim.Machine) {
			s.fail(19)
			time.Sleep(time.Minute)
			s.fail(1)
		},
		"in the place of one that this machine has removed": func(s *shop, m *sim.Machine) {
			s.made--
			s.add(dlq, []amqp.Publishing{{MessageId: "m0", DeliveryMode: amqp.Persistent, Headers: s.orders(dlq, 1, longAgo)[0].Headers, Body: bodyOf(10)}})
			s.fail(19)
			m.Run(0, "export", dlq, "--out", "-")
			time.Sleep(time.Minute)
			m.Run(0, "discard", dlq, "--all", "--limit", "1", "--yes")
			s.fail(1)
		},
		"just failed, in the place of one that a colleague has removed": func(s *shop, _ *sim.Machine) {
			s.fail(19)
			time.Sleep(time.Minute)
			s.Machine().Run(0, "discard", dlq, "--all", "--limit", "1", "--yes")
			s.add(dlq, s.orders(dlq, 1, time.Now()))
		},
	}
	for name, fill := range ways {
		t.Run(name, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				s.made, s.kinds = 10, strings.Repeat("p", 29)+"n"
				fill(s, m)
				m.Run(0, "replay", dlq, "--all", "--yes")
				if !slices.ContainsFunc(s.Broker.Events(), func(e simbroker.Event) bool { return e.Queue == billing && e.Subject == "m29" }) {
					t.Error("the subject is lost")
				}
			})
		})
	}
}

// A queue counts only the body of a message of MQTT. The simulator has no MQTT, so these are as RabbitMQ 4.2.5 converts them.
func TestAQueuesSizeHidesNoMessageOfMQTT5(t *testing.T) {
	messages := map[string]amqp.Publishing{
		"response topic":          {Headers: amqp.Table{"x-reply-to-topic": "a.b"}},
		"correlation data":        {CorrelationId: "abc"},
		"binary correlation data": {Headers: amqp.Table{"x-correlation-id": []byte{0xff}}},
		"long user property":      {Headers: amqp.Table{"trace": strings.Repeat("a", 5000)}},
	}
	for name, published := range messages {
		t.Run(name, func(t *testing.T) {
			eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
				published.DeliveryMode, published.Body = amqp.Persistent, bodyOf(0)
				s.Publish("", dlq, published)
				time.Sleep(time.Minute) // The statistics have its size.
				m.Run(0, "export", dlq, "--out", "-")
				if s.returnsOf(dlq) < 2 {
					t.Error("it was taken only once")
				}
			}, "classic")
		})
	}
}
