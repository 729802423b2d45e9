package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/archive"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/replay"
)

// Release gives a queue its messages back, in order, and renews them if few looks are left. It
// waits for a Take or a run, so cancel those first. It takes no context, because stopping half-way
// is what loses the order; each of its waits is bounded.
func (l *Look) Release() error {
	l.busy.Lock()
	defer l.busy.Unlock()
	return l.release()
}

// Close releases the look and frees its rows.
func (l *Look) Close() error {
	err := l.Release()
	l.spool.Close()
	return err
}

// HoldFor is how long the messages can be held before the broker may take them back or delete the
// queue, with a margin.
func (l *Look) HoldFor() time.Duration {
	limit := 30 * time.Minute // The broker's default consumer timeout.
	for _, setting := range [][]byte{l.Queue.Arguments["x-consumer-timeout"], l.Queue.Definition["consumer-timeout"]} {
		if d, err := time.ParseDuration(string(setting) + "ms"); err == nil {
			limit = min(limit, d)
		}
	}
	return min(limit, cmp.Or(l.Queue.Expires, limit)) / 2
}

func (l *Look) release() error {
	if l.released {
		return nil
	}
	defer l.update(func() { l.released = true })
	l.feed.close()
	q := l.queue
	if q == nil {
		return nil
	}
	status := l.Status()
	if q.Type == topology.Quorum && !q.shared && (status.Held > 0 || q.hold.Fetching()) {
		// Returned messages line up behind those that an earlier, longer look returned.
		l.takeRest(func() bool { return q.fresh })
	}
	renewErr := l.renewIfDue()
	l.update(func() { l.coverage = status.Coverage })
	if err := q.hold.Release(); err != nil && q.Type == topology.Quorum && status.Rows > status.Removed {
		l.app.notify(fmt.Sprintf("%s has its messages back, but perhaps in another order: %v", q.Name, err))
	}
	if status.Elsewhere == 0 && q.Type == topology.Quorum && status.Lost == nil {
		l.app.journals.NoteVisit(q.broker, q.Name, journal.Visit{
			At: time.Now(), Found: max(status.Total, l.app.recentlyFound(q)), Left: status.Total - status.Removed,
		})
	}
	return renewErr
}

// recentlyFound carries the depth of earlier visits along while the statistics may still show it.
func (a *App) recentlyFound(q *holding) int {
	if last := a.journals.LastVisit(q.broker, q.Name); time.Since(last.At) < quorumLag {
		return last.Found
	}
	return 0
}

func (l *Look) takeRest(enough func() bool) {
	for !enough() {
		item, err := l.next(context.Background())
		if err != nil {
			return // The end, the cap, or a failure that the release will meet too.
		}
		l.keep(item)
	}
}

// held returns every message still held, in order, and the highest delivery count among them.
func (l *Look) held() (rows []row, deliveries int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rows = slices.DeleteFunc(slices.Concat(l.rows, l.kept), func(r row) bool { return r.gone })
	slices.SortFunc(rows, func(a, b row) int { return a.tag.Position() - b.tag.Position() })
	for _, r := range rows {
		deliveries = max(deliveries, int(r.deliveries))
	}
	return rows, deliveries
}

// renewIfDue puts the whole queue back, which resets its delivery counts, once a quarter or less
// of the limit is left. Two deliveries at least are kept in hand for a look that is killed.
func (l *Look) renewIfDue() error {
	q := l.queue
	if !q.Limited {
		return nil
	}
	rows, deliveries := l.held()
	unread := q.hold.Unread()
	unreadEnd := -1
	for _, d := range unread {
		unreadEnd = d.Tag.Position()
		deliveries = max(deliveries, d.DeliveryCount())
	}
	if len(rows)+len(unread) == 0 || q.DeliveryLimit-deliveries > max(2, q.DeliveryLimit/4) {
		return nil
	}
	l.takeRest(func() bool { return l.coverage.Scanned > unreadEnd })
	rows, _ = l.held()
	possible := q.renewable && l.holds()
	if possible && !q.shared {
		never := func() bool { return false }
		l.takeRest(never)
		if n, err := q.hold.Arrivals(); err == nil && n > 0 && l.coverage.Ended {
			l.extend(n) // Left behind, they would end up ahead of the rest.
			l.takeRest(never)
		}
		rows, _ = l.held()
	}
	rescue, doomed := l.rescue(rows)
	var err error
	if possible {
		if err = l.renew(rows); err == nil {
			_ = os.Remove(rescue)
			return nil
		}
		err = fmt.Errorf("%s could not be renewed: %w", q.Name, err)
	}
	switch {
	case doomed > 0 && rescue != "":
		l.app.notify(fmt.Sprintf("%s had no delivery left, and %s may have dropped them. They are saved; if they are gone, run: %s",
			text.Count(doomed, "message"), q.Name, text.Shell("acemq-tui", "import", rescue, "--to-queue", q.Name)))
	case doomed > 0:
		l.app.notify(fmt.Sprintf("%s had no delivery left and could not be saved: %s may have dropped them", text.Count(doomed, "message"), q.Name))
	default:
		l.app.notify(fmt.Sprintf("%s was not renewed, and drops messages after %s", q.Name, text.Count(q.DeliveryLimit-deliveries-1, "more look")))
	}
	if err != nil {
		return &PartialError{err}
	}
	return nil
}

// rescue saves the messages that the broker would drop if they were returned, and counts them. The
// path is "" if there are none or the disk refused.
func (l *Look) rescue(rows []row) (path string, doomed int) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return int(r.deliveries) < l.Queue.DeliveryLimit })
	if len(rows) == 0 {
		return "", 0
	}
	path, err := l.app.journals.RescuePath(strings.ToLower(rand.Text()[:8]))
	var w *archive.Writer
	if err == nil {
		w, err = archive.Create(path, false)
	}
	if err != nil {
		return "", len(rows)
	}
	for _, r := range rows {
		m, err := l.spool.Get(r.ref)
		if err != nil || w.Write(m) != nil {
			w.Abort()
			return "", len(rows)
		}
	}
	if w.Close() != nil {
		return "", len(rows)
	}
	return path, len(rows)
}

func (l *Look) renew(rows []row) error {
	ctx := context.Background()
	// A blocked broker would hold up the release, and deliver the copies long after it.
	if err := l.app.canRenew(ctx); err != nil {
		return err
	}
	whole := l.coverage.Ended && l.coverage.Elsewhere == 0 && !l.queue.shared
	r, err := l.app.prepare(ctx, Request{
		Action: Renew, Source: l.Source, Select: replay.Selection{All: true}, Target: replay.Target{Queue: l.Queue.Name},
	})
	if err != nil {
		return err
	}
	// The rows stay in the queue as far as anyone browsing is concerned.
	before, removed := slices.Clone(l.rows), l.removed
	defer l.update(func() { l.rows, l.removed = before, removed })
	r.renewal = &cursor{look: l, rows: rows}
	if err := r.begin(l, len(rows)); err != nil {
		r.free()
		return err
	}
	r.drive(ctx, l)
	result, err := r.Wait()
	if err != nil {
		return err
	}
	l.update(func() { l.deliveries = -1 })
	order := "in the same order"
	if !whole {
		order = "behind those that were not held, so the order has changed"
	}
	l.app.notify(fmt.Sprintf("renewed %s, which had few looks left: %s put back %s (run %s)", l.Queue.Name, text.Count(result.Moved, "message"), order, result.Run))
	return nil
}
