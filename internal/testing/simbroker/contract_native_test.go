package simbroker_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

func nativeContract(t *testing.T, test func(s subject), kinds ...string) {
	contract(t, func(s subject) {
		if !s.AtLeast(4, 0) {
			s.t.Skip("this version has no AMQP 1.0 of its own")
		}
		test(s)
	}, kinds...)
}

// link takes so many of q's messages over AMQP 1.0.
func (s subject) link(count int) (receiver *native.Receiver, taken []*native.Message, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	session, _ := s.NativeSession()
	receiver, err = session.NewReceiver(ctx, "/queues/q", &native.ReceiverOptions{Credit: -1})
	s.must(err)
	s.must(receiver.IssueCredit(uint32(count)))
	for len(taken) < count && err == nil {
		var m *native.Message
		if m, err = receiver.Receive(ctx, nil); err == nil {
			taken = append(taken, m)
		}
	}
	return receiver, taken, err
}

func TestADetachedLinkReturnsItsMessagesInOrder(t *testing.T) {
	nativeContract(t, func(s subject) {
		s.filled(6, nil)
		receiver, taken, err := s.link(4)
		s.must(err)
		s.must(receiver.AcceptMessage(s.t.Context(), taken[1]))
		s.must(receiver.Close(s.t.Context()))
		first := s.has("q", 0, 2, 3, 4, 5)[0]
		s.equal("redelivered", first.Redelivered, true)
		if s.isQuorum() {
			s.equal("the count", first.Headers["x-delivery-count"], int64(1))
		}
	})
}

func TestTwoDrainsProveAcknowledgements(t *testing.T) {
	nativeContract(t, func(s subject) {
		const count = 1000
		s.filled(count+1, nil)
		socket := s.NativeSocket()
		session, _ := s.NativeSessionOn(socket)
		receiver, err := session.NewReceiver(s.t.Context(), "/queues/q", &native.ReceiverOptions{Credit: -1})
		s.must(err)
		s.must(receiver.IssueCredit(count + 1))
		taken := make([]*native.Message, count+1)
		for i := range taken {
			taken[i], err = receiver.Receive(s.t.Context(), nil)
			s.must(err)
		}
		for _, m := range taken[:count] {
			s.must(receiver.AcceptMessage(s.t.Context(), m))
		}
		for range 2 {
			s.must(receiver.DrainCredit(s.t.Context(), nil))
		}
		s.must(socket.Close())
		s.has("q", count)
	})
}

func TestEachProtocolLeavesOutAPartOfTheOthersMessages(t *testing.T) {
	nativeContract(t, func(s subject) {
		s.Queue("q", s.kind, nil)
		sent := &native.Message{
			Header: &native.MessageHeader{Priority: 4}, Properties: &native.MessageProperties{MessageID: "0", Subject: new("s")},
			ApplicationProperties: map[string]any{"raw": []byte("text")}, Data: [][]byte{{1}},
		}
		s.SendNative("/queues/q", sent, sent)
		s.Publish("", "q", amqp.Publishing{Headers: amqp.Table{"nested": amqp.Table{}, "flat": true, "x-nested": amqp.Table{"a": true}}})
		converted := s.Consume("q", 1, func(d amqp.Delivery) error { return d.Ack(false) })[0]
		s.equal("over AMQP 0-9-1", fmt.Sprint(converted.Headers["raw"], converted.DeliveryMode), "text0")
		got := s.ReceiveNative("q", 2, false)
		s.equal("its own properties", got[0].Properties, sent.Properties)
		s.equal("the other's headers", fmt.Sprint(got[1].ApplicationProperties, got[1].Annotations["x-nested"]), "map[flat:true] map[a:true]")
	})
}

func TestAMessageThatCannotBeConvertedEndsTheConnection(t *testing.T) {
	nativeContract(t, func(s subject) {
		s.Queue("q", s.kind, nil)
		s.SendNative("/queues/q", &native.Message{ApplicationProperties: map[string]any{"id": native.UUID{1}}, Data: [][]byte{{1}}})
		s.Publish("", "q", amqp.Publishing{Headers: amqp.Table{"price": amqp.Decimal{Value: 1}}})
		ch := s.Channel()
		closed := ch.NotifyClose(make(chan *amqp.Error, 1))
		s.must(ch.Qos(1, 0, false))
		_, _ = ch.Consume("q", "", false, false, false, false, nil) // The connection may end before the answer.
		s.refused(<-closed, amqp.InternalError)
		s.AwaitDepth("q", 2)
		if _, _, err := s.link(2); err == nil {
			s.t.Error("a decimal has come over AMQP 1.0")
		}
		s.AwaitDepth("q", 2)
	})
}

func TestOutcomesOverAMQP10(t *testing.T) {
	nativeContract(t, func(s subject) {
		s.filled(2, amqp.Table{"x-max-length": 2, "x-overflow": "reject-publish"})
		s.Exchange("unbound", "direct", nil)
		session, _ := s.NativeSession()
		for address, want := range map[string]string{"/queues/q": "*encoding.StateRejected", "/exchanges/unbound/k": "*encoding.StateReleased"} {
			sender, err := session.NewSender(s.t.Context(), address, nil)
			s.must(err)
			receipt, err := sender.SendWithReceipt(s.t.Context(), native.NewMessage([]byte{1}), nil)
			s.must(err)
			state, err := receipt.Wait(s.t.Context())
			s.must(err)
			s.equal(address, fmt.Sprintf("%T", state), want)
		}
		if _, err := session.NewSender(s.t.Context(), "/queues/missing", nil); err == nil {
			s.t.Error("a missing queue has taken a link")
		}
	}, "classic")
}

func TestAQueuesSizeHasMoreThanTheBodyOfAMessageOfAMQP10(t *testing.T) {
	nativeContract(t, func(s subject) {
		if s.isQuorum() && s.AtLeast(4, 3) {
			s.t.Skip("this queue counts the headers of every message")
		}
		s.Queue("q", s.kind, nil)
		s.Queue("work", s.kind, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"})
		s.Publish("", "work", amqp.Publishing{MessageId: "plain", Headers: amqp.Table{"a": "b"}, Body: make([]byte, 1000)})
		s.SendNative("/queues/work", &native.Message{Data: [][]byte{make([]byte, 100)}})
		s.Consume("work", 2, func(d amqp.Delivery) error { return d.Reject(false) })
		const sectionsStart = 5
		s.await("queues/V/q?columns=messages,message_bytes", fmt.Sprintf(`{"message_bytes":%d,"messages":2}`, 1100+sectionsStart))
	})
}
