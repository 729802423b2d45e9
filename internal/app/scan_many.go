package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/estate"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// multiScan is one reading of many queues.
type multiScan struct {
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
	s := &multiScan{App: a, query: q, visitor: v, stop: stop, report: Report{Queues: []source.Covered{}}}
	const batch = 200
	for queues := range slices.Chunk(set.Queues, batch) {
		if ctx.Err() == nil && !s.satisfied() {
			parts := a.estate.PartsWithMessages(ctx, queues)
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

func (s *multiScan) satisfied() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.query.Select.Limit > 0 && s.report.Matched >= s.query.Select.Limit
}

// read goes one queue at a time where a limit must know what the one before has found.
func (s *multiScan) read(ctx context.Context, parts []plan.Part) {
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
func (s *multiScan) readOne(ctx context.Context, part plan.Part, turn <-chan struct{}) {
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
	if part.Skipped {
		err = errors.New(part.Unseen)
	}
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

func (s *multiScan) add(covered source.Covered, own Report) {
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
