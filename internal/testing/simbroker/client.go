package simbroker

import (
	"context"
	"net"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Step is one request of a client's, just before the broker acts on it.
type Step struct {
	// Request is an AMQP method such as "basic.ack", or "GET" or "PUT" and the first part of a path, as in "GET queues".
	Request string
	// Connection is the name that the client gave its AMQP connection.
	Connection string
}

// Fault is what goes wrong at a step. The zero Fault is nothing.
type Fault struct {
	Kind FaultKind
	// For is the length of a delay.
	For time.Duration
}

// FaultKind is a way in which a step can go wrong.
type FaultKind string

// The kinds of fault.
const (
	// Cut ends the connection before the request has arrived, and CutAnswer once it has been carried out.
	Cut       FaultKind = "cut"
	CutAnswer FaultKind = "cut before the answer"
	// Delay holds up the request and all behind it, and DelayAnswer all that the broker sends.
	Delay       FaultKind = "delay"
	DelayAnswer FaultKind = "delayed answer"
	// Stall lets nothing more through either way, and tells neither end.
	Stall FaultKind = "stall"
	// Nack refuses a publish. It does nothing to any other request.
	Nack FaultKind = "nack"
	// TakeBack closes the connection's first channel that holds messages, as the consumer timeout does.
	TakeBack FaultKind = "consumer timeout"
)

// Client is one process's way to the broker.
type Client struct {
	broker *Broker
	onStep func(Step) Fault
	gone   bool
}

// NewClient returns a client for which onStep, unless it is nil, decides what goes wrong.
//
// onStep may be called from several goroutines at once. It may do anything to the broker, so a test can purge a
// queue between two requests. It must not wait for time to pass, since its caller has mutexes locked.
func (b *Broker) NewClient(onStep func(Step) Fault) *Client {
	return &Client{broker: b, onStep: onStep}
}

// Dial connects to the broker's Port or the one after it. Nothing listens on any other.
func (c *Client) Dial(_ context.Context, network, address string) (net.Conn, error) {
	b := c.broker
	defer b.enter()()
	_, written, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(written)
	if c.gone || b.down || port != Port && port != Port+1 {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	l := newLink(c, port)
	if port == Port {
		l.server = newConnection(l)
	} else {
		l.server = apiServer{l}
	}
	return l, nil
}

// Close closes the connections that the client has left open, and lets it make no more.
func (c *Client) Close() {
	defer c.broker.enter()()
	for _, l := range c.leave() {
		l.closeClientEnd()
		l.pump()
	}
}

// Kill is Close with the loss of whatever is under way. It calls also at the same moment, as far as the broker
// or the client's connections can tell.
func (c *Client) Kill(also func()) {
	defer c.broker.enter()()
	also()
	for _, l := range c.leave() {
		l.cut()
	}
}

// Vanish is Kill for a machine that has lost its power. The broker keeps the connections, and what they hold, until it
// misses their heartbeats.
func (c *Client) Vanish(also func()) {
	defer c.broker.enter()()
	also()
	for _, l := range c.leave() {
		l.stalled = true
		l.closeClientEnd()
	}
}

func (c *Client) leave() []*link {
	c.gone = true
	return slices.DeleteFunc(slices.Clone(c.broker.links), func(l *link) bool { return l.client != c })
}
