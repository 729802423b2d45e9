//go:build faults

package integration

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

var soakLength = flag.Duration("soak", 2*time.Minute, "how long TestFaultWatchSoak has arrivals")

func TestFaultWatchersAreKilled(t *testing.T) {
	t.Run("one", func(t *testing.T) {
		eachWatchedShop(t, func(_ *testing.T, s *shop) {
			neverRecovers(s, 2000, "", []*operator{s.operator}, killedInRuns(s, 8, 700))
		})
	})
	t.Run("one of two hosts", func(t *testing.T) {
		eachWatchedShop(t, func(t *testing.T, s *shop) {
			// Each message is moved four times, which at this rate must fit well within the test's patience.
			neverRecovers(s, 500, "rate = 100", []*operator{s.operator, newOperator(t, s.Vhost)}, killedInRuns(s, 3, 20))
		})
	})
}

// traffic publishes ten orders a second and consumes them, across restarts of the broker. Each fails at
// its first try, and one in fifty at every try.
type traffic struct {
	url string

	mu        sync.Mutex
	confirmed []string
	done      map[string]int
}

// connected calls work on a new channel again and again, until ctx ends.
func (tr *traffic) connected(ctx context.Context, work func(*amqp.Channel)) {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		conn, err := amqp.Dial(tr.url)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		if ch, err := conn.Channel(); err == nil {
			work(ch)
		}
		stop()
		_ = conn.Close()
	}
}

func (tr *traffic) publish(ctx context.Context) {
	next := 0
	tr.connected(ctx, func(ch *amqp.Channel) {
		for err := ch.Confirm(false); err == nil; time.Sleep(100 * time.Millisecond) {
			order := orders(next, 1)[0]
			next++
			var confirm *amqp.DeferredConfirmation
			if confirm, err = ch.PublishWithDeferredConfirm("", billing, false, false, order); err == nil && confirm.Wait() {
				tr.mu.Lock()
				tr.confirmed = append(tr.confirmed, order.MessageId)
				tr.mu.Unlock()
			}
		}
	})
}

// consume sets a failed order aside itself, with a confirm. The broker's own dead-lettering is at most
// once, and drops what is rejected while a quorum queue has no leader.
func (tr *traffic) consume(ctx context.Context) {
	tr.connected(ctx, func(ch *amqp.Channel) {
		deliveries, err := ch.Consume(billing, "", false, false, false, false, nil)
		if err != nil || ch.Confirm(false) != nil {
			return
		}
		for d := range deliveries {
			if isPoison := strings.HasSuffix(d.MessageId, "00") || strings.HasSuffix(d.MessageId, "50"); isPoison || d.Headers["acemq-replay-count"] == nil {
				headers := amqp.Table{"x-error": "gateway timed out", "x-original-queue": billing}
				maps.Copy(headers, d.Headers)
				failed := amqp.Publishing{MessageId: d.MessageId, Headers: headers, Body: d.Body, DeliveryMode: amqp.Persistent}
				if confirm, err := ch.PublishWithDeferredConfirm("", dlq, false, false, failed); err != nil || !confirm.Wait() {
					return
				}
			} else {
				tr.mu.Lock()
				tr.done[d.MessageId]++
				tr.mu.Unlock()
			}
			_ = d.Ack(false) // If it is lost, the order comes again.
		}
	})
}

// stateBytes adds up the state folder. The receipts of parks are apart, as they must last for undo.
func (o *operator) stateBytes() (parks, rest float64) {
	_ = filepath.WalkDir(filepath.Join(o.home, "state"), func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // A folder, or a file that has just gone, counts as empty.
		if header, _, _ := strings.Cut(string(content), "\n"); strings.Contains(header, `"action":"park"`) {
			parks += float64(len(content))
		} else {
			rest += float64(len(content))
		}
		return nil
	})
	return parks, rest
}

func TestFaultWatchSoak(t *testing.T) {
	node := startNode(t, brokertest.Nodes(t)[0].Version, nil)
	s := newShop(t, node.NewVhost(t), "quorum", nil)
	s.Bind(dlq, "dlx", billing)
	s.run(0, "protect", dlq, "--yes")
	hook := newReceiver(t, nil)
	s.write(rulesFile, "version = 1\ninterval = \"2s\"\nkeep_receipts = 10\n"+retrying(`"1s", "2s"`)+hook.on("new-cause"))
	// The harness's own commands are killed after five minutes.
	p := &process{Cmd: exec.CommandContext(t.Context(), binary, "watch", rulesFile, "--yes", "--metrics", "127.0.0.1:0"), tb: t}
	p.Dir, p.Env, p.Stderr = s.home, s.env, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	d := p.asDaemon()

	tr := &traffic{url: s.URL(), done: map[string]int{}}
	arriving, stopArrivals := context.WithCancel(t.Context())
	defer stopArrivals()
	var publisher sync.WaitGroup
	publisher.Go(func() { tr.publish(arriving) })
	go tr.consume(t.Context())

	const samples = 100
	figures := map[string][]float64{}
	for i, began := 0, time.Now(); i < samples; i++ {
		time.Sleep(time.Until(began.Add(*soakLength * time.Duration(i+1) / samples)))
		if i == 45 || i == 60 {
			down := time.Now()
			if i == 45 {
				node.script(t, "kill")
				node.script(t, "start")
			} else {
				node.script(t, "ctl", "stop_app")
				node.script(t, "ctl", "start_app")
			}
			began = began.Add(time.Since(down))
		}
		metrics := d.metrics()
		for _, name := range []string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
			figures[name] = append(figures[name], metrics[name])
		}
		var channels []struct{}
		s.API("GET", "channels?columns=name", "", &channels)
		_, state := s.stateBytes()
		figures["channels"], figures["state_bytes"] = append(figures["channels"], float64(len(channels))), append(figures["state_bytes"], state)
	}
	stopArrivals()
	publisher.Wait()
	for range 3 { // Twice more for what is out on a retry.
		d.passes(3)
		d.shows(s.series("acemq_dead_letters"), 0)
	}
	cpu := d.metrics()["process_cpu_seconds_total"]
	d.stop()

	// Each figure may grow by a share and an amount. The amounts are what a visit in progress adds.
	for name, slack := range map[string][2]float64{
		"process_resident_memory_bytes": {0.15, 0}, "go_goroutines": {0, 15}, "process_open_fds": {0, 8}, "channels": {0, 3}, "state_bytes": {0.5, 0},
	} {
		median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
		early, late := median(figures[name][20:45]), median(figures[name][75:])
		t.Logf("%s: %.0f before the restarts, %.0f in the last quarter, at most %.0f", name, early, late, slices.Max(figures[name]))
		if early == 0 || late > early*(1+slack[0])+slack[1] {
			t.Errorf("%s is not flat: %.0f", name, figures[name])
		}
	}
	tr.reckon(s)
	parks, _ := s.stateBytes()
	t.Logf("%.0f bytes of receipts of parks; %.1f s of processor time", parks, cpu)
	hook.gets(t, 1)
}

// reckon fails the test unless each order has succeeded or is parked. A restart makes the consumer's own
// duplicates too, so those are only counted.
func (tr *traffic) reckon(s *shop) {
	parkedIDs := ledger.Of(idsOf(s.Drain(parked)))
	tr.mu.Lock()
	defer tr.mu.Unlock()
	twice := 0
	for _, id := range tr.confirmed {
		if ends := tr.done[id] + parkedIDs[id]; ends == 0 {
			s.tb.Errorf("%s is lost", id)
		} else if ends > 1 {
			twice++
		}
	}
	s.tb.Logf("%d orders: %d parked, %d arrived twice", len(tr.confirmed), len(parkedIDs), twice)
}

func TestFaultWatchWaitsOutAnAlarm(t *testing.T) {
	node := startNode(t, brokertest.Nodes(t)[0].Version, nil)
	s := newShop(t, node.NewVhost(t), "classic", nil)
	s.fail(billing, orders(0, 5)...)
	s.write(rulesFile, briskly+retrying(`"0s"`))
	node.script(t, "ctl", "set_vm_memory_high_watermark", "0.0001")
	brokertest.Eventually(t, "the alarm is on", func() bool {
		status, _ := fetch(t, strings.Replace(s.ManagementURL(), "//", "//guest:guest@", 1)+"/api/health/checks/alarms")
		return status == http.StatusServiceUnavailable
	})
	s.passOnce(3, "transient stay 5").Says("memory alarm")
	d := s.watching()
	d.passes(3)
	node.script(t, "ctl", "set_vm_memory_high_watermark", "0.6")
	d.shows(`acemq_actions_total{action="replay",rule="transient"}`, 5)
	d.stop()
	s.holds(billing, ids(5))
}

func TestFaultWatchingIdleQueuesCostsLittle(t *testing.T) {
	const count, window, mostOfACore = 1000, 30 * time.Second, 0.02
	s := newShop(t, startNode(t, brokertest.Nodes(t)[0].Version, nil).NewVhost(t), "classic", nil)
	for n := range count {
		name := fmt.Sprintf("service-%d.dlq", n)
		s.Queue(name, "classic", nil)
		if n%10 == 0 {
			s.Publish("", name, orders(n, 1)...)
		}
	}
	hook := newReceiver(t, nil)
	for _, interval := range []string{"30s", "5s", "1s"} {
		s.write(rulesFile, fmt.Sprintf("version = 1\ninterval = %q\n", interval)+retrying(`"1m"`, `where = 'error contains "timed out"'`)+hook.on("deeper-than", "count = 5"))
		d := s.watching()
		brokertest.Eventually(t, "the first pass has ended", func() bool { return d.metrics()["acemq_last_pass_timestamp_seconds"] > 0 })
		before, began := d.metrics(), time.Now()
		time.Sleep(2*window + 5*time.Second) // It takes in a survey of the vhost.
		after := d.metrics()
		share := (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / time.Since(began).Seconds()
		looks := after["acemq_looks_total"] - before["acemq_looks_total"]
		t.Logf("every %s: %.2f%% of a core, %.0f MiB, %.0f looks after the first %.0f", interval, 100*share, after["process_resident_memory_bytes"]/(1<<20), looks, before["acemq_looks_total"])
		if share > mostOfACore || looks > 0 || before["acemq_looks_total"] != count/10 {
			t.Errorf("every %s: that is too much", interval)
		}
		d.stop()
	}
	// The broker's own count: each watcher has had each message once, at its start. The first has also had it in the
	// sample that tells the protocol.
	var q struct {
		Stats struct {
			Taken int `json:"deliver_get"`
		} `json:"message_stats"`
	}
	if s.API("GET", "queues/"+s.Name+"/service-0.dlq", "", &q); q.Stats.Taken > 4 {
		t.Errorf("the broker has delivered a message %d times", q.Stats.Taken)
	}
}
