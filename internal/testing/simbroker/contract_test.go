package simbroker_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// The contract tests say what a broker does, and run against the simulator and against real nodes alike. To teach the
// simulator something, first write it down here and see it pass on the real ones.

// subject is a vhost of the broker under test, with a queue type to try.
type subject struct {
	*brokertest.Vhost
	t    *testing.T
	kind string
}

func contract(t *testing.T, test func(s subject), kinds ...string) {
	t.Parallel()
	if kinds == nil {
		kinds = []string{"classic", "quorum"}
	}
	for _, kind := range kinds {
		for _, version := range simbroker.Versions {
			t.Run(kind+"/simulated/"+version, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					node := brokertest.Node{Version: version, Port: simbroker.Port, Dial: simbroker.New(version, 1).NewClient(nil).Dial}
					test(subject{node.NewVhost(t), t, kind})
				})
			})
		}
		t.Run(kind+"/real", func(t *testing.T) {
			t.Parallel()
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				if v.AtLeast(4, 3) {
					t.Skip("the simulator does not stand for this version")
				}
				test(subject{v, t, kind})
			})
		})
	}
}

func (s subject) isQuorum() bool { return s.kind == "quorum" }

func (s subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s subject) equal(what string, got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s subject) refused(err error, code int) {
	s.t.Helper()
	if reply, ok := errors.AsType[*amqp.Error](err); !ok || reply.Code != code {
		s.t.Errorf("got %v, want %d", err, code)
	}
}

func numbered(first, count int) (all []amqp.Publishing) {
	for n := first; n < first+count; n++ {
		all = append(all, amqp.Publishing{MessageId: fmt.Sprint(n), DeliveryMode: amqp.Persistent, Body: []byte("body")})
	}
	return all
}

// filled declares the queue "q" with the messages from 0.
func (s subject) filled(count int, arguments amqp.Table) {
	s.t.Helper()
	s.Queue("q", s.kind, arguments)
	s.Publish("", "q", numbered(0, count)...)
	s.AwaitDepth("q", count)
}

func numbersOf(deliveries []amqp.Delivery) string {
	ids := []string{}
	for _, d := range deliveries {
		ids = append(ids, d.MessageId)
	}
	return fmt.Sprint(ids)
}

// has empties a queue, which must have these messages in this order.
func (s subject) has(queue string, want ...int) []amqp.Delivery {
	s.t.Helper()
	s.AwaitDepth(queue, len(want))
	all := s.Drain(queue)
	s.equal(queue, numbersOf(all), fmt.Sprint(want))
	return all
}

// look takes so many of q's messages and gives them back by closing the channel.
func (s subject) look(count, depthAfter int) {
	s.t.Helper()
	ch := s.Channel()
	s.Hold(ch, "q", count)
	s.must(ch.Close())
	s.AwaitDepth("q", depthAfter)
}

func (s subject) subscribe(ch *amqp.Channel, tag string, prefetch int, arguments amqp.Table) <-chan amqp.Delivery {
	s.t.Helper()
	s.must(ch.Qos(prefetch, 0, false))
	deliveries, err := ch.Consume("q", tag, false, false, false, false, arguments)
	s.must(err)
	return deliveries
}

func (s subject) receive(deliveries <-chan amqp.Delivery, count int) (all []amqp.Delivery) {
	s.t.Helper()
	for timeout := time.After(time.Minute); len(all) < count; {
		select {
		case d := <-deliveries:
			all = append(all, d)
		case <-timeout:
			s.t.Fatalf("got %d of %d messages", len(all), count)
		}
	}
	return all
}

func (s subject) awaitConsumers(want int) {
	s.t.Helper()
	ch := s.Channel()
	defer ch.Close()
	brokertest.Eventually(s.t, fmt.Sprint("the queue counts ", want, " consumers"), func() bool {
		q, err := ch.QueueDeclarePassive("q", false, false, false, false, nil)
		return err == nil && q.Consumers == want
	})
}

func TestAMessageComesBackAsItWasPublished(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("q", s.kind, nil)
		at := time.Unix(1.7e9, 0)
		headers := amqp.Table{
			"bool": true, "i8": int8(-1), "u8": uint8(2), "i16": int16(-3), "u16": uint16(4), "i32": int32(-5), "u32": uint32(6), "i64": int64(-7),
			"f32": float32(0.5), "f64": 0.25, "decimal": amqp.Decimal{Scale: 2, Value: 314}, "text": "é", "bytes": []byte{0xFF}, "time": at,
			"nested": amqp.Table{"array": []any{"a", nil, amqp.Table{}}},
		}
		body := slices.Repeat([]byte("0123456789"), 30_000)
		s.Publish("", "q", amqp.Publishing{
			ContentType: "a", ContentEncoding: "b", Headers: headers, DeliveryMode: 2, Priority: 3, CorrelationId: "c", ReplyTo: "d",
			Expiration: "600000", MessageId: "0", Timestamp: at, Type: "e", UserId: "guest", AppId: "f", Body: body,
		})
		d := s.has("q", 0)[0]
		s.equal("headers", d.Headers, headers)
		s.equal("the rest",
			[]any{d.ContentType, d.ContentEncoding, d.DeliveryMode, d.Priority, d.CorrelationId, d.ReplyTo, d.Expiration, d.Timestamp, d.Type, d.UserId, d.AppId},
			[]any{"a", "b", uint8(2), uint8(3), "c", "d", "600000", at, "e", "guest", "f"})
		s.equal("route", []any{d.Exchange, d.RoutingKey, d.Redelivered, slices.Equal(d.Body, body)}, []any{"", "q", false, true})
	})
}

func TestOnlyAClassicQueuePutsAReturnedMessageInItsPlace(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(6, nil)
		s.look(4, 6)
		s.look(1, 6)
		if !s.isQuorum() {
			s.has("q", 0, 1, 2, 3, 4, 5)
			return
		}
		var counts []any
		for _, d := range s.has("q", 1, 2, 3, 0, 4, 5) {
			counts = append(counts, d.Headers["x-delivery-count"], d.Redelivered)
		}
		s.equal("counts", counts, []any{int64(1), true, int64(1), true, int64(1), true, int64(2), true, nil, false, nil, false})
	})
}

func TestANackGoesToTheTailOfAQuorumQueueWithNoLimit(t *testing.T) {
	contract(t, func(s subject) {
		for _, limited := range []bool{true, false} {
			arguments := amqp.Table{}
			if limited {
				arguments["x-delivery-limit"] = 5
			} else if s.AtLeast(4, 0) {
				arguments["x-delivery-limit"] = -1
			}
			s.filled(3, arguments)
			ch := s.Channel()
			s.must(s.Hold(ch, "q", 1)[0].Nack(false, true))
			if limited {
				s.has("q", 0, 1, 2)
			} else {
				s.has("q", 1, 2, 0)
			}
			s.API("DELETE", "queues/"+s.Name+"/q", "", nil)
		}
	}, "quorum")
}

func TestADeliveryLimitDropsAtTheReturnAfterIt(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("spent", "quorum", nil)
		s.filled(2, amqp.Table{"x-delivery-limit": 2, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "spent"})
		s.look(2, 2)
		s.look(2, 2)
		s.look(1, 1)
		s.has("q", 1)
		d := s.has("spent", 0)[0]
		s.equal("reason", d.Headers["x-first-death-reason"], "delivery_limit")
		if s.AtLeast(4, 0) {
			s.equal("its former count", []any{d.Redelivered, d.Headers["x-delivery-count"]}, []any{true, int64(3)})
		}
	}, "quorum")
}

func TestTheDefaultDeliveryLimit(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(1, nil)
		for range 20 {
			s.look(1, 1)
		}
		if s.AtLeast(4, 0) {
			s.look(1, 0)
			s.awaitConsumers(0)
			s.has("q")
		} else {
			s.look(1, 1)
		}
	}, "quorum")
}

func TestAPolicyAppliesToCountsThatRoseBeforeIt(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(2, amqp.Table{"x-delivery-limit": 50})
		s.look(2, 2)
		s.look(2, 2)
		s.API("PUT", "policies/"+s.Name+"/p", `{"pattern":"^q$","definition":{"delivery-limit":1,"max-length":9}}`, nil)
		s.awaitField("policy", "p")
		s.look(1, 1)
		s.awaitConsumers(0)
		s.has("q", 1)
	}, "quorum")
}

func TestAConsumerThatStartsAgainUnderItsTag(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(10, nil)
		ch := s.Channel()
		s.receive(s.subscribe(ch, "tag", 2, nil), 2)
		s.must(ch.Cancel("tag", false))
		// A quorum queue goes on counting it, and sets what it holds against its new prefetch.
		consumers, more := 0, 5
		if s.isQuorum() {
			consumers, more = 1, 3
		}
		s.awaitConsumers(consumers)
		last := s.receive(s.subscribe(ch, "tag", 5, nil), more)[more-1]
		s.equal("the last tag", last.DeliveryTag, uint64(2+more))
		s.AwaitDepth("q", 8-more)
		s.must(ch.Close())
		s.has("q", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	})
}

func TestAnAcknowledgementCountsOnceItIsCommitted(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(6, nil)
		ch := s.Channel()
		s.must(ch.Tx())
		deliveries := s.subscribe(ch, "tag", 4, nil)
		s.receive(deliveries, 4)
		s.must(errors.Join(ch.Ack(2, true), ch.TxCommit()))
		s.equal("what it draws", numbersOf(s.receive(deliveries, 2)), "[4 5]")
		s.must(errors.Join(ch.Ack(4, false), ch.Close()))
		s.has("q", 2, 3, 4, 5)
	})
}

func TestAnUnknownTagClosesTheChannel(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(2, nil)
		ch := s.Channel()
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		s.Hold(ch, "q", 2)
		s.must(ch.Ack(7, false))
		s.refused(<-closed, amqp.PreconditionFailed)
		s.has("q", 0, 1)
	})
}

func TestTheConsumerOfHigherPriorityIsServedFirst(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(0, nil)
		low := s.subscribe(s.Channel(), "low", 5, amqp.Table{"x-priority": -2})
		high := s.subscribe(s.Channel(), "high", 2, amqp.Table{"x-priority": -1})
		s.awaitConsumers(2)
		s.Publish("", "q", numbered(0, 3)...)
		s.equal("the higher", numbersOf(s.receive(high, 2)), "[0 1]")
		s.equal("the lower", numbersOf(s.receive(low, 1)), "[2]")
	})
}

func TestASingleActiveConsumerKeepsOthersOut(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(3, amqp.Table{"x-single-active-consumer": true})
		s.receive(s.subscribe(s.Channel(), "first", 1, nil), 1)
		s.subscribe(s.Channel(), "second", 1, nil)
		d, _, err := s.Channel().Get("q", false)
		if s.isQuorum() {
			s.refused(err, amqp.ResourceLocked)
			s.AwaitDepth("q", 2)
		} else {
			s.equal("basic.get", d.MessageId, "1")
		}
	})
}

func TestAnAutoDeleteQueueGoesWithItsLastConsumer(t *testing.T) {
	contract(t, func(s subject) {
		ch := s.Channel()
		_, err := ch.QueueDeclare("q", true, true, false, false, nil)
		s.must(err)
		s.Publish("", "q", numbered(0, 2)...)
		getter := s.Channel()
		_, _, err = getter.Get("q", false)
		s.must(errors.Join(err, getter.Close()))
		s.AwaitDepth("q", 2)
		s.Hold(ch, "q", 1)
		brokertest.Eventually(s.t, "it is gone", func() bool {
			_, err = ch.QueueDeclarePassive("q", false, false, false, false, nil)
			return err != nil
		})
		s.refused(err, amqp.NotFound)
	}, "classic")
}

func TestAPurgeSparesWhatIsHeldAndADeletionDoesNot(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(5, nil)
		ch := s.Channel()
		s.Hold(ch, "q", 2)
		purged, err := s.Channel().QueuePurge("q", false)
		s.must(errors.Join(err, ch.Close()))
		s.equal("purged", purged, 3)
		s.AwaitDepth("q", 2)

		ch = s.Channel()
		deliveries := s.subscribe(ch, "tag", 2, nil)
		s.receive(deliveries, 2)
		s.API("DELETE", "queues/"+s.Name+"/q", "", nil)
		_, open := <-deliveries
		s.equal("the consumer and its channel are open", []bool{open, !ch.IsClosed()}, []bool{false, true})
		s.Queue("q", s.kind, nil)
		s.must(ch.Close())
		s.has("q")
	})
}

func TestAClosedConnectionGivesBackWhatItHeld(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(3, nil)
		conn := s.Connect()
		ch, err := conn.Channel()
		s.must(err)
		s.Hold(ch, "q", 2)
		s.AwaitDepth("q", 1)
		s.must(conn.Close())
		s.has("q", 0, 1, 2)
	})
}

func TestAMessageOfHigherPriorityOvertakes(t *testing.T) {
	contract(t, func(s subject) {
		arguments := amqp.Table{}
		if !s.isQuorum() {
			arguments["x-max-priority"] = 9
		}
		s.filled(2, arguments)
		s.Publish("", "q", amqp.Publishing{MessageId: "2", Priority: 8})
		if s.isQuorum() && !s.AtLeast(4, 0) {
			s.has("q", 0, 1, 2)
		} else {
			s.has("q", 2, 0, 1)
		}
	})
}
