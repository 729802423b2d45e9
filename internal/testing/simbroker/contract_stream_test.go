package simbroker_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestAStreamIsReadFromAnOffsetAndKeepsItsMessages(t *testing.T) {
	contract(t, func(s subject) {
		s.Queue("q", s.kind, nil)
		s.Exchange("in", "fanout", nil)
		s.Bind("q", "in", "")
		for _, m := range numbered(0, 5) {
			s.Publish("in", "", m) // Each is confirmed before the next, and so is a chunk of its own.
		}
		read := func(from amqp.Table, count int) string {
			ch := s.Channel()
			s.must(ch.Qos(2, 0, false))
			deliveries, err := ch.Consume("q", "reader", false, false, false, false, from)
			s.must(err)
			var got []string
			for range count {
				d := <-deliveries
				got = append(got, fmt.Sprint(d.MessageId, "@", d.Headers["x-stream-offset"]))
				s.must(d.Ack(true))
			}
			s.must(ch.Cancel("reader", false))
			return fmt.Sprint(got)
		}
		s.equal("from 1", read(amqp.Table{"x-stream-offset": int64(1)}, 4), "[1@1 2@2 3@3 4@4]")
		s.equal("the last chunk", read(amqp.Table{"x-stream-offset": "last"}, 1), "[4@4]")
		s.equal("since a minute", read(amqp.Table{"x-stream-offset": time.Now().Add(-time.Minute)}, 1), "[0@0]")
	}, "stream")
}

func TestAnExclusiveQueueIsItsConnectionsUntilThatEnds(t *testing.T) {
	contract(t, func(s subject) {
		declare := func(conn *amqp.Connection, passive bool) error {
			ch, err := conn.Channel()
			s.must(err)
			if passive {
				_, err = ch.QueueDeclarePassive("lock", false, false, false, false, nil)
			} else {
				_, err = ch.QueueDeclare("lock", false, false, true, false, nil)
			}
			return err
		}
		owner, other := s.Connect(), s.Connect()
		s.refused(declare(other, true), amqp.NotFound)
		s.must(declare(owner, false))
		s.must(declare(owner, false))
		s.must(declare(owner, true))
		s.refused(declare(other, false), amqp.ResourceLocked)
		s.refused(declare(other, true), amqp.ResourceLocked)
		s.must(owner.Close())
		brokertest.Eventually(s.t, "the queue is free", func() bool { return declare(other, false) == nil })
	}, "classic")
}
