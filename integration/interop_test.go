//go:build interop

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// Each worker in testdata/interop takes three orders from billing. It fails them all while a file
// named outage exists, and the third also for its currency. It appends what it has run to done.

const debianPython = "/usr/bin/python3"

func TestInteropCelery(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		w := newWorkshop(t, v)
		w.launch(debianPython, "-m", "celery", "-A", "shop", "worker", "--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat")
		w.launch(debianPython, "-m", "shop")
		for _, m := range w.explained("celery") {
			if m.Failure.Reason != "rejected" || string(m.Headers["retries"]) == "0" || !strings.Contains(m.Text, `{"currency": "EUR`) {
				t.Errorf("explained as %+v", m)
			}
		}
		w.recovers("[1].currency", "1 EUR retries 0", "2 EUR retries 0", "3 EUR retries 0")
	})
}

func TestInteropRascal(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		w := newWorkshop(t, v)
		w.launch("node", filepath.Join(w.sources, "shop.js"))
		for _, m := range w.explained("rascal") {
			if !strings.Contains(m.Failure.Error, "cannot charge order") || m.Origin.Exchange != "shop" || m.Origin.RoutingKey != "order.placed" {
				t.Errorf("explained as %+v", m)
			}
		}
		w.recovers("currency", "1 EUR key order.placed", "2 EUR key order.placed", "3 EUR key order.placed")
	})
}

type workshop struct {
	*shop
	sources string
}

func newWorkshop(t *testing.T, v *brokertest.Vhost) workshop {
	sources, err := filepath.Abs("testdata/interop")
	if err != nil {
		t.Fatal(err)
	}
	w := workshop{&shop{v, newOperator(t, v), t}, sources}
	declarePlain(t, v, dlq, true, nil)
	w.write("outage", "")
	return w
}

// launch runs a program in the operator's home until the test ends.
func (w workshop) launch(program string, args ...string) {
	var log transcript
	cmd := exec.CommandContext(w.tb.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.home, &log, &log
	cmd.Env = w.with("PYTHONPATH="+w.sources, "PYTHONDONTWRITEBYTECODE=1", "NODE_PATH="+os.Getenv("NODE_PATH")).env
	if err := cmd.Start(); err != nil {
		w.tb.Fatal(err)
	}
	w.tb.Cleanup(func() {
		if _ = cmd.Wait(); w.tb.Failed() {
			w.tb.Logf("%s:\n%s", cmd, &log)
		}
	})
}

// explained waits for the three dead letters, which must be one cause of this convention.
func (w workshop) explained(convention string) []peeked {
	w.tb.Helper()
	w.AwaitDepth(dlq, 3)
	all := w.read("peek", dlq)
	groups := sim.Decode[struct{ Groups []struct{ Count int } }](w.run(0, "groups", dlq, "-o", "json")).Groups
	if len(all) != 3 || len(groups) != 1 || slices.ContainsFunc(all, func(m peeked) bool {
		return m.Failure.Convention != convention || m.Origin.Queue != billing
	}) {
		w.tb.Fatalf("%d causes in %+v", len(groups), all)
	}
	return all
}

// recovers replays after the outage. The third order fails again, and is then corrected.
func (w workshop) recovers(currencyPath string, want ...string) {
	w.tb.Helper()
	if err := os.Remove(filepath.Join(w.home, "outage")); err != nil {
		w.tb.Fatal(err)
	}
	// 4.x restarts a death's count, so Rascal tells two deaths apart only by their second.
	first := time.Now().Unix()
	brokertest.Eventually(w.tb, "the second of the first deaths has passed", func() bool { return time.Now().Unix() > first })
	w.change(0, "replay", dlq, "--all")
	w.AwaitDepth(dlq, 1)
	w.change(0, "replay", dlq, "--all", "--set", currencyPath+"=EUR")
	var done []string
	brokertest.Eventually(w.tb, "the worker has run three orders", func() bool {
		text, _ := os.ReadFile(filepath.Join(w.home, "done")) // It is absent until the first has run.
		done = strings.Split(strings.TrimSpace(string(text)), "\n")
		return len(done) >= len(want)
	})
	if slices.Sort(done); !slices.Equal(done, want) {
		w.tb.Errorf("the worker ran %q, want %q", done, want)
	}
	w.holds(dlq, nil)
}
