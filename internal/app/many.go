package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// SourceOf returns the source that a scope stands for. One name in one vhost is that queue alone, even if
// it looks like a glob. The command then prints what it does for one queue, and not a list of one.
func (a *App) SourceOf(ctx context.Context, s Source, scope Scope) (Source, error) {
	if len(scope.Names) == 1 && !scope.DeadLetters && !scope.SpansVhosts() {
		name := scope.Names[0]
		single := !text.IsGlob(name) || !a.Cluster.HasAPI()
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
		return s, problem.Usagef("%s takes one stream, or one super stream: name it alone", remedy.Follow)
	}
	scope.OnlyStreams = s.Stream || s.Range != Range{}
	s.Many = &scope
	return s, nil
}

// resolve is Resolve, and tells the operator what a glob has left out.
func (a *App) resolve(ctx context.Context, scope Scope) (source.Set, error) {
	if scope.OnlyStreams && scope.DeadLetters && len(scope.Names) == 0 && !scope.Streams {
		return source.Set{}, source.NeedsStream("a dead-letter queue")
	}
	set, err := a.Resolve(ctx, scope)
	if err != nil {
		return set, err
	}
	const shown = 5
	for _, left := range set.LeftOut[:min(len(set.LeftOut), shown)] {
		a.advise(remedy.Say("%s is left out: %s", left.Label(scope.SpansVhosts()), left.Why))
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
	if !scope.DeadLetters && !scope.SpansVhosts() && !slices.ContainsFunc(scope.Names, text.IsGlob) {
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

// expand checks a request, and gives one over many queues a part for each that has messages, unless it has its parts.
func (a *App) expand(ctx context.Context, req Request) (Request, error) {
	if err := a.Check(req); err != nil || req.Source.Many == nil || req.Parts != nil {
		return req, err
	}
	scope := *req.Source.Many
	scope.ToChange = true
	set, err := a.resolve(ctx, scope)
	if err != nil {
		return req, err
	}
	set.Queues = slices.DeleteFunc(set.Queues, func(q source.Queue) bool {
		if req.Targets(q.Queue) {
			a.notify(q.Label(req.Source.Many.SpansVhosts()) + " is left out: its messages are where they would be sent")
		}
		return req.Targets(q.Queue)
	})
	req.Parts = append(a.runner.PartsWithMessages(ctx, set.Queues), plan.Unread(set)...)
	return req, ctx.Err()
}
