package watch

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// windUpInterrupted closes the runs that a watcher left open in this queue. That comes before any new
// run, which would send again what those had sent and not yet acknowledged.
func (v *visit) windUpInterrupted(ctx context.Context) error {
	v.app.Team().Sync(ctx) // The watcher may have been another machine's.
	runs, err := v.app.Journals().Unfinished(journal.From(v.broker, v.queue.Queue))
	if err != nil {
		return err
	}
	for _, s := range runs {
		if s.Rule == "" || s.End.Finished {
			continue
		}
		result, err := v.windUp(ctx, s.Run)
		switch {
		case errors.Is(err, run.ErrNothingToResume):
			continue
		case ctx.Err() != nil, errors.Is(err, broker.ErrLost), errors.Is(err, journal.ErrRunning):
			return fmt.Errorf("run %s was interrupted, and cannot be closed yet: %w", s.Run, err)
		}
		v.watcher.Log.Info("an interrupted run is closed", "vhost", v.vhost, "queue", s.Source, "rule", s.Rule, "run", s.Run)
		result.Run = s.Run
		v.closeRun(s.Rule, result)
	}
	v.memory.Running = false
	return nil
}

func (v *visit) windUp(ctx context.Context, id string) (app.Result, error) {
	r, err := v.app.WindUp(ctx, id)
	if err != nil {
		return app.Result{}, err
	}
	return r.Wait()
}

// closeRun leaves a run as a receipt, or as nothing if it has done nothing. One that stopped early is
// abandoned: the next pass decides afresh on the rest, so nobody should resume it.
func (v *visit) closeRun(rule string, result app.Result) {
	if !result.Finished {
		closed, err := v.app.Abandon(result.Run)
		if err != nil {
			v.watcher.notices.fail("a run could not be closed", "run", result.Run, "error", err.Error())
		} else {
			closed.Coverage, result = result.Coverage, closed
		}
	}
	if result.Finished && result.Moved == 0 && len(result.InDoubt) == 0 {
		v.app.Journals().Forget(result.Run)
		return
	}
	v.report.Runs = append(v.report.Runs, result)
	fields := append(v.about(batchKey{Rule: rule, Action: rules.Action(result.Action)}), "run", result.Run)
	if result.Discarded > 0 {
		fields = append(fields, "discarded", result.Discarded)
	}
	v.watcher.Log.Info("moved", append(fields, "moved", result.Moved, "stayed", result.Stayed, "in_doubt", len(result.InDoubt))...)
	if n := len(result.InDoubt); n > 0 {
		v.watcher.metrics.inDoubt.Add(float64(n))
		v.watcher.Log.Warn("messages may have arrived twice", append(fields, "count", n, "listed_by", "acemq-tui history "+result.Run)...)
	}
}

// pruneReceipts keeps the state folder from growing with every pass. Only a plain replay's receipt goes
// early: it cannot be undone, and lists nothing in doubt.
func (w *Watcher) pruneReceipts(newRuns int) {
	w.unpruned += newRuns
	isTime := w.unpruned > w.rules.KeepReceipts/10 || w.Mode == Once && w.unpruned > 0
	if !isTime {
		return
	}
	w.unpruned = 0
	kept := 0
	runs, _ := w.app.Journals().Runs(journal.OfWatchers()) // One that cannot be read stays.
	for _, s := range runs {
		if s.Action != string(app.Replay) || !s.End.Finished || s.End.InDoubt > 0 {
			continue
		}
		if kept < w.rules.KeepReceipts {
			kept++
		} else if w.rules.ReceiptsOutliveOriginals && w.app.Journals().HasEvictable(s.Run) {
			continue
		} else if record, err := w.app.Record(s.Run); err == nil && record.Lasting == 0 {
			w.app.Journals().Forget(s.Run)
		}
	}
}
