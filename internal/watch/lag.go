package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
	"github.com/acemq/acemq-tui/streams"
)

// lags is what a watcher knows of a vhost's streams.
type lags struct {
	gauge *streams.LagGauge
	// listed has the name of every stream, as of the last survey.
	listed []string
	// The rest is of the last pass. offsets are those of the consumers that an alert covers, by stream and consumer.
	offsets map[[2]string]streams.StoredOffset
	// matched has the file's names and globs that mean a stream here, and consumers those that mean a consumer.
	matched, consumers map[string]bool
	// unread are the streams that could not be read.
	unread []Gap
}

func (l *lags) noteStreams(survey *topology.Inventory) {
	l.listed = nil
	for i := range survey.Queues {
		if q := &survey.Queues[i]; q.Type == topology.Stream {
			l.listed = append(l.listed, q.Name)
		}
	}
}

// named returns what a name or a glob may mean. Only asking finds a super stream, which is no queue.
func (l *lags) named(pattern string) []string {
	if !text.IsGlob(pattern) {
		return []string{pattern}
	}
	return slices.DeleteFunc(slices.Clone(l.listed), func(name string) bool { return !text.Matches(pattern, name) })
}

// lagFigures is a copy of what the metrics show of a vhost's streams.
type lagFigures struct {
	offsets []streams.StoredOffset
	unread  []Gap
}

// figures has only the largest lags.
func (l *lags) figures() lagFigures {
	all := slices.SortedFunc(maps.Values(l.offsets), func(a, b streams.StoredOffset) int { return cmp.Compare(b.Lag, a.Lag) })
	return lagFigures{all[:min(len(all), mostLabelledQueues)], slices.Clone(l.unread)}
}

// watchLags returns an error if the broker is out of reach. A stream's own trouble is a gap in the report.
func (s *vhostState) watchLags(ctx context.Context) error {
	l, file := &s.lags, s.watcher.rules
	l.offsets, l.matched, l.consumers = map[[2]string]streams.StoredOffset{}, map[string]bool{}, map[string]bool{}
	l.unread = nil
	if l.gauge == nil {
		l.gauge = s.app.Streams.NewLagGauge()
	}
	for _, pattern := range file.Streams() {
		for _, name := range l.named(pattern) {
			offsets, err := l.gauge.Read(ctx, name)
			if errors.Is(err, broker.ErrNotFound) {
				continue
			}
			l.matched[pattern] = true
			if err != nil {
				if lost := cmp.Or(ctx.Err(), s.checkBroker(ctx)); lost != nil {
					return lost
				}
				s.noteUnread(name, err)
			}
			for _, a := range file.AlertsOn(rules.Lagging) {
				if slices.Contains(a.Streams, pattern) {
					s.alertOnLags(a, offsets)
				}
			}
		}
	}
	return nil
}

func (s *vhostState) alertOnLags(a *rules.Alert, offsets []streams.StoredOffset) {
	for _, o := range offsets {
		if !a.Covers(o.Consumer) {
			continue
		}
		s.lags.offsets[[2]string{o.Stream, o.Consumer}] = o
		for _, glob := range a.Consumers {
			s.lags.consumers[glob] = s.lags.consumers[glob] || text.Matches(glob, o.Consumer)
		}
		condition, lag := s.condition(a, o.Stream, fmt.Sprintf("%q %d", o.Consumer, a.Count)), int(o.Lag)
		if lag <= a.Count {
			s.ledger.Clear(condition)
			continue
		}
		consumer := alert.Name(o.Consumer)
		sentence := fmt.Sprintf("the consumer %s is %s behind, which is more than %s", consumer, text.Count(lag, "message"), text.Number(a.Count))
		f := s.finding(a.On, o.Stream, lag, "a lag of more than "+text.Count(a.Count, "message"), sentence)
		f.Alert.Consumer = consumer
		s.ledger.Raise(condition, f)
	}
}

func (s *vhostState) noteUnread(stream string, err error) {
	gap := Gap{Place: source.Place{Vhost: s.vhost, Queue: stream}, Kind: Failed, Why: "its consumers' lag cannot be read: " + s.app.Wording().Error(err)}
	if !slices.ContainsFunc(s.lags.unread, func(g Gap) bool { return g.Queue == stream }) {
		s.lags.unread, s.report.Gaps = append(s.lags.unread, gap), append(s.report.Gaps, gap)
		s.watcher.notices.warn("a stream is not covered", "vhost", s.vhost, "stream", stream, "kind", string(gap.Kind), "why", gap.Why)
	}
}

// missingStreams is as missingQueues, for the streams and the consumers of the alerts on lag.
func (w *Watcher) missingStreams() (gaps []Gap) {
	vhosts := slices.Collect(maps.Values(w.vhosts))
	note := func(name, why string) {
		gaps = append(gaps, Gap{Place: source.Place{Queue: name}, Kind: Missing, Why: why})
		w.notices.warn("a stream is not covered", "stream", name, "kind", string(Missing), "why", why)
	}
	for _, a := range w.rules.AlertsOn(rules.Lagging) {
		for _, pattern := range a.Streams {
			if !slices.ContainsFunc(vhosts, func(s *vhostState) bool { return s.lags.matched[pattern] }) {
				note(pattern, "an alert names this stream, and there is none: check the name and the vhost")
			}
		}
		for _, glob := range a.Consumers {
			if !slices.ContainsFunc(vhosts, func(s *vhostState) bool { return s.lags.consumers[glob] }) {
				note(a.Streams[0], fmt.Sprintf("no stored offset of the consumer %q was found, so its lag is unknown: acemq-tui stream offsets lists the names", glob))
			}
		}
	}
	return gaps
}
