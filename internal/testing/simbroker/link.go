package simbroker

import (
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// server is the broker's end of a link.
type server interface {
	// next returns the size of the first whole request in the input, or 0 if there is none yet. A request that is no
	// step, such as a heartbeat, has no Step.Request.
	next(input []byte) (size int, step Step)
	serve(request []byte, fault FaultKind)
	// ended comes once, when the broker learns that the link has.
	ended()
}

// link is a TCP connection, of which the client has the net.Conn. Its buffers have no bound, so a Write never waits.
type link struct {
	client        *Client
	broker        *Broker
	server        server
	local, peer   *net.TCPAddr
	readable      *sync.Cond
	readDeadline  time.Time
	writeDeadline time.Time
	alarmClock    *time.Timer

	input, output []byte
	// heard is when the client last sent anything.
	heard time.Time
	// pumping means that some goroutine is working through the input. delayed means that the first request in the input
	// has had its step already.
	pumping, delayed bool
	// While inputHolds or outputHolds is above zero, that direction stands still.
	inputHolds, outputHolds    int
	stalled                    bool
	clientClosed, serverClosed bool
}

func newLink(c *Client, port int) *link {
	b := c.broker
	b.lastPort++
	loopback := net.IPv4(127, 0, 0, 1)
	l := &link{
		client: c, broker: b, readable: sync.NewCond(&b.mu), heard: time.Now(),
		local: &net.TCPAddr{IP: loopback, Port: b.lastPort}, peer: &net.TCPAddr{IP: loopback, Port: port},
	}
	b.links = append(b.links, l)
	return l
}

func (l *link) Write(p []byte) (int, error) {
	defer l.broker.enter()()
	switch {
	case l.clientClosed:
		return 0, net.ErrClosed
	case !l.writeDeadline.IsZero() && !time.Now().Before(l.writeDeadline):
		return 0, os.ErrDeadlineExceeded
	case l.stalled:
		return len(p), nil
	case l.serverClosed:
		return 0, syscall.EPIPE
	}
	l.heard = time.Now()
	l.input = append(l.input, p...)
	l.pump()
	return len(p), nil
}

// pump has the server answer each whole request in the input.
func (l *link) pump() {
	if l.pumping {
		return
	}
	l.pumping = true
	defer func() { l.pumping = false }()
	for l.isFlowing() {
		size, step := l.server.next(l.input)
		if size == 0 {
			break
		}
		fault := l.faultAt(step)
		switch fault.Kind {
		case Cut:
			l.cut()
		case Stall:
			l.stalled = true
		case Delay:
			l.delayed = true
			l.hold(&l.inputHolds, fault.For)
		case DelayAnswer:
			l.hold(&l.outputHolds, fault.For)
		}
		if !l.isFlowing() {
			break
		}
		request := l.input[:size:size]
		l.input = l.input[size:]
		l.server.serve(request, fault.Kind)
		if fault.Kind == CutAnswer {
			l.cut()
		}
	}
	if l.clientClosed && l.isFlowing() {
		l.hangUp()
	}
}

func (l *link) isFlowing() bool { return l.inputHolds == 0 && !l.stalled && !l.serverClosed }

func (l *link) faultAt(step Step) Fault {
	if l.delayed || step.Request == "" || l.clientClosed || l.client.onStep == nil {
		l.delayed = false
		return Fault{}
	}
	l.broker.mu.Unlock()
	defer l.broker.enter() // The caller unlocks it.
	return l.client.onStep(step)
}

func (l *link) hold(holds *int, d time.Duration) {
	*holds++
	l.broker.after(d, func() {
		*holds--
		l.readable.Broadcast()
		l.pump()
	})
}

// send queues bytes for the client.
func (l *link) send(p []byte) {
	if !l.stalled && !l.serverClosed && !l.clientClosed {
		l.output = append(l.output, p...)
		l.readable.Broadcast()
	}
}

func (l *link) Read(p []byte) (int, error) {
	defer l.broker.enter()()
	for {
		switch {
		case l.clientClosed:
			return 0, net.ErrClosed
		case l.outputHolds == 0 && len(l.output) > 0:
			n := copy(p, l.output)
			l.output = l.output[n:]
			return n, nil
		case l.outputHolds == 0 && l.serverClosed && !l.stalled:
			return 0, io.EOF
		case !l.readDeadline.IsZero() && !time.Now().Before(l.readDeadline):
			return 0, os.ErrDeadlineExceeded
		}
		l.readable.Wait()
	}
}

// Close leaves the broker to work through what has been written, as a socket's does.
func (l *link) Close() error {
	defer l.broker.enter()()
	l.closeClientEnd()
	l.pump()
	return nil
}

func (l *link) closeClientEnd() {
	l.clientClosed = true
	if l.alarmClock != nil {
		l.alarmClock.Stop()
	}
	l.readable.Broadcast()
}

// hangUp closes the broker's end. The client can still read what has been sent.
func (l *link) hangUp() {
	if l.serverClosed {
		return
	}
	l.serverClosed = true
	l.broker.links = slices.DeleteFunc(l.broker.links, func(other *link) bool { return other == l })
	l.server.ended()
	l.readable.Broadcast()
}

// cut is hangUp with the loss of whatever is under way.
func (l *link) cut() {
	l.output, l.outputHolds, l.stalled = nil, 0, false
	l.hangUp()
}

func (l *link) SetReadDeadline(t time.Time) error {
	defer l.broker.enter()()
	if t.Equal(l.readDeadline) {
		return nil
	}
	l.readDeadline = t
	if l.alarmClock != nil {
		l.alarmClock.Stop()
	}
	if !t.IsZero() {
		l.alarmClock = l.broker.after(time.Until(t), l.readable.Broadcast)
	}
	return nil
}

func (l *link) SetWriteDeadline(t time.Time) error {
	defer l.broker.enter()()
	l.writeDeadline = t
	return nil
}

func (l *link) SetDeadline(t time.Time) error { return l.SetReadDeadline(t) }
func (l *link) LocalAddr() net.Addr           { return l.local }
func (l *link) RemoteAddr() net.Addr          { return l.peer }
