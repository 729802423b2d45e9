package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// reading is one pass over a set of sources. A queue, a stream or a file is a set of one.
type reading struct {
	app   *App
	query Query
	set   source.Set

	// visiting lets one message be visited at a time. visitErr is that of the first visit to fail, and ends the reading.
	visiting sync.Mutex
	visitErr error

	mu  sync.Mutex
	sum Report
	// last and lastErr are those of the source that was read last.
	last    Report
	lastErr error
}

// newReading checks a query and finds its queues. It touches no message.
func (a *App) newReading(ctx context.Context, q Query) (*reading, error) {
	_, err := replay.NewSelector(q.Select)
	if err = cmp.Or(err, q.Source.Check()); err != nil {
		return nil, Usage(err)
	}
	r := &reading{app: a, query: q, sum: Report{Queues: []Covered{}}}
	if q.Source.Many == nil {
		r.set.Queues = []source.Queue{{Place: Place{Vhost: a.Settings.Vhost, Queue: q.Source.Name}}}
		return r, nil
	}
	if q.Rotate {
		if err := a.permit(Request{Action: Renew, Source: q.Source, Rotate: true, Confirm: q.Confirm}); err != nil {
			return nil, err
		}
	}
	r.set, err = a.resolve(ctx, *q.Source.Many)
	return r, err
}

// read visits the selected messages, and says what it has covered. Among many, a queue that cannot be read stops no
// other, and the error is then a *PartialError.
func (r *reading) read(ctx context.Context, v visitor) (Report, error) {
	err := r.visitAll(ctx, v)
	report, scope := r.sum, r.query.Source.Many
	if scope == nil && len(report.Queues) == 1 {
		return r.last, r.lastErr
	} else if scope == nil {
		return Report{}, err
	}
	slices.SortFunc(report.Queues, func(a, b Covered) int { return a.Compare(b.Place) })
	report.Coverage, report.Parked = source.Sum(report.Queues), r.set.Parked
	report.Ended = report.Ended && !r.satisfied()
	if gaps := scope.Gaps(report.Queues); gaps != nil && err == nil {
		return report, problem.Partial(gaps)
	} else if gaps != nil {
		for _, line := range remedy.Of(gaps).Lines() {
			r.app.advise(line)
		}
	}
	return report, err
}

// visitAll returns why it was cut short, if it was: ctx has ended, or a visit has failed.
func (r *reading) visitAll(ctx context.Context, v visitor) error {
	for _, vhost := range r.set.Unlisted {
		r.cover(v, Covered{Place: vhost.Place, Error: vhost.Why})
	}
	if !v.inOrder {
		// Those that are known to have messages come first. The others cost a question each.
		slices.SortStableFunc(r.set.Queues, func(a, b source.Queue) int { return min(b.Depth, 1) - min(a.Depth, 1) })
	}
	const batch = 200
	for queues := range slices.Chunk(r.set.Queues, batch) {
		if ctx.Err() == nil && !r.isOver() {
			parts := r.app.runner.PartsWithMessages(ctx, queues)
			r.sum.Empty += len(queues) - len(parts)
			r.visitParts(ctx, v, parts)
		}
	}
	return cmp.Or(r.visitErr, context.Cause(ctx))
}

func (r *reading) satisfied() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.query.Select.Limit > 0 && r.sum.Matched >= r.query.Select.Limit
}

// isOver reports whether no further source is to be opened.
func (r *reading) isOver() bool {
	r.visiting.Lock()
	defer r.visiting.Unlock()
	return r.visitErr != nil || r.satisfied()
}

// visitParts goes one queue at a time where a limit must know what the one before has found.
func (r *reading) visitParts(ctx context.Context, v visitor, parts []plan.Part) {
	visited := make([]chan struct{}, len(parts)+1)
	for i := range visited {
		visited[i] = make(chan struct{})
	}
	close(visited[0])
	// A rotation visits on the way, and must not stand still until the queue before it has had its turn.
	oneByOne := r.query.Select.Limit > 0 || r.query.Rotate && v.inOrder
	r.app.runner.Each(ctx, parts, oneByOne, func(i int) {
		turn := visited[0]
		if v.inOrder {
			turn = visited[i]
		}
		if !r.isOver() {
			own, err := r.scanPart(ctx, r.after(turn, v), parts[i])
			r.add(ctx, v, parts[i], own, err)
		}
		<-turn
		close(visited[i+1])
	})
}

// after returns a visitor that visits no message before turn is closed, and none after a visit has failed.
func (r *reading) after(turn <-chan struct{}, v visitor) visitor {
	visit := v.visit
	v.visit = func(l *letter.Letter) error {
		<-turn
		r.visiting.Lock()
		defer r.visiting.Unlock()
		if r.visitErr == nil {
			r.visitErr = visit(l)
		}
		return r.visitErr
	}
	return v
}

func (r *reading) scanPart(ctx context.Context, v visitor, part plan.Part) (Report, error) {
	switch {
	case part.Skipped:
		return Report{}, remedy.Errorf("%s", part.WhyUnseen())
	case v.into != nil && v.into.IsFull():
		return Report{}, errListFull
	}
	there, err := r.app.In(part.Vhost)
	if err != nil {
		return Report{}, err
	}
	q := r.query
	if q.Source.Many != nil {
		q.Source, q.Confirm = part.Source(q.Source), part.Queue // The operator has confirmed the whole set.
	}
	if q.Select.Limit > 0 {
		q.Select.Limit -= r.sum.Matched
	}
	return there.scanSource(ctx, q, v)
}

var errListFull = remedy.Errorf("it was not read, as the list is at the hold cap: open fewer queues, or raise %s", remedy.MaxHeld)

// add counts what came of one source.
func (r *reading) add(ctx context.Context, v visitor, part plan.Part, own Report, err error) {
	covered := Covered{Place: part.Place, Coverage: own.Coverage, Matched: own.Matched, LooksLeft: own.LooksLeft}
	_, overLimit := errors.AsType[*hold.LimitError](err)
	covered.Limited = overLimit || own.Limit > 0
	if refusal, ok := errors.AsType[*hazard.Refusal](err); ok {
		covered.Refused = refusal.Hazard
	}
	if err != nil && !r.wasStopped(ctx, err) {
		covered.Error = remedy.Of(err).Map(func(why string) string { return strings.TrimPrefix(why, part.Queue+": ") })
	}
	if err != nil && own.Coverage == (Coverage{}) {
		covered.Total = part.Depth
	}
	r.cover(v, covered)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.lastErr = own, err
	sum := &r.sum
	sum.Matched += own.Matched
	sum.AddMisses(own.Misses)
	if own.Limit > 0 && own.Scanned > 0 && (sum.Limit == 0 || own.LooksLeft < sum.LooksLeft) {
		sum.Limit, sum.LooksLeft = own.Limit, own.LooksLeft
	}
}

// wasStopped reports whether a source's error says only that the whole reading was cut short.
func (r *reading) wasStopped(ctx context.Context, err error) bool {
	r.visiting.Lock()
	defer r.visiting.Unlock()
	return !problem.IsPartial(err) && (errors.Is(err, r.visitErr) || errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

func (r *reading) cover(v visitor, covered Covered) {
	if v.into != nil {
		v.into.Cover(covered)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sum.Queues = append(r.sum.Queues, covered)
}
