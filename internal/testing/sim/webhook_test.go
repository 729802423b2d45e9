package sim_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// channels has each test's webhook by its host, so that no request needs a network.
var channels sync.Map

type channelTransport struct{}

func (channelTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c, exists := channels.Load(r.URL.Host)
	if !exists {
		return nil, fmt.Errorf("no test has the host %s", r.URL.Host)
	}
	response := httptest.NewRecorder()
	c.(*channel).ServeHTTP(response, r)
	return response.Result(), nil
}

var routeToChannels = sync.OnceFunc(func() { http.DefaultTransport.(*http.Transport).RegisterProtocol("http", channelTransport{}) })

// channel is a webhook.
type channel struct {
	t    *testing.T
	host string

	mu sync.Mutex
	// refuse, if set, may answer a request, and reports whether it has.
	refuse   func(w http.ResponseWriter, body string) bool
	requests []time.Time
	taken    []string
}

func newChannel(t *testing.T) *channel {
	routeToChannels()
	c := &channel{t: t, host: strings.ToLower(rand.Text()) + ".invalid"}
	channels.Store(c.host, c)
	return c
}

func (c *channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests = append(c.requests, time.Now())
	if c.refuse == nil || !c.refuse(w, string(body)) {
		c.taken = append(c.taken, string(body))
	}
}

func (c *channel) refusing(refuse func(w http.ResponseWriter, body string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refuse = refuse
}

func answering(status int, retryAfter string) func(http.ResponseWriter, string) bool {
	return func(w http.ResponseWriter, _ string) bool {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
		return true
	}
}

func (c *channel) calls() []time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// on is an alert that goes to the channel. more has further keys.
func (c *channel) on(event string, more ...string) string {
	return fmt.Sprintf("[[alerts]]\non = %q\nwebhook = 'http://%s/'\n%s\n", event, c.host, strings.Join(more, "\n"))
}

func (c *channel) take() (bodies []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bodies, c.taken = c.taken, nil
	return bodies
}

// hears lets time pass, and fails the test unless what has come since its last call is one message for each text.
func (c *channel) hears(within time.Duration, texts ...string) {
	c.t.Helper()
	time.Sleep(within)
	if got := c.take(); !slices.EqualFunc(got, texts, strings.Contains) {
		c.t.Fatalf("the channel has heard:\n%s\nwant %q", strings.Join(got, "\n"), texts)
	}
}

// outage is a world with dead-letter queues named q0.dlq and so on. Its watchers make a pass every 30 seconds.
type outage struct {
	*sim.World
	*channel
}

func withQueues(t *testing.T, count int, test func(t *testing.T, e outage)) {
	t.Helper()
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		for n := range count {
			w.Queue(nth(n), "classic", nil)
		}
		test(t, outage{w, newChannel(t)})
	})
}

func nth(n int) string { return fmt.Sprintf("q%d.dlq", n) }

// fill adds two failures to each queue from first up to end.
func (e outage) fill(first, end int, why string) {
	for n := first; n < end; n++ {
		for range 2 {
			e.Broker.Publish(e.Name, "", nth(n), amqp.Publishing{Headers: amqp.Table{"x-error": why}, Body: []byte(rand.Text())})
		}
	}
}

func (e outage) drain(first, end int) {
	ch := e.Channel()
	defer ch.Close()
	for n := first; n < end; n++ {
		if _, err := ch.QueuePurge(nth(n), false); err != nil {
			e.t.Fatal(err)
		}
	}
}

// watching starts a watcher, and returns what stops it.
func watching(m *sim.Machine, rules string) (stop func() sim.Output) {
	c := m.Command("watch", m.Write("rules.toml", "version = 1\n"+rules), "--yes").Start()
	return func() sim.Output {
		c.Interrupt()
		return c.Wait().Exits(0)
	}
}

func passOnce(m *sim.Machine, code int, rules string, args ...string) sim.Output {
	return m.Run(code, append([]string{"watch", m.Write("rules.toml", "version = 1\n"+rules), "--yes", "--once"}, args...)...)
}
