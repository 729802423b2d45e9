package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
)

// In returns the App for a vhost of the same broker. It is kept for the next call, and closed with a.
func (a *App) In(vhost string) (*App, error) {
	if vhost == a.Settings.Vhost {
		return a, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.siblings[vhost] == nil {
		sibling, err := a.inVhost(vhost, func(notice remedy.Sentence) { a.opts.Notify(remedy.Say("vhost %q: %s", vhost, notice)) })
		if err != nil {
			return nil, err
		}
		a.siblings[vhost] = sibling
	}
	return a.siblings[vhost], nil
}

func (a *App) runnerIn(vhost string) (*run.Runner, error) {
	there, err := a.In(vhost)
	if err != nil {
		return nil, err
	}
	return there.runner, nil
}

// EachVhost calls visit with the App of each vhost in a scope, a few at a time, and returns those for
// which it failed. If it failed for them all, that is an error. Under AllVhosts, a vhost that the
// login may not use is passed over with a notice.
func (a *App) EachVhost(ctx context.Context, s source.Scope, visit func(*App) error) (visited []string, failed []source.Omission, err error) {
	vhosts, err := a.vhostsOf(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	errs, atOnce := make([]error, len(vhosts)), 4
	if len(vhosts) > 1 && a.vhost.IsRationed(ctx, nil) {
		atOnce = 1 // A connection over the login's limit is refused just as one to a closed vhost is.
	}
	wait.SideBySide(atOnce, vhosts, func(i int, name string) { errs[i] = a.visitVhost(ctx, name, s.AllVhosts, visit) })

	var first error
	for i, name := range vhosts {
		switch {
		case errs[i] == nil:
			visited = append(visited, name)
		case errors.Is(errs[i], errClosedVhost):
			a.advise(remedy.Say("vhost %q is left out: %v", name, errs[i]))
		default:
			failed = append(failed, source.Omission{Place: source.Place{Vhost: name}, Why: remedy.Of(errs[i])})
			if first == nil {
				first = errs[i]
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case len(visited) > 0:
		return visited, failed, nil
	case first != nil:
		return nil, nil, first
	}
	return nil, nil, errors.New("this login may use no vhost: give it permissions in one")
}

var errClosedVhost = errors.New("this login may not use it now")

func (a *App) visitVhost(ctx context.Context, name string, mayBeClosed bool, visit func(*App) error) error {
	const notAllowed = 530
	there, err := a.In(name)
	if err != nil {
		return err
	}
	if mayBeClosed {
		// The API lists every vhost to a monitoring user, whatever its permissions.
		_, err := there.Broker.Ping(ctx)
		if refusal, ok := errors.AsType[*broker.Refusal](err); ok && refusal.Code == notAllowed {
			if a.vhost.IsRationed(ctx, []string{name}) {
				return err // A vhost that is only full answers in the same way, and its queues are then a gap.
			}
			return errClosedVhost
		}
	}
	if there != a {
		defer there.Broker.Close() // A broker may have hundreds of vhosts. It connects again when it has to.
	}
	return visit(there)
}

func (a *App) vhostsOf(ctx context.Context, s source.Scope) ([]string, error) {
	switch {
	case s.AllVhosts && !a.Cluster.HasAPI():
		return nil, problem.Usagef("only the management API can list vhosts, and it is switched off: name each with %s", remedy.Vhost)
	case s.AllVhosts:
		vhosts, err := a.Cluster.Vhosts(ctx)
		if err != nil {
			return nil, remedy.Errorf("only the management API can list vhosts: %w. Name each with %s", err, remedy.Vhost)
		}
		return vhosts, nil
	case len(s.Vhosts) > 0:
		return slices.Compact(slices.Sorted(slices.Values(s.Vhosts))), nil
	}
	return []string{a.Settings.Vhost}, nil
}

// Resolve finds the queues that names, globs and kinds mean. It touches no message. The errors of
// source.Resolve come with the set of what did match.
func (a *App) Resolve(ctx context.Context, s source.Scope) (source.Set, error) {
	s.Force = s.Force || a.opts.Allow.Has(hazard.LiveQueue)
	var listed []source.Queue
	vhosts, unlisted, err := a.EachVhost(ctx, s, func(there *App) error {
		queues, err := there.list(ctx, s)
		a.mu.Lock()
		defer a.mu.Unlock()
		listed = append(listed, queues...)
		return err
	})
	if err != nil {
		return source.Set{}, err
	}
	set, err := source.Resolve(s, vhosts, listed, func(p source.Place) topology.Fact[int] { return a.consumers(ctx, p) })
	set.Unlisted = unlisted
	return set, err
}

// list returns at least those queues of the vhost that the scope could mean. Plain names need no
// management API.
func (a *App) list(ctx context.Context, s source.Scope) ([]source.Queue, error) {
	var named []source.Queue
	namesAreEnough := !s.DeadLetters && !s.Parking && !s.Streams && !s.Picked
	for _, name := range s.Names {
		depth, exists, err := a.probe(ctx, name)
		if err != nil {
			return nil, err
		}
		if exists {
			named = append(named, source.Queue{Place: source.Place{Vhost: a.Settings.Vhost, Queue: name}, Depth: depth.Ready})
		} else if text.IsGlob(name) {
			namesAreEnough = false
		}
	}
	if namesAreEnough {
		return named, nil
	}
	survey, err := a.survey(ctx, a.naming().SurveyOnce)
	if err != nil {
		return nil, err
	}
	all := make([]source.Queue, len(survey.Queues))
	for i, q := range survey.Queues {
		all[i] = source.Listed(a.Settings.Vhost, &q)
		named = slices.DeleteFunc(named, func(n source.Queue) bool { return n.Queue == q.Name })
	}
	return append(all, named...), nil
}

// probe reports whether a name is that of a queue, a stream or a super stream. A login that may not ask
// is taken at its word, unless the name is a glob, so that the look can say what permission it lacks.
func (a *App) probe(ctx context.Context, name string) (depth broker.Depth, exists bool, err error) {
	depth, err = a.Broker.Depth(ctx, name)
	_, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return depth, !text.IsGlob(name) && a.isSuperStream(ctx, name), nil
	case refused:
		_, err = a.Broker.Ping(ctx) // It may have been the login that was refused.
		return depth, err == nil && !text.IsGlob(name), err
	}
	return depth, err == nil, err
}

func (a *App) isSuperStream(ctx context.Context, name string) bool {
	err := a.Broker.CheckExchange(ctx, name)
	if err == nil {
		_, err = a.Streams.Info(ctx, name)
	}
	return err == nil
}

// consumers asks the queue itself, since the statistics are seconds old.
func (a *App) consumers(ctx context.Context, p source.Place) topology.Fact[int] {
	there, err := a.In(p.Vhost)
	if err != nil {
		return topology.Fact[int]{}
	}
	depth, err := there.Broker.Depth(ctx, p.Queue)
	if err != nil {
		return topology.Fact[int]{}
	}
	return topology.Known(depth.Consumers)
}

// InEachVhost is EachVhost for work that has a result. It returns the results by vhost, and with them a
// *PartialError that names the vhosts for which there is none.
func InEachVhost[T any](ctx context.Context, a *App, s Scope, work func(*App, context.Context) (T, error)) (map[string]T, error) {
	var mu sync.Mutex
	results := map[string]T{}
	_, failed, err := a.EachVhost(ctx, s, func(there *App) error {
		result, err := work(there, ctx)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			results[there.Settings.Vhost] = result
		}
		return err
	})
	return results, cmp.Or(err, unlisted(failed))
}

// unlisted is a *PartialError if there are any such vhosts.
func unlisted(vhosts []source.Omission) error {
	if len(vhosts) == 0 {
		return nil
	}
	gaps := make([]error, len(vhosts))
	for i, vhost := range vhosts {
		gaps[i] = remedy.Errorf("vhost %q is not covered: %s", vhost.Vhost, vhost.Why)
	}
	return problem.Partial(errors.Join(gaps...))
}
