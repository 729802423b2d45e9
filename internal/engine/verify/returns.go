package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// failureQueue is a queue to which the run's messages could fail.
type failureQueue struct {
	place
	// undisturbed is its depth for as long as none does. reckonedBy is the run or the part that has noted that.
	undisturbed topology.Fact[int]
	reckonedBy  string
	// existed means that it is known to have been there during the run.
	existed bool
}

// lookedAt is a queue as it was last read whole.
type lookedAt struct {
	place
	At    time.Time `json:"at"`
	Depth int       `json:"depth"`
	// Marked counts the returns that were in it then, and still had the run's id.
	Marked int `json:"marked"`
}

func (q *inquiry) addFailureQueue(p place, undisturbed topology.Fact[int], run string) *failureQueue {
	i := slices.IndexFunc(q.failures, func(f *failureQueue) bool { return f.place == p })
	if i < 0 {
		i, q.failures = len(q.failures), append(q.failures, &failureQueue{place: p, undisturbed: undisturbed, reckonedBy: run})
	}
	if q.failures[i].undisturbed != undisturbed {
		q.failures[i].undisturbed = topology.Fact[int]{} // It has changed between two attempts.
	}
	return q.failures[i]
}

// findReturns adds to what is known to have come back. It returns the most that may be where it could not read.
func (q *inquiry) findReturns(ctx context.Context) (unread int, err error) {
	for _, f := range q.failures {
		n, err := q.search(ctx, f)
		if err != nil {
			return 0, fmt.Errorf("verify run %s: queue %q: %w", q.run, f.Queue, err)
		}
		unread += n
	}
	return unread, nil
}

// search finds the run's messages in one queue, and among those that later runs have taken out of it.
func (q *inquiry) search(ctx context.Context, f *failureQueue) (unread int, err error) {
	site, err := q.Site(f.Profile, f.Vhost)
	if err != nil {
		return 0, err
	}
	v := site.Holder.Vhost
	takers, err := q.takersFrom(ctx, v, f)
	if err != nil {
		return 0, err
	}
	view, _ := v.Topology(ctx) // Without it, the depth alone must do.
	if !f.existed && view != nil {
		if _, err := view.Counts(ctx, f.Queue); errors.Is(err, management.ErrNotFound) {
			return 0, nil
		}
	}
	now, err := Measure(ctx, v, view, f.Queue)
	switch {
	case !f.existed && (now.Gone || errors.Is(err, broker.ErrDenied)):
		return 0, nil
	case err != nil:
		return 0, err
	}
	held := q.heldLook(f)
	depth := now.Ready
	if held != nil {
		depth += held.Status().Held
	} else if !now.Lags {
		depth += now.Held.OrZero()
	}
	isWatched := now.Consumers > 0 && held == nil
	if !isWatched && !now.Gone && q.isUnchanged(ctx, view, f, depth, takers) {
		return 0, nil
	}

	runs := []string{q.run}
	for _, taker := range takers {
		runs = append(runs, taker.Run)
	}
	if _, err := site.Holder.Vhost.Team.Fetch(ctx, runs...); err != nil {
		q.note("%s", remedy.Of(err))
	}
	if err := q.loadOriginals(site.Holder.Reader); err != nil {
		return 0, err
	}
	found := map[string]Cause{}
	count := func(l *letter.Letter, isArrival bool) {
		if q.sent.Has(l, isArrival) {
			key := sendingOf(l)
			c := cmp.Or(found[key], q.sent.CauseOf(l))
			c.Count = min(found[key].Count+1, cmp.Or(q.sent.countOf(l), math.MaxInt)) // A later run may have sent it again.
			found[key] = c
		}
	}
	// Arrivals line up behind what was there. So a message is one if all of those have been taken, or stand before it.
	older, known := f.undisturbed.Get()
	unkept := 0
	for _, taker := range slices.Backward(takers) {
		lacking, err := q.eachOriginal(taker.Run, site.Holder.Reader, func(l *letter.Letter, _ uint64) {
			count(l, known && older == 0)
			older = max(older-1, 0)
		})
		if err != nil {
			return 0, err
		}
		if unkept += lacking; lacking > 0 {
			q.note("run %s has taken %s out of %q since, and has not kept them", taker.Run, text.Count(lacking, "message"), f.Queue)
		}
	}
	unread = unkept
	read, marked := 0, 0
	inQueue := func(l *letter.Letter, position int) {
		read++
		count(l, known && position >= older)
		if convention.ReplayedBy(l.Content()) == q.run {
			marked++
		}
	}
	switch {
	case now.Gone:
		q.note("there is no queue %q now, and what failed again has gone with it", f.Queue)
		unread = q.result.Sent
	case isWatched:
		q.note("%q has a consumer, which takes what fails again out of sight", f.Queue)
		unread = q.result.Sent
	case depth > 0:
		if gap := ReadQueue(ctx, site, held, f.Queue, inQueue); gap != nil {
			q.note("%q could not be read in full: %s", f.Queue, gap)
			unread += depth
			if known && len(takers) == 0 && older < depth {
				unread -= older
			}
		} else {
			depth = read // A quorum queue's figure can be older.
		}
	}
	if vanished := older - unkept - depth; vanished > 0 && !now.Gone && !isWatched && q.mayHaveLostReturns(ctx, view, f) {
		q.note("%q lacks %s that it had, and what failed again may have gone too: it was purged, or another client has taken them",
			f.Queue, text.Count(vanished, "message"))
		unread = q.result.Sent
	}
	q.noteReturns(lookedAt{place: f.place, At: time.Now(), Depth: depth, Marked: marked}, found, unread == 0)
	return unread, ctx.Err()
}

// mayHaveLostReturns is asked of a queue that has shrunk. It has not if the returns were all counted before, or if
// the queue lets messages go by itself, which it does oldest first.
func (q *inquiry) mayHaveLostReturns(ctx context.Context, view *topology.Map, f *failureQueue) bool {
	if last := q.kept.Result; last.Sent == q.result.Sent && last.Waiting+last.Unknown == 0 {
		return false
	}
	if view == nil {
		return true
	}
	settings, err := view.Queue(ctx, f.Queue)
	return err != nil || !settings.DeadLetters && settings.TTL == 0
}

// noteReturns never takes one off the count: a message that came back and was purged has still come back.
func (q *inquiry) noteReturns(looked lookedAt, found map[string]Cause, whole bool) {
	if !whole {
		looked.Depth = -1 // No depth is like it, so the next verification tries again.
	}
	for key, c := range found {
		if c.Count > q.kept.Returns[key].Count {
			q.kept.Returns[key] = c
		}
	}
	q.kept.Looks = append(slices.DeleteFunc(q.kept.Looks, func(l lookedAt) bool { return l.place == looked.place }), looked)
}

// takersFrom returns the runs that have taken messages out of a queue since this one began, and have not been undone.
func (q *inquiry) takersFrom(ctx context.Context, v *vhost.Client, f *failureQueue) (takers []journal.Summary, err error) {
	here, err := v.Identity(ctx)
	if err != nil {
		return nil, err
	}
	v.Team.Sync(ctx)
	runs, err := q.Journals.Runs(journal.From(here, f.Queue).Since(q.run))
	if err != nil {
		return nil, err
	}
	for _, s := range runs {
		removes := !s.Copies && s.Parts == 0 && s.End.Moved+s.End.Discarded+s.End.InDoubt > 0 && plan.Action(s.Action) != plan.Renew
		if !removes || s.Run == f.reckonedBy || !s.End.At.IsZero() && s.End.At.Before(q.began) {
			continue
		}
		undos, err := q.Journals.Runs(journal.UndosOf(s.Run))
		if err != nil {
			return nil, err
		}
		if len(undos) == 0 {
			takers = append(takers, s)
		}
	}
	return takers, nil
}

// isUnchanged reports whether a queue's counts show that nothing has arrived since the run began, or since it was last read.
func (q *inquiry) isUnchanged(ctx context.Context, view *topology.Map, f *failureQueue, depth int, takers []journal.Summary) bool {
	if view != nil && depth > 0 {
		// An arrival can take the place of a message that was pushed out, or has expired.
		if settings, err := view.Queue(ctx, f.Queue); err != nil || settings.DropsHead() || settings.TTL > 0 {
			return false
		}
	}
	expected, since := f.undisturbed, q.began
	if i := slices.IndexFunc(q.kept.Looks, func(l lookedAt) bool { return l.place == f.place }); i >= 0 && q.kept.Result.Sent == q.result.Sent {
		expected, since = topology.Known(q.kept.Looks[i].Depth), q.kept.Looks[i].At
	}
	tookSince := func(s journal.Summary) bool { return s.End.At.IsZero() || s.End.At.After(since) }
	return expected == topology.Known(depth) && !slices.ContainsFunc(takers, tookSince)
}

func (q *inquiry) heldLook(f *failureQueue) *look.Look {
	if l := q.order.Held; l != nil && l.Holds() && f.Profile == "" && l.Place() == f.Place {
		return l
	}
	return nil
}

func (q *inquiry) loadOriginals(reader *letter.Reader) error {
	if q.sent != nil {
		return nil
	}
	q.sent = NewSent(q.run, q.began, q.ended)
	_, err := q.eachOriginal(q.run, reader, q.sent.Add)
	return err
}

// eachOriginal visits the messages that a run has kept, and counts those that it has not.
func (q *inquiry) eachOriginal(run string, reader *letter.Reader, visit func(l *letter.Letter, trace uint64)) (lacking int, err error) {
	moves, err := q.Journals.Moves(run)
	if err != nil {
		return 0, err
	}
	defer moves.Close()
	for {
		move, err := moves.Next()
		if errors.Is(err, io.EOF) {
			return lacking, nil
		} else if err != nil {
			return 0, err
		}
		if run == q.run && !move.IsFirstSending() {
			continue
		}
		m, err := move.Message()
		switch {
		case err != nil:
			return 0, err
		case m == nil:
			lacking++
		default:
			visit(reader.Read(m), move.Trace)
		}
	}
}

// ReadQueue looks at every message of a queue, under the usual guards, and says why not if it could not. held, if not
// nil, is a look that has the queue already. It then takes the arrivals too, and goes on holding them all.
func ReadQueue(ctx context.Context, site *look.Opener, held *look.Look, queue string, visit func(l *letter.Letter, position int)) error {
	position := 0
	next := func(l *letter.Letter) {
		visit(l, position)
		position++
	}
	if held != nil {
		held.Lock()
		err := held.GatherArrivals(ctx, nil)
		held.Unlock()
		return cmp.Or(err, held.Each(ctx, held.Rows(""), func(_ int, l *letter.Letter) error {
			next(l)
			return nil
		}), held.Status().Gap())
	}
	l, err := site.OpenToShow(ctx, source.Source{Name: queue}, nil, replay.Selection{})
	if err != nil {
		return err
	}
	l.Lock()
	err = l.Through(ctx, func(item replay.Item) error {
		next(item.Letter)
		return nil
	})
	l.Unlock()
	return cmp.Or(errors.Join(err, l.Close()), l.Status().Gap())
}
