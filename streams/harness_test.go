package streams_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	streammessage "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

// closedPort is a port on which nothing listens: scripts/broker leaves it free.
func closedPort(v *brokertest.Vhost) string { return fmt.Sprintf("127.0.0.1:%d", v.Port+8) }

func guest(context.Context) (string, error) { return "guest", nil }

func connect(tb testing.TB, v *brokertest.Vhost, changes ...func(*streams.Config)) *streams.Client {
	cfg := streams.Config{
		Broker:  broker.Config{Dial: broker.DialTCP, Addresses: []string{fmt.Sprintf("127.0.0.1:%d", v.Port)}, Vhost: v.Name, User: "guest", Password: guest, Name: "test", Timeout: 15 * time.Second},
		Address: v.StreamAddress(),
		Cluster: topology.Of(management.New(management.Config{URL: v.ManagementURL(), User: "guest", Vhost: v.Name, Password: guest})),
	}
	for _, change := range changes {
		change(&cfg)
	}
	c := streams.New(cfg)
	tb.Cleanup(c.Close)
	return c
}

func at(address string) func(*streams.Config) {
	return func(cfg *streams.Config) { cfg.Address = address }
}

// bothProtocols runs test with the stream port open, and with it closed.
func bothProtocols(t *testing.T, v *brokertest.Vhost, test func(t *testing.T, c *streams.Client)) {
	for name, address := range map[string]string{"stream": v.StreamAddress(), "amqp": closedPort(v)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, connect(t, v, at(address)))
		})
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func resolve(tb testing.TB, c *streams.Client, name, from, to string, last int) streams.Extent {
	tb.Helper()
	r, err := streams.ParseRange(from, to, last, false, time.Now())
	must(tb, err)
	e, err := c.Resolve(tb.Context(), name, r)
	must(tb, err)
	return e
}

// drain reads until an error that is final; io.EOF is returned as nil.
func drain(tb testing.TB, r *streams.Reader) (all []*message.Message, unreadable []int64, _ error) {
	defer r.Close()
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	for {
		m, err := r.Next(ctx)
		switch fault, ok := errors.AsType[*streams.UnreadableError](err); {
		case ok:
			unreadable = append(unreadable, fault.Offset)
		case errors.Is(err, io.EOF):
			return all, unreadable, nil
		case err != nil:
			return all, unreadable, err
		default:
			all = append(all, m)
		}
	}
}

func read(tb testing.TB, c *streams.Client, e streams.Extent) []*message.Message {
	tb.Helper()
	all, unreadable, err := drain(tb, c.Read(e))
	if err != nil || len(unreadable) > 0 {
		tb.Fatalf("after %d messages: %v, unreadable: %v", len(all), err, unreadable)
	}
	return all
}

func numbered(from, n int) []amqp.Publishing {
	all := make([]amqp.Publishing, n)
	for i := range all {
		all[i].Body = fmt.Append(nil, from+i)
	}
	return all
}

// wantBodies checks that the bodies are the numbers from first on, and that there are n.
func wantBodies(tb testing.TB, got []*message.Message, first, n int) {
	tb.Helper()
	if len(got) != n {
		tb.Fatalf("got %d messages, want %d", len(got), n)
	}
	for i, m := range got {
		if body, _, _ := strings.Cut(string(m.Body), " "); body != fmt.Sprint(first+i) || !m.InStream {
			tb.Fatalf("message %d, at offset %d, is %q, want %d", i, m.Offset, body, first+i)
		}
	}
}

func noticed(notices []remedy.Sentence, words string) bool {
	return slices.ContainsFunc(remedy.Texts(notices), func(notice string) bool { return strings.Contains(notice, words) })
}

// environment is the official client, as an application would use it.
func environment(tb testing.TB, v *brokertest.Vhost) *library.Environment {
	tb.Helper()
	env, err := library.NewEnvironment(library.NewEnvironmentOptions().SetHost("127.0.0.1").SetPort(v.Port + 2).SetVHost(v.Name).
		SetAddressResolver(library.AddressResolver{Host: "127.0.0.1", Port: v.Port + 2}).SetWriteBuffer(0).SetReadBuffer(0))
	must(tb, err)
	tb.Cleanup(func() { _ = env.Close() })
	return env
}

// produce publishes to "s" over the stream protocol and waits for the confirms.
func produce(tb testing.TB, env *library.Environment, options *library.ProducerOptions, all ...streammessage.StreamMessage) {
	tb.Helper()
	producer, err := env.NewProducer("s", options)
	must(tb, err)
	defer producer.Close()
	var confirmed atomic.Int64
	confirms := producer.NotifyPublishConfirmation()
	go func() {
		for batch := range confirms {
			for _, status := range batch {
				if status.IsConfirmed() {
					confirmed.Add(1)
				}
			}
		}
	}()
	for batch := range slices.Chunk(all, 250) {
		must(tb, producer.BatchSend(batch))
	}
	brokertest.Eventually(tb, "the stream confirms", func() bool { return confirmed.Load() == int64(len(all)) })
}

func entries(from, n int, padding func() string) []streammessage.StreamMessage {
	all := make([]streammessage.StreamMessage, n)
	for i := range all {
		all[i] = amqp10.NewMessage(fmt.Append(nil, from+i, " ", padding()))
	}
	return all
}

func unpadded() string { return "" }

func batched(compression library.Compression) *library.ProducerOptions {
	return library.NewProducerOptions().SetSubEntrySize(25).SetCompression(compression)
}

// storeOffsets appends n tracking entries to a stream.
func storeOffsets(tb testing.TB, env *library.Environment, stream, consumer string, n int64) {
	tb.Helper()
	for offset := range n {
		must(tb, env.StoreOffset(consumer, stream, offset))
		brokertest.Eventually(tb, "the offset is stored", func() bool {
			got, err := env.QueryOffset(consumer, stream)
			return err == nil && got == offset
		})
	}
}

// forward is a port-forward to a real broker, which a test can cut or freeze.
type forward struct {
	net.Listener
	// cutAfter, if above zero, is how many bytes from the broker each connection carries.
	cutAfter atomic.Int64
	// admit, if above zero, is how many connections are let through.
	admit    atomic.Int64
	accepted atomic.Int64
	frozen   atomic.Bool

	mu    sync.Mutex
	conns []net.Conn
}

func listen(tb testing.TB) net.Listener {
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	must(tb, err)
	return listener
}

func newForward(tb testing.TB, listener net.Listener, target string) *forward {
	f := &forward{Listener: listener}
	tb.Cleanup(f.kill)
	go func() {
		for {
			near, err := f.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(tb.Context(), "tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			f.mu.Lock()
			f.conns = append(f.conns, near, far)
			f.mu.Unlock()
			if n := f.accepted.Add(1); f.admit.Load() > 0 && n > f.admit.Load() {
				_ = near.Close()
			}
			go f.carry(far, near, 0)
			go f.carry(near, far, f.cutAfter.Load())
		}
	}()
	return f
}

func (f *forward) carry(to, from net.Conn, limit int64) {
	var source io.Reader = from
	if limit > 0 {
		source = io.LimitReader(from, limit)
	}
	for buffer := make([]byte, 32<<10); ; {
		n, err := source.Read(buffer)
		if f.frozen.Load() {
			return
		}
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			_, _ = to.Close(), from.Close()
			return
		}
	}
}

func (f *forward) address() string { return f.Addr().String() }

func (f *forward) cutAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, conn := range f.conns {
		_ = conn.Close()
	}
}

func (f *forward) kill() {
	_ = f.Close()
	f.cutAll()
}
