// Package watch applies a rules file to a broker's dead letters, pass after pass.
//
// A pass reads the depths of the queues, and visits those that have changed or have something due. A
// visit takes the queue once, has package rules decide on each message, makes an ordinary run for each
// rule that has something to move, and lets go. Nothing here publishes or acknowledges.
package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// Mode is how a watcher is run.
type Mode uint8

const (
	// Continuous makes a pass at each interval.
	Continuous Mode = iota
	// Once makes one pass, which asks every queue itself and works off all that is due.
	Once
	// DryRun is Once, but moves nothing, sends nothing and remembers nothing.
	DryRun
)

// alertPatience is how long a single pass waits for the next of its alerts to be delivered.
const alertPatience = 12 * time.Second

// Options say what is watched, and what the operator has agreed to.
type Options struct {
	Mode Mode
	// Vhosts says which. Its other fields do not count.
	Vhosts source.Scope
	// Agreed means that rules may move messages. Confirm is as Challenge describes.
	Agreed  bool
	Confirm string
	// Scraped means that the metrics are served.
	Scraped bool
	Log     *slog.Logger
}

// Watcher is not safe for concurrent use, except for its Handler.
type Watcher struct {
	Options
	app     *app.App
	rules   *rules.File
	metrics *metrics
	outbox  *alert.Outbox
	notices *notices
	// unpruned counts the runs since the receipts were last pruned.
	unpruned int

	mu     sync.Mutex
	vhosts map[string]*vhostState
}

// New checks that the rules may run under the profile and the options. Close the watcher.
func New(a *app.App, file *rules.File, o Options) (_ *Watcher, err error) {
	w := &Watcher{Options: o, notices: &notices{log: o.Log}, vhosts: map[string]*vhostState{}}
	if w.app, err = a.WithNotify(func(notice remedy.Sentence) { w.notices.warn(a.Wording().With(rules.Word).Sentence(notice)) }); err != nil {
		return nil, err
	}
	w.metrics = newMetrics(func() int { return w.outbox.Unsent() })
	w.outbox = alert.New(o.Log, w.metrics.countAlert)
	if err := w.check(file); err != nil {
		w.Close()
		return nil, err
	}
	w.adopt(file)
	return w, nil
}

// Close disconnects.
func (w *Watcher) Close() { w.app.Close() }

// Challenge applies the profile's guards to a file. It returns what a production profile asks to have
// typed, or "". That is the names of the rules that move messages, so a reload cannot add one unseen.
func Challenge(a *app.App, file *rules.File) (string, error) {
	asks := false
	for _, r := range file.Rules {
		for _, action := range r.Actions() {
			request := r.Request(action)
			request.Source.Name = strings.Join(r.Queues, ", ")
			if err := a.Writable(request); err != nil {
				return "", fmt.Errorf("the rule %q cannot run: %w", r.Name, err)
			}
			asks = asks || a.Challenge(request) != ""
		}
	}
	if !asks {
		return "", nil
	}
	return strings.Join(file.Acting(), ","), nil
}

// check refuses a file that cannot run here. It changes nothing, and may be called during a pass.
func (w *Watcher) check(file *rules.File) error {
	if file.NeedsListing() && !w.app.Cluster.HasAPI() {
		return problem.Usagef("only the management API can list queues, and it is switched off: name each queue in full, and pass %s", remedy.Assume)
	}
	if w.Mode == DryRun {
		return nil
	}
	if _, err := file.Receivers(w.app.Env()); err != nil {
		return err
	}
	return w.allow(file)
}

// adopt puts a file in force that check has passed.
func (w *Watcher) adopt(file *rules.File) {
	if w.Mode != DryRun {
		receivers, _ := file.Receivers(w.app.Env()) // They have been checked.
		w.outbox.Configure(receivers, alert.Schedule{Interval: file.Interval, Once: w.Mode == Once})
	}
	w.metrics.adopt(file)
	w.rules = file.Allowing(w.app.Allowed())
	for _, s := range w.vhosts {
		s.startOver()
	}
}

func (w *Watcher) allow(file *rules.File) error {
	challenge, err := Challenge(w.app, file)
	confirmed := strings.Split(w.Confirm, ",")
	isUnconfirmed := func(name string) bool { return !slices.Contains(confirmed, name) }
	switch {
	case err != nil:
		return err
	case len(file.Acting()) > 0 && !w.Agreed:
		return problem.Refusef("these rules change the broker: see what they would do with %s, then start the watcher with %s", remedy.DryRun, remedy.Yes)
	case challenge != "" && slices.ContainsFunc(file.Acting(), isUnconfirmed):
		return problem.Refusef("this is a production profile: rules that move messages need their names typed, or %s", remedy.Confirm.Of(challenge))
	}
	return nil
}

// Once makes one pass, and waits a little for its alerts. The report is good even with an error.
func (w *Watcher) Once(ctx context.Context) (Report, error) {
	if w.Mode == DryRun {
		return w.pass(ctx)
	}
	stopAlerts := w.deliverAlerts(ctx)
	defer stopAlerts()
	report, err := w.pass(ctx)
	report.UnsentAlerts = w.outbox.AwaitSent(ctx, alertPatience)
	return report, err
}

// Run makes passes until ctx ends. It reads the rules again when their file changes, and at each signal. If they are good, the
// pass in hand ends as it would at a stop, so that no further message moves under rules that have been withdrawn.
// It outlasts every failure but a login that is refused at the start, which no waiting would mend.
func (w *Watcher) Run(ctx context.Context, signals <-chan os.Signal) error {
	stopAlerts := w.deliverAlerts(ctx)
	defer stopAlerts()
	w.Log.Info("watching", "rules", len(w.rules.Rules), "alerts", len(w.rules.Alerts), "interval", w.rules.Interval.String())
	defer w.Log.Info("stopped")
	reloads := newReloader(w.rules, signals)
	defer reloads.checks.Stop()
	failing := false
	for first := true; ; first = false {
		began := time.Now()
		current, endTurn := context.WithCancel(ctx)
		reloaded := make(chan *rules.File, 1)
		go func() {
			defer endTurn()
			reloaded <- w.awaitReload(current, reloads)
		}()
		_, err := w.pass(current)
		switch {
		case current.Err() != nil:
			err = nil
		case first && errors.Is(err, broker.ErrDenied):
			endTurn()
			return err
		case err != nil:
			w.notices.fail("the pass failed, and will be tried again", "error", err.Error())
		case failing:
			w.Log.Info("passes work again")
			w.notices.forget()
		}
		failing = err != nil

		_ = wait.For(current, untilNextPass(w.rules.Interval, began, time.Now(), w.nextReview())) // A reload cuts it short.
		endTurn()
		file := <-reloaded
		if ctx.Err() != nil {
			return nil // A signal is how a watcher is meant to end.
		}
		if file != nil {
			w.adopt(file)
			w.notices.forget()
			w.Log.Info("rules reloaded", "rules", len(file.Rules), "alerts", len(file.Alerts), "interval", file.Interval.String())
		}
	}
}

// untilNextPass is the time until the next pass. That comes early for a message that is due, but steady
// arrivals bring no more than four passes in an interval. After a long pass an operator still gets a turn.
func untilNextPass(interval time.Duration, began, now, review time.Time) time.Duration {
	next := rules.Earlier(began.Add(interval), review)
	soonest := began.Add(interval / 4)
	return max(next.Sub(now), soonest.Sub(now), min(interval/4, 2*time.Second))
}

func (w *Watcher) nextReview() (next time.Time) {
	for _, s := range w.vhosts {
		next = rules.Earlier(next, s.nextReview())
	}
	return next
}

// deliverAlerts sends alerts in the background until the result is called.
func (w *Watcher) deliverAlerts(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var delivery sync.WaitGroup
	delivery.Go(func() { w.outbox.Deliver(ctx) })
	return func() {
		cancel()
		delivery.Wait()
	}
}

// pass returns an error if no vhost could be gone through. Whatever else went wrong is a gap in the report.
func (w *Watcher) pass(ctx context.Context) (Report, error) {
	began := time.Now()
	release := w.outbox.Gather()
	defer release()
	for _, s := range w.vhosts {
		s.report = Report{}
	}
	visited, failed, err := w.app.EachVhost(ctx, w.Vhosts, func(there *app.App) error { return w.stateOf(there).pass(ctx) })

	report := newReport(w.Mode == DryRun)
	if ctx.Err() != nil && w.Mode == Continuous {
		return report, ctx.Err() // The pass has not failed, and the metrics must not say so.
	}
	for _, vhost := range slices.Sorted(maps.Keys(w.vhosts)) {
		report.add(w.vhosts[vhost].report)
		hasFailed := slices.ContainsFunc(failed, func(o source.Omission) bool { return o.Vhost == vhost })
		switch {
		case err != nil || hasFailed:
			w.metrics.forget(vhost)
		case !slices.Contains(visited, vhost):
			w.metrics.forget(vhost)
			w.vhosts[vhost].ledger.Close()
			delete(w.vhosts, vhost)
		}
	}
	for _, omission := range failed {
		report.Gaps = append(report.Gaps, Gap{Place: omission.Place, Kind: Failed, Why: omission.Why.Text})
		w.notices.fail("the pass failed in one vhost", "vhost", omission.Vhost, "error", omission.Why.Text)
	}
	reachedAll := err == nil && len(failed) == 0
	if reachedAll {
		missing := append(w.missingQueues(), w.missingStreams()...)
		report.Gaps = append(report.Gaps, missing...)
		w.metrics.showMissing(missing)
	}
	report.noteIdle(w.rules.Rules)
	w.metrics.showPass(began, reachedAll)
	w.pruneReceipts(len(report.Runs))
	return report, err
}

// missingQueues finds the file's names and globs that mean no queue in any vhost. A slip in one would
// otherwise pass for a queue with nothing due, night after night.
func (w *Watcher) missingQueues() (gaps []Gap) {
	vhosts := slices.Collect(maps.Values(w.vhosts))
	for _, name := range w.rules.Named() {
		if slices.ContainsFunc(vhosts, func(s *vhostState) bool { return s.matched[name] }) || w.rules.MayComeLater(name) {
			continue
		}
		why := "the rules name this queue, and there is none that can be watched: check the name and the vhost. Of a stream, only the lag can be watched"
		if text.IsGlob(name) {
			why = "this glob reaches no queue: check it and the vhost. A glob takes only dead-letter queues, " +
				"so name any other in full, or list it under dead_letter_queues in the profile"
		}
		gaps = append(gaps, Gap{Place: source.Place{Queue: name}, Kind: Missing, Why: why})
		w.notices.warn("a queue is not covered", "queue", name, "kind", string(Missing), "why", why)
	}
	return gaps
}

func (w *Watcher) stateOf(there *app.App) *vhostState {
	w.mu.Lock()
	defer w.mu.Unlock()
	vhost := there.Settings.Vhost
	if w.vhosts[vhost] == nil {
		s := &vhostState{watcher: w, app: there, vhost: vhost, queues: map[string]*queue{}}
		s.ledger = w.outbox.Open(s.alertStore())
		w.vhosts[vhost] = s
	}
	return w.vhosts[vhost]
}
