package watch

import (
	"context"
	"os"
	"time"

	"github.com/acemq/acemq-tui/internal/watch/rules"
)

// checkEvery is how often the rules file is read. Reading it by its path finds every way of changing it: a write, a
// rename, or the swap of a link further up, which is how Kubernetes changes a ConfigMap and which no file event tells of.
const checkEvery = time.Second

// reloader knows which text of the rules file has been tried.
type reloader struct {
	path    string
	signals <-chan os.Signal
	checks  *time.Ticker
	// tried is in force or was refused, and latest is what the last check found.
	tried, latest reading
}

// reading is the text of the file, or why there is none.
type reading struct{ content, failure string }

func newReloader(inForce *rules.File, signals <-chan os.Signal) *reloader {
	start := reading{content: string(inForce.Content)}
	r := &reloader{path: inForce.Path, signals: signals, checks: time.NewTicker(checkEvery), tried: start, latest: start}
	if info, err := os.Stat(r.path); err == nil && !info.Mode().IsRegular() {
		r.checks.Stop() // A pipe can be read only once.
	}
	return r
}

// await returns once the file is to be tried again, or ctx has ended. A changed file must read the same twice, since
// half of one may be valid too: a rule that discards, say, without its filter.
func (r *reloader) await(ctx context.Context) ([]byte, error) {
	for {
		isSignalled := false
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.signals:
			isSignalled = true
		case <-r.checks.C:
		}
		content, err := rules.Read(r.path)
		now := reading{content: string(content)}
		if err != nil {
			now.failure = err.Error()
		}
		isSteady := now == r.latest
		r.latest = now
		if isSignalled || isSteady && now != r.tried {
			r.tried = now
			return content, err
		}
	}
}

// awaitReload returns the first new file that is good, or nil once ctx has ended.
func (w *Watcher) awaitReload(ctx context.Context, r *reloader) *rules.File {
	for {
		var file *rules.File
		content, err := r.await(ctx)
		if err != nil && ctx.Err() != nil {
			return nil
		}
		if err == nil {
			file, err = rules.Parse(r.path, content)
		}
		if err == nil {
			err = w.check(file)
		}
		w.metrics.showReload(err)
		if err == nil {
			return file
		}
		w.Log.Error("the rules were not reloaded, and the old ones stay in force", "error", err.Error())
	}
}
