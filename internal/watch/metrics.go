package watch

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/acemq/acemq-tui/internal/engine/protect"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// mostLabelledQueues bounds the queues that have series of their own. The others are summed under empty labels.
const mostLabelledQueues = 2000

// Each label's value is a name from the broker or the rules file, or one of a fixed few. None comes from a message.
var (
	queueLabels = []string{"vhost", "queue"}
	depthDesc   = prometheus.NewDesc("acemq_dead_letters", "Messages in a watched queue, held or not.", queueLabels, nil)
	oldestDesc  = prometheus.NewDesc("acemq_oldest_dead_letter_seconds", "Time since the first failure of a queue's oldest message.", queueLabels, nil)
	stuckDesc   = prometheus.NewDesc("acemq_stuck_dead_letters", "Messages that are due, and that a guard or a missing target keeps back.", queueLabels, nil)
	skippedDesc = prometheus.NewDesc("acemq_queue_skipped", "1 for a queue that passes do not cover in full.", []string{"vhost", "queue", "reason"}, nil)
	lapsedDesc  = prometheus.NewDesc("acemq_protection_lapsed", "1 for a queue whose protection is undone, contested or stale.", []string{"vhost", "queue", "kind"}, nil)
	lagDesc     = prometheus.NewDesc("acemq_stream_lag", "Offsets between the one that a consumer has stored and the end of a stream.", []string{"vhost", "stream", "consumer"}, nil)
	pausedDesc  = prometheus.NewDesc("acemq_rule_paused", "Targets for which a rule is paused.", []string{"rule"}, nil)
)

// metrics is safe for concurrent use.
type metrics struct {
	registry                                     *prometheus.Registry
	actions, alerts, passes                      *prometheus.CounterVec
	looks, inDoubt                               prometheus.Counter
	lastPass, passLength, interval, reloadFailed prometheus.Gauge

	mu sync.Mutex
	// vhosts has the queues of each vhost that was reached in its last pass.
	vhosts map[string][]queueFigures
	lags   map[string]lagFigures
	rules  []string
	// missing are the queues that the file names, and that no vhost has.
	missing []Gap
	// failing means that the last pass did not get through every vhost.
	failing bool
}

// queueFigures is a copy of what the metrics show of a queue.
type queueFigures struct {
	source.Place
	depth, stuck int
	oldest       time.Time
	gap          GapKind
	lapse        protect.LapseKind
	pauses       []pause
}

func newMetrics(unsentAlerts func() int) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), vhosts: map[string][]queueFigures{}, lags: map[string]lagFigures{}}
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return register.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m.actions = counters("acemq_actions_total", "Messages that a rule has moved.", "rule", "action")
	m.alerts = counters("acemq_alerts_total", "Tries at delivering an alert.", "outcome")
	m.passes = counters("acemq_passes_total", "Passes that have ended.", "outcome")
	m.looks = counters("acemq_looks_total", "Times that a pass has taken a queue's messages.").WithLabelValues()
	m.inDoubt = counters("acemq_in_doubt_total", "Messages that may have arrived twice.").WithLabelValues()
	m.lastPass = gauge("acemq_last_pass_timestamp_seconds", "When the last pass ended that reached every vhost.")
	m.passLength = gauge("acemq_last_pass_duration_seconds", "How long that pass took.")
	m.interval = gauge("acemq_interval_seconds", "The interval of the rules in force.")
	m.reloadFailed = gauge("acemq_reload_failed", "1 if the last reload was refused, and older rules are in force.")
	register.NewGaugeFunc(prometheus.GaugeOpts{Name: "acemq_unsent_alerts", Help: "Alerts that wait to be delivered."},
		func() float64 { return float64(unsentAlerts()) })

	// A counter that starts at 0 lets Prometheus see its first step.
	for _, outcome := range []alert.Delivery{alert.Sent, alert.Failed, alert.Dropped} {
		m.alerts.WithLabelValues(string(outcome))
	}
	m.passes.WithLabelValues("done")
	m.passes.WithLabelValues("failed")
	return m
}

// adopt drops the series of rules that are gone, so that reloads do not add up.
func (m *metrics) adopt(file *rules.File) {
	var names []string
	for _, r := range file.Rules {
		names = append(names, r.Name)
		for _, action := range r.Actions() {
			m.countActions(r.Name, action, 0)
		}
	}
	m.interval.Set(file.Interval.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range m.rules {
		if !slices.Contains(names, name) {
			m.actions.DeletePartialMatch(prometheus.Labels{"rule": name})
		}
	}
	m.rules = names
}

func (m *metrics) countActions(rule string, action rules.Action, moved int) {
	m.actions.WithLabelValues(rule, string(action)).Add(float64(moved))
}

func (m *metrics) countAlert(outcome alert.Delivery) { m.alerts.WithLabelValues(string(outcome)).Inc() }

func (m *metrics) showReload(err error) {
	if err != nil {
		m.reloadFailed.Set(1)
	} else {
		m.reloadFailed.Set(0)
	}
}

func (m *metrics) showPass(began time.Time, done bool) {
	if done {
		m.passes.WithLabelValues("done").Inc()
		m.passLength.Set(time.Since(began).Seconds())
		m.lastPass.SetToCurrentTime()
	} else {
		m.passes.WithLabelValues("failed").Inc()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failing = !done
}

func (m *metrics) showQueues(s *vhostState) {
	figures := make([]queueFigures, len(s.names))
	for i, name := range s.names {
		q := s.queues[name]
		figures[i] = queueFigures{Place: q.Place, depth: q.depth(), stuck: len(q.stuck), oldest: q.oldest, lapse: q.lapse, pauses: slices.Clone(q.pauses)}
		if q.gap != nil {
			figures[i].gap = q.gap.Kind
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.vhosts[s.vhost], m.lags[s.vhost] = figures, s.lags.figures()
}

func (m *metrics) showMissing(gaps []Gap) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A name may be missing for several reasons, and has one series.
	gaps = slices.SortedFunc(slices.Values(gaps), func(a, b Gap) int { return strings.Compare(a.Queue, b.Queue) })
	gaps = slices.CompactFunc(gaps, func(a, b Gap) bool { return a.Queue == b.Queue })
	m.missing = gaps[:min(len(gaps), mostLabelledQueues)]
}

// forget drops a vhost's figures. Those of one that is out of reach would pass for current.
func (m *metrics) forget(vhost string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.vhosts, vhost)
	delete(m.lags, vhost)
}

func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{depthDesc, oldestDesc, stuckDesc, skippedDesc, lapsedDesc, lagDesc, pausedDesc} {
		descriptions <- d
	}
}

func (m *metrics) Collect(series chan<- prometheus.Metric) {
	show := func(d *prometheus.Desc, value float64, labels ...string) {
		for i := range labels {
			labels[i] = strings.ToValidUTF8(labels[i], "\uFFFD")
		}
		series <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	queues, missing, paused := m.snapshot()
	for _, gap := range missing {
		show(skippedDesc, 1, gap.Vhost, gap.Queue, string(gap.Kind))
	}
	for rule, targets := range paused {
		show(pausedDesc, float64(targets), rule)
	}
	m.mu.Lock()
	lags := maps.Clone(m.lags)
	m.mu.Unlock()
	for vhost, figures := range lags {
		for _, gap := range figures.unread {
			show(skippedDesc, 1, vhost, gap.Queue, string(gap.Kind))
		}
		for _, o := range figures.offsets {
			show(lagDesc, float64(o.Lag), vhost, o.Stream, o.Consumer)
		}
	}
	for _, q := range bounded(queues) {
		show(depthDesc, float64(q.depth), q.Vhost, q.Queue)
		if q.depth == 0 {
			show(oldestDesc, 0, q.Vhost, q.Queue)
		} else if !q.oldest.IsZero() {
			show(oldestDesc, time.Since(q.oldest).Seconds(), q.Vhost, q.Queue)
		}
		if q.stuck > 0 {
			show(stuckDesc, float64(q.stuck), q.Vhost, q.Queue)
		}
		if q.gap != "" {
			show(skippedDesc, 1, q.Vhost, q.Queue, string(q.gap))
		}
		if q.lapse != "" {
			show(lapsedDesc, 1, q.Vhost, q.Queue, string(q.lapse))
		}
	}
}

func (m *metrics) snapshot() (queues []queueFigures, missing []Gap, pausedByRule map[string]int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pausedByRule = map[string]int{}
	for _, vhost := range slices.Sorted(maps.Keys(m.vhosts)) {
		queues = append(queues, m.vhosts[vhost]...)
	}
	for _, rule := range m.rules {
		pausedByRule[rule] = 0
	}
	for _, q := range queues {
		for _, p := range q.pauses {
			if _, inForce := pausedByRule[p.Rule]; inForce {
				pausedByRule[p.Rule]++
			}
		}
	}
	return queues, m.missing, pausedByRule
}

// bounded keeps the deepest queues, and sums the rest.
func bounded(queues []queueFigures) []queueFigures {
	if len(queues) <= mostLabelledQueues {
		return queues
	}
	slices.SortStableFunc(queues, func(a, b queueFigures) int { return b.depth - a.depth })
	var rest queueFigures
	for _, q := range queues[mostLabelledQueues:] {
		rest.depth += q.depth
		rest.stuck += q.stuck
		rest.oldest = rules.Earlier(rest.oldest, q.oldest)
	}
	return append(queues[:mostLabelledQueues], rest)
}

func (m *metrics) serveHealth(w http.ResponseWriter, _ *http.Request) {
	m.mu.Lock()
	reached, failing := len(m.vhosts) > 0, m.failing
	m.mu.Unlock()
	switch {
	case failing:
		http.Error(w, "the last pass failed; the log says why", http.StatusServiceUnavailable)
	case !reached:
		http.Error(w, "starting", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ok")
	}
}

// Handler serves /metrics, and the health check at /healthz and /health.
func (w *Watcher) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(w.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", w.metrics.serveHealth)
	return mux
}
