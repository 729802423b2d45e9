package integration

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

// A run's connections, by a part of the name that each gives itself.
const (
	holdLine    = ": holding "
	publishLine = ", run "
	controlLine = ": control"
)

// relay gives each connection to a port a toxiproxy of its own, so that one can fail alone.
type relay struct {
	tb       testing.TB
	listener net.Listener

	mu    sync.Mutex
	lines []*line
}

type line struct {
	proxy *toxiproxy.Proxy
	// greeting is the start of what the client sent.
	greeting transcript
	heard    int
	// halfOpen keeps the broker from learning that the client has hung up.
	halfOpen atomic.Bool
}

func newRelay(tb testing.TB, port int) *relay {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	r := &relay{tb: tb, listener: listener}
	tb.Cleanup(r.close)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, &line{proxy: toxiproxy.NewProxy(server, "line", "127.0.0.1:0", fmt.Sprint("127.0.0.1:", port))})
		}
	}()
	return r
}

// relayed returns the operator with a relay between them and the broker's AMQP port.
func (s *shop) relayed() (*operator, *relay) {
	r := newRelay(s.tb, s.Port)
	return s.with(fmt.Sprintf("ACEMQ_URL=amqp://guest:guest@%s/%s", r.listener.Addr(), s.Name)), r
}

func (r *relay) serve(client net.Conn, l *line) {
	defer client.Close()
	if l.proxy.Start() != nil {
		return
	}
	r.mu.Lock()
	r.lines = append(r.lines, l)
	r.mu.Unlock()
	proxied, err := new(net.Dialer).DialContext(r.tb.Context(), "tcp", l.proxy.Listen)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(proxied, io.TeeReader(client, l))
		if !l.halfOpen.Load() {
			_ = proxied.Close()
		}
	}()
	_, _ = io.Copy(client, proxied)
}

func (l *line) Write(p []byte) (int, error) {
	if l.heard > 1024 {
		return len(p), nil
	}
	l.heard += len(p)
	return l.greeting.Write(p)
}

// named returns the connections so far that have role in their name.
func (r *relay) named(role string) (lines []*line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.lines {
		if strings.Contains(l.greeting.String(), role) {
			lines = append(lines, l)
		}
	}
	return lines
}

func (r *relay) newest(role string) *line {
	r.tb.Helper()
	lines := r.named(role)
	if len(lines) == 0 {
		r.tb.Fatalf("no connection has %q in its name", role)
	}
	return lines[len(lines)-1]
}

func (r *relay) cut(role string) { r.newest(role).proxy.Stop() }

// stall drops all that is sent "upstream" to the broker or "downstream" from it, and closes nothing.
func (r *relay) stall(role string, directions ...string) {
	r.tb.Helper()
	l := r.newest(role)
	for _, direction := range directions {
		toxic := fmt.Sprintf(`{"type":"timeout","stream":%q,"attributes":{"timeout":0}}`, direction)
		if _, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
			r.tb.Fatal(err)
		}
	}
}

// close cuts every connection and refuses new ones.
func (r *relay) close() {
	_ = r.listener.Close()
	for _, l := range r.named("") {
		l.proxy.Stop()
	}
}
