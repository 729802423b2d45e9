package brokertest

import (
	"context"
	"fmt"
	"net"
	"time"

	native "github.com/Azure/go-amqp"
)

// NativeSocket connects to the AMQP port.
func (v *Vhost) NativeSocket() net.Conn {
	v.tb.Helper()
	dial := v.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socket, err := dial(v.tb.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", v.Port))
	v.must(err)
	return socket
}

// NativeSession is on a connection of its own over AMQP 1.0, which ends with the test unless disconnect is called.
func (v *Vhost) NativeSession() (session *native.Session, disconnect func()) {
	return v.NativeSessionOn(v.NativeSocket())
}

// NativeSessionOn is NativeSession for a test that is going to cut the socket.
func (v *Vhost) NativeSessionOn(socket net.Conn) (session *native.Session, disconnect func()) {
	v.tb.Helper()
	conn, err := native.NewConn(v.tb.Context(), socket, &native.ConnOptions{SASLType: native.SASLTypePlain("guest", "guest"), HostName: "vhost:" + v.Name})
	v.must(err)
	disconnect = func() { _ = conn.Close() }
	v.tb.Cleanup(disconnect)
	session, err = conn.NewSession(v.tb.Context(), nil)
	v.must(err)
	return session, disconnect
}

// SendNative publishes over AMQP 1.0 to an address, such as "/queues/orders". Each message must be accepted.
func (v *Vhost) SendNative(address string, messages ...*native.Message) {
	v.tb.Helper()
	ctx, cancel := context.WithTimeout(v.tb.Context(), time.Minute)
	defer cancel()
	session, done := v.NativeSession()
	defer done()
	sender, err := session.NewSender(ctx, address, nil)
	v.must(err)
	receipts := make([]native.SendReceipt, len(messages))
	for i, m := range messages {
		receipts[i], err = sender.SendWithReceipt(ctx, m, nil)
		v.must(err)
	}
	for _, receipt := range receipts {
		state, err := receipt.Wait(ctx)
		v.must(err)
		if _, accepted := state.(*native.StateAccepted); !accepted {
			v.tb.Fatalf("%s has answered a message with %T", address, state)
		}
	}
}

// ReceiveNative takes n messages out of a queue over AMQP 1.0. With reject, the queue dead-letters them.
func (v *Vhost) ReceiveNative(queue string, n int, reject bool) []*native.Message {
	v.tb.Helper()
	ctx, cancel := context.WithTimeout(v.tb.Context(), time.Minute)
	defer cancel()
	session, done := v.NativeSession()
	defer done()
	receiver, err := session.NewReceiver(ctx, "/queues/"+queue, &native.ReceiverOptions{Credit: -1})
	v.must(err)
	v.must(receiver.IssueCredit(uint32(n)))
	all := make([]*native.Message, n)
	for i := range all {
		all[i], err = receiver.Receive(ctx, nil)
		v.must(err)
		if reject {
			v.must(receiver.RejectMessage(ctx, all[i], nil))
		} else {
			v.must(receiver.AcceptMessage(ctx, all[i]))
		}
	}
	v.must(receiver.Close(ctx))
	return all
}
