package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const (
	parked    = "orders.parked"
	rulesFile = "rules.toml"
	// briskly starts a rules file whose passes keep a test short.
	briskly = "version = 1\ninterval = \"200ms\"\n"
)

// retrying is a rule that replays everything, and then parks it. more has further keys.
func retrying(backoff string, more ...string) string {
	return fmt.Sprintf("[[rules]]\nname = \"transient\"\nqueues = [\"*.dlq\"]\naction = \"replay\"\nbackoff = [%s]\nthen = \"park\"\n%s\n", backoff, strings.Join(more, "\n"))
}

// ruleFor is a rule for the messages that match a filter.
func ruleFor(name, where, action string) string {
	return fmt.Sprintf("[[rules]]\nname = %q\nqueues = [\"*.dlq\"]\nwhere = '%s'\naction = %q\n", name, where, action)
}

// eachWatchedShop is eachShop with no delivery limit on the dead-letter queue, as after protect.
func eachWatchedShop(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Helper()
	eachShop(t, func(t *testing.T, s *shop) {
		s.run(0, "protect", dlq, "--yes")
		test(t, s)
	})
}

// erring returns orders that say why they failed.
func erring(first, count int, why string) []amqp.Publishing {
	all := orders(first, count)
	for i := range all {
		all[i].Headers = amqp.Table{"x-error": why}
	}
	return all
}

// daemon is a watcher that is running.
type daemon struct {
	*process
	address string
}

var servingAt = regexp.MustCompile(`"msg":"serving metrics","address":"([^"]+)"`)

// watching starts a watcher on the operator's rules file, and returns once its metrics can be read.
func (o *operator) watching(args ...string) *daemon {
	o.tb.Helper()
	return o.start(append([]string{"watch", rulesFile, "--yes", "--metrics", "127.0.0.1:0"}, args...)...).asDaemon()
}

func (p *process) asDaemon() *daemon {
	p.tb.Helper()
	p.tb.Cleanup(func() {
		if log := p.stderr.String(); p.tb.Failed() {
			p.tb.Logf("the watcher's log ends:\n%s", log[max(len(log)-6000, 0):])
		}
	})
	d := &daemon{process: p}
	d.logs("serving metrics")
	d.address = servingAt.FindStringSubmatch(p.stderr.String())[1]
	return d
}

func (d *daemon) logs(text string) {
	d.tb.Helper()
	brokertest.Eventually(d.tb, "the watcher logs "+text, func() bool { return strings.Contains(d.stderr.String(), text) })
}

// fetch returns 0 for a server that does not answer.
func fetch(tb testing.TB, url string) (status int, body string) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	if err != nil {
		tb.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body) // A body that is cut short fails the caller's check.
	return response.StatusCode, string(content)
}

func (d *daemon) health() int {
	status, _ := fetch(d.tb, "http://"+d.address+"/healthz")
	return status
}

// metrics returns each series by its name and labels, as they are printed.
func (d *daemon) metrics() map[string]float64 {
	_, page := fetch(d.tb, "http://"+d.address+"/metrics")
	series := map[string]float64{}
	for line := range strings.Lines(page) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			series[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return series
}

func (d *daemon) shows(series string, want float64) {
	d.tb.Helper()
	brokertest.Eventually(d.tb, fmt.Sprint(series, " is ", want), func() bool {
		value, present := d.metrics()[series]
		return present && value == want
	})
}

// passes waits until so many more passes have ended.
func (d *daemon) passes(n float64) {
	d.tb.Helper()
	const done = `acemq_passes_total{outcome="done"}`
	before := d.metrics()[done]
	brokertest.Eventually(d.tb, fmt.Sprint(n, " more passes have ended"), func() bool { return d.metrics()[done] >= before+n })
}

func (d *daemon) stop() output {
	d.tb.Helper()
	_ = d.Process.Signal(syscall.SIGTERM)
	return d.wait().Exits(0)
}

func (d *daemon) kill() {
	_ = d.Process.Kill()
	d.wait()
}

// series names the dead-letter queue's series of a metric.
func (s *shop) series(metric string) string {
	return fmt.Sprintf("%s{queue=%q,vhost=%q}", metric, dlq, s.Name)
}

// service is a consumer that notes when it gets each message.
type service struct {
	mu    sync.Mutex
	tries map[string][]time.Time
}

// serve runs a consumer until the test ends. handle settles each delivery; a failure shows in the depths.
func (s *shop) serve(queue string, handle func(*amqp.Channel, amqp.Delivery)) *service {
	ch := s.Channel()
	deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		s.tb.Fatal(err)
	}
	c := &service{tries: map[string][]time.Time{}}
	go func() {
		for d := range deliveries {
			c.mu.Lock()
			c.tries[d.MessageId] = append(c.tries[d.MessageId], time.Now())
			c.mu.Unlock()
			handle(ch, d)
		}
	}()
	return c
}

func rejecting(_ *amqp.Channel, d amqp.Delivery) { _ = d.Reject(false) }

func (c *service) log() map[string][]time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.tries)
}

func (c *service) total() (n int) {
	for _, times := range c.log() {
		n += len(times)
	}
	return n
}

// triedEach fails the test unless each of so many orders was delivered so many times.
func (c *service) triedEach(tb testing.TB, count, tries int) {
	tb.Helper()
	log := c.log()
	for _, id := range ids(count) {
		if len(log[id]) != tries {
			tb.Fatalf("%s was delivered %d times, want %d", id, len(log[id]), tries)
		}
	}
}

// receipt is a line of the history.
type receipt struct {
	Run, Action, State string
	Moved              int
	InDoubt            int `json:"in_doubt_count"`
}

// watchReceipts leaves out the run of a protect.
func (o *operator) watchReceipts() []receipt {
	o.tb.Helper()
	return slices.DeleteFunc(sim.Decode[[]receipt](o.run(0, "history", "-o", "json")), func(r receipt) bool { return r.Action == "protect" })
}

// passReport is the JSON of --once and --dry-run.
type passReport struct {
	Moved, Moving, Stayed int
	Decisions             []struct {
		Queue, Rule, Action string
		Count               int
	}
}

// summary has "rule action count" for each decision.
func (r passReport) summary() string {
	var parts []string
	for _, d := range r.Decisions {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %d", d.Rule, d.Action, d.Count)))
	}
	return strings.Join(parts, "; ")
}

// passOnce makes one pass, and fails the test unless it exits with code and decides as the summary says.
func (o *operator) passOnce(code int, summary string, args ...string) output {
	o.tb.Helper()
	out := o.run(code, append([]string{"watch", rulesFile, "--once", "--yes", "-o", "json"}, args...)...)
	if got := sim.Decode[passReport](out).summary(); got != summary {
		o.tb.Fatalf("the pass decided %q, want %q: %s", got, summary, out)
	}
	return out
}

// hangingUp returns the address of a server that closes each connection at once.
func hangingUp(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// receiver is a webhook.
type receiver struct {
	url string

	mu       sync.Mutex
	received []webhookAlert
	// resolved has the messages that tell of an end, which are not among the received.
	resolved []webhookAlert
}

type webhookAlert struct {
	ID, Text, Event, Queue, Cause, Rule, Target string
	Count                                       int
	body                                        string
}

const webhookSecret = "T0P-S3CRET"

// newReceiver answers each request as answer says, or with 200 if that is nil. It notes those that get a 200.
func newReceiver(tb testing.TB, answer func(*http.Request) int) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		a := webhookAlert{body: string(body)}
		if err := json.Unmarshal(body, &a); err != nil || a.Text == "" || request.Header.Get("Content-Type") != "application/json" {
			tb.Errorf("Slack would refuse %s: %v", body, err)
		}
		if answer != nil {
			if status := answer(request); status != http.StatusOK {
				w.WriteHeader(status)
				return
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if a.Event == "resolved" {
			r.resolved = append(r.resolved, a)
		} else {
			r.received = append(r.received, a)
		}
	}))
	tb.Cleanup(server.Close)
	r.url = server.URL + "/services/" + webhookSecret
	return r
}

// on is an alert that goes to the receiver. more has further keys.
func (r *receiver) on(event string, more ...string) string {
	return fmt.Sprintf("[[alerts]]\non = %q\nwebhook = %q\n%s\n", event, r.url, strings.Join(more, "\n"))
}

func (r *receiver) alerts() []webhookAlert {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.received)
}

// resolves waits for one more message that tells of an end, and fails the test unless it has the text.
func (r *receiver) resolves(tb testing.TB, text string) {
	tb.Helper()
	var all []webhookAlert
	brokertest.Eventually(tb, "the receiver hears of an end", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		all, r.resolved = r.resolved, nil
		return len(all) > 0
	})
	if len(all) != 1 || !strings.Contains(all[0].Text, text) {
		tb.Fatalf("the receiver has %+v, want %q", all, text)
	}
}

// gets waits for so many alerts in all, and fails the test if there are more.
func (r *receiver) gets(tb testing.TB, count int) []webhookAlert {
	tb.Helper()
	brokertest.Eventually(tb, fmt.Sprint("the receiver has ", count, " alerts"), func() bool { return len(r.alerts()) >= count })
	got := r.alerts()
	if len(got) != count {
		tb.Fatalf("the receiver has %+v, want %d alerts", got, count)
	}
	return got
}
