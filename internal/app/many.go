package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/estate"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/plan"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// SourceOf returns the source that a scope stands for. One name in one vhost is that queue alone, even if
// it looks like a glob, so that a command for one queue says what it always has.
func (a *App) SourceOf(ctx context.Context, s Source, scope Scope) (Source, error) {
	if len(scope.Names) == 1 && !scope.DeadLetters && !scope.SpansVhosts() {
		name := scope.Names[0]
		single := !estate.IsGlob(name) || a.Management == nil
		if !single {
			var err error
			if _, single, err = a.probe(ctx, name); err != nil {
				return s, err
			}
		}
		if single {
			s.Name = name
			return s, nil
		}
	}
	if s.Range.Follow {
		return s, usage("--follow takes one stream, or one super stream: name it alone")
	}
	scope.OnlyStreams = s.Stream || s.Range != Range{}
	s.Many = &scope
	return s, nil
}

// resolve is Resolve, and tells the operator what a glob has left out.
func (a *App) resolve(ctx context.Context, scope Scope) (estate.Set, error) {
	set, err := a.Resolve(ctx, scope)
	if err != nil {
		return set, err
	}
	const shown = 5
	for _, left := range set.LeftOut[:min(len(set.LeftOut), shown)] {
		a.notify(fmt.Sprintf("%s is left out: %s", left.Label(scope.SpansVhosts()), left.Why))
	}
	if more := len(set.LeftOut) - shown; more > 0 {
		a.notify(fmt.Sprintf("%s left out for such reasons", text.Count(more, "more queue")))
	}
	if len(set.Queues) == 0 {
		a.notify("there is no dead-letter queue here; a profile's dead_letter_queues can name them")
	}
	return set, nil
}

// Places lists the queues of a scope, empty or not. Plain names in one vhost are taken at their word. If a
// vhost could not be listed, the others' queues come with a *PartialError.
func (a *App) Places(ctx context.Context, scope Scope) (places []source.Place, err error) {
	if !scope.DeadLetters && !scope.SpansVhosts() && !slices.ContainsFunc(scope.Names, estate.IsGlob) {
		for _, name := range scope.Names {
			if place := (source.Place{Vhost: a.Settings.Vhost, Queue: name}); !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
		return places, nil
	}
	set, err := a.resolve(ctx, scope)
	if err != nil {
		return nil, err
	}
	for _, q := range set.Queues {
		places = append(places, q.Place)
	}
	return places, unlisted(set.Unlisted)
}

// expand gives a request over many queues a part for each that has messages, unless it has its parts.
func (a *App) expand(ctx context.Context, req Request) (Request, error) {
	if err := a.Check(req); err != nil || req.Parts != nil {
		return req, err
	}
	set, err := a.resolve(ctx, *req.Source.Many)
	if err != nil {
		return req, err
	}
	set.Queues = slices.DeleteFunc(set.Queues, func(q estate.Queue) bool {
		if req.Targets(q.Queue) {
			a.notify(q.Label(req.Source.Many.SpansVhosts()) + " is left out: its messages are where they would be sent")
		}
		return req.Targets(q.Queue)
	})
	req.Parts = append(a.estate.Sift(ctx, set.Queues), set.Unread()...)
	return req, ctx.Err()
}

// sweep is one reading of many queues.
type sweep struct {
	*App
	query   Query
	visitor visitor
	stop    context.CancelCauseFunc

	// visiting lets one message be visited at a time, and mu guards the report.
	visiting, mu sync.Mutex
	report       Report
}

// scanMany reads each queue as scan does. A queue that cannot be read stops no other.
func (a *App) scanMany(ctx context.Context, q Query, v visitor) (Report, error) {
	scope := *q.Source.Many
	if err := a.checkQuery(q); err != nil {
		return Report{}, err
	}
	set, err := a.resolve(ctx, scope)
	if err != nil {
		return Report{}, err
	}
	if !v.inOrder {
		// Those that are known to have messages come first. The others cost a question each.
		slices.SortStableFunc(set.Queues, func(a, b estate.Queue) int { return min(b.Depth, 1) - min(a.Depth, 1) })
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &sweep{App: a, query: q, visitor: v, stop: stop, report: Report{Queues: []source.Covered{}}}
	const batch = 200
	for queues := range slices.Chunk(set.Queues, batch) {
		if ctx.Err() == nil && !s.satisfied() {
			parts := a.estate.Sift(ctx, queues)
			s.report.Empty += len(queues) - len(parts)
			s.read(ctx, parts)
		}
	}
	report := s.report
	for _, vhost := range set.Unlisted {
		report.Queues = append(report.Queues, source.Covered{Place: vhost.Place, Error: vhost.Why})
	}
	slices.SortFunc(report.Queues, func(a, b source.Covered) int { return a.Compare(b.Place) })
	report.Coverage = source.Sum(report.Queues)
	report.Ended = report.Ended && !s.satisfied()
	if gaps := scope.Gaps(report.Queues); gaps != nil && ctx.Err() == nil {
		return report, problem.Partial(gaps)
	} else if gaps != nil {
		a.notify(strings.Split(gaps.Error(), "\n")...)
	}
	return report, context.Cause(ctx)
}

func (a *App) checkQuery(q Query) error {
	_, err := replay.NewSelector(q.Select)
	if err = cmp.Or(err, q.Source.Check()); err != nil {
		return Usage(err)
	}
	if q.Rotate {
		return a.allow(Request{Action: Renew, Source: q.Source, Rotate: true, Confirm: q.Confirm})
	}
	return nil
}

func (s *sweep) satisfied() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.query.Select.Limit > 0 && s.report.Matched >= s.query.Select.Limit
}

// read goes one queue at a time where a limit must know what the one before has found.
func (s *sweep) read(ctx context.Context, parts []plan.Part) {
	visited := make([]chan struct{}, len(parts)+1)
	for i := range visited {
		visited[i] = make(chan struct{})
	}
	close(visited[0])
	// A rotation visits on the way, and must not stand still until the queue before it has had its turn.
	oneByOne := s.query.Select.Limit > 0 || s.query.Rotate && s.visitor.inOrder
	s.estate.Each(ctx, parts, oneByOne, func(i int) {
		turn := visited[0]
		if s.visitor.inOrder {
			turn = visited[i]
		}
		if !s.satisfied() {
			s.readOne(ctx, parts[i], turn)
		}
		<-turn
		close(visited[i+1])
	})
}

// readOne visits no message before turn is closed.
func (s *sweep) readOne(ctx context.Context, part plan.Part, turn <-chan struct{}) {
	q, v := s.query, s.visitor
	q.Source.Many, q.Source.Name, q.Confirm = nil, part.Queue, part.Queue
	if q.Select.Limit > 0 {
		q.Select.Limit -= s.report.Matched
	}
	v.visit = func(l *letter.Letter) error {
		<-turn
		s.visiting.Lock()
		defer s.visiting.Unlock()
		err := s.visitor.visit(l)
		if err != nil {
			s.stop(err)
		}
		return err
	}
	var own Report
	there, err := s.In(part.Vhost)
	if err == nil {
		own, err = there.scan(ctx, q, v)
	}
	covered := source.Covered{Place: part.Place, Coverage: own.Coverage, Matched: own.Matched}
	stopped := ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) && !problem.IsPartial(err)
	if err != nil && !stopped {
		covered.Error = strings.TrimPrefix(err.Error(), part.Queue+": ")
	}
	if err != nil && own.Coverage == (Coverage{}) {
		covered.Total = part.Depth
	}
	s.add(covered, own)
}

func (s *sweep) add(covered source.Covered, own Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := &s.report
	sum.Queues = append(sum.Queues, covered)
	sum.Matched += own.Matched
	sum.Lacking += own.Lacking
	sum.FilterHint = cmp.Or(sum.FilterHint, own.FilterHint)
	if own.Limit > 0 && own.Scanned > 0 && (sum.Limit == 0 || own.LooksLeft < sum.LooksLeft) {
		sum.Limit, sum.LooksLeft = own.Limit, own.LooksLeft
	}
}

// Find is Peek for a search: it shows each message as soon as it is found, whichever queue it is in. If
// show falls behind, the rest of a queue's messages wait until that has been released.
func (a *App) Find(ctx context.Context, q Query, show func(*letter.Letter) error) (Report, error) {
	const backlog = 64
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	found := make(chan *letter.Letter, backlog)
	var showing sync.WaitGroup
	showing.Go(func() {
		for l := range found {
			if ctx.Err() != nil {
				continue
			}
			if err := show(l); err != nil {
				stop(err)
			}
		}
	})
	report, err := a.scan(ctx, q, visitor{
		deferred: true,
		visit: func(l *letter.Letter) error {
			found <- l
			return nil
		},
		offer: func(l *letter.Letter) bool {
			select {
			case found <- l:
				return true
			default:
				return false
			}
		},
	})
	close(found)
	showing.Wait()
	return report, cmp.Or(context.Cause(ctx), err)
}
