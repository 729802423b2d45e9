//go:build bench

package integration

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var trace = flag.Bool("trace-requests", false, "print what BenchmarkDistant's clients send in each round trip")

// link adds a round-trip time to connections on loopback, and counts the round trips that a client waits for.
//
// What the client sends belongs to the round trip after the latest that it has had an answer from, on any connection.
// So the count is the longest chain of requests, and time that either side spends on other things adds nothing to it.
type link struct {
	b         *testing.B
	roundTrip time.Duration

	mu sync.Mutex
	// answered is the latest round trip from which an answer has reached the client.
	answered int
	// sent names the requests of each round trip, for the trace.
	sent        map[int][]string
	connections int
}

// to returns the address at which a local port is reached over the link.
func (l *link) to(port int) string {
	listener, err := new(net.ListenConfig).Listen(l.b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		l.b.Fatal(err)
	}
	l.b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go l.connect(near, port)
		}
	}()
	return listener.Addr().String()
}

func (l *link) connect(near net.Conn, port int) {
	far, err := new(net.Dialer).DialContext(l.b.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		_ = near.Close()
		return
	}
	l.mu.Lock()
	l.connections++
	number := l.connections
	l.mu.Unlock()
	// asked is the round trip of the latest request to have reached the broker on this connection.
	var asked int
	go l.carry(near, far, func(data []byte) int {
		if name := requestName(data); *trace && name != "" {
			l.sent[l.answered+1] = append(l.sent[l.answered+1], fmt.Sprintf("%d:%s", number, name))
		}
		return l.answered + 1
	}, &asked)
	l.carry(far, near, func([]byte) int { return asked }, &l.answered)
}

// carry delays one direction by half a round trip. It calls stamp as data leaves, and raises latest to that
// stamp as it arrives, both with the link locked.
func (l *link) carry(from, to net.Conn, stamp func([]byte) int, latest *int) {
	type packet struct {
		data      []byte
		roundTrip int
		due       time.Time
	}
	packets := make(chan packet, 1<<14)
	go func() {
		defer close(packets)
		buffer := make([]byte, 256<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			l.mu.Lock()
			p := packet{bytes.Clone(buffer[:n]), stamp(buffer[:n]), time.Now().Add(l.roundTrip / 2)}
			l.mu.Unlock()
			packets <- p
		}
	}()
	defer to.Close()
	for p := range packets {
		time.Sleep(time.Until(p.due))
		l.mu.Lock()
		*latest = max(*latest, p.roundTrip)
		l.mu.Unlock()
		_, _ = to.Write(p.data) // The other direction ends if that side has gone.
	}
}

// count adds the round trips of a client's run to its sample.
func (l *link) count(name string, run func() sample) sample {
	l.mu.Lock()
	before := l.answered + 1 // The last client's goodbye may still be under way.
	l.answered, l.sent, l.connections = before, map[int][]string{}, 0
	l.mu.Unlock()
	s := run()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.roundTrips = l.answered - before
	if *trace {
		fmt.Printf("\n%s, %s, as connection:request\n", l.b.Name(), name)
		for i := range s.roundTrips {
			fmt.Printf("  %3d  %s\n", i+1, strings.Join(slices.Compact(l.sent[before+i+1]), "  "))
		}
	}
	return s
}

// methods are those of AMQP 0-9-1 that a client sends, by class and number.
var methods = map[[2]byte]string{
	{10, 11}: "login", {10, 31}: "tune", {10, 40}: "open", {10, 50}: "close", {20, 10}: "channel.open", {20, 40}: "channel.close",
	{50, 10}: "queue.declare", {60, 10}: "qos", {60, 20}: "consume", {60, 30}: "cancel", {60, 40}: "publish", {60, 70}: "get",
	{60, 80}: "ack", {60, 120}: "nack", {85, 10}: "confirm.select", {90, 10}: "tx.select", {90, 20}: "tx.commit",
}

// performatives are those of AMQP 1.0, by descriptor.
var performatives = map[byte]string{0x10: "open", 0x11: "begin", 0x12: "attach", 0x13: "flow", 0x16: "detach", 0x18: "close", 0x41: "login"}

// requestName names the request with which data begins, or is "".
func requestName(data []byte) string {
	const methodFrame, frameHead = 1, 7
	switch {
	case bytes.HasPrefix(data, []byte("GET ")):
		path, _, _ := bytes.Cut(bytes.Fields(data)[1], []byte("?"))
		return string(path)
	case bytes.HasPrefix(data, []byte("AMQP")):
		return "connect"
	case len(data) < frameHead+4:
		return ""
	case data[0] == methodFrame:
		return methods[[2]byte{data[frameHead+1], data[frameHead+3]}]
	case data[0] == 0 && performatives[data[10]] != "":
		return "1.0/" + performatives[data[10]]
	}
	return ""
}
