package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// mostStories is the limit of a search of the history that states none.
const mostStories = 100

// FindStories is Find in the queues and in what runs have moved, and tells the story of each message that it finds. words
// are what the query's filter looks for, if it is no more than words. What the history lacks is told in notices. If not
// every queue could be read, the error is a *PartialError beside the result.
func (a *App) FindStories(ctx context.Context, q Query, words []string) (stories []story.Message, _ Report, _ error) {
	limit := cmp.Or(q.Select.Limit, mostStories)
	test := replay.Selection{Where: q.Select.Where}
	if _, err := replay.NewSelector(test); err != nil {
		return nil, Report{}, Usage(err)
	}
	vhosts, err := a.appsOf(ctx, *q.Source.Many)
	if err != nil {
		return nil, Report{}, err
	}
	newTest := func() func(*letter.Letter) bool {
		selector, _ := replay.NewSelector(test) // It has been checked.
		return selector.Select
	}
	// The queues are read once, since each look may cost a delivery. A message may lie there in a form that no longer
	// matches, as after an edit, so the history comes first and says which others to look for.
	var inquiries []*story.Inquiry
	for _, there := range vhosts {
		search := there.search(ctx)
		search.Limit, search.Words, search.NewTest = limit, words, newTest
		inquiries = append(inquiries, search.Begin(ctx))
	}
	matches, matched := newTest(), 0
	report, unread := a.scan(ctx, Query{Source: q.Source}, visitor{visit: func(l *letter.Letter) error {
		if i := slices.IndexFunc(vhosts, func(there *App) bool { return there.Settings.Vhost == l.Vhost() }); i >= 0 {
			if inquiries[i].Meet(l, matches(l)) {
				matched++
			}
		}
		return nil
	}})
	if report.Matched = matched; unread != nil && !problem.IsPartial(unread) {
		return nil, report, unread
	}
	hasMore := false
	for i, there := range vhosts {
		found := inquiries[i].Finish(ctx)
		for _, gap := range present.Unsearched(found, there.NamedVhost()) {
			there.advise(gap)
		}
		stories, hasMore = append(stories, found.Messages...), hasMore || found.HasMore
	}
	if (hasMore || len(stories) > limit) && q.Select.Limit == 0 {
		a.advise(remedy.Say("more than %s match: add a word, or raise %s", text.Count(limit, "message"), remedy.Limit))
	}
	return stories[:min(len(stories), limit)], report, errors.Join(ctx.Err(), unread)
}

// StoryOf tells the story of a message at hand.
func (a *App) StoryOf(ctx context.Context, l *letter.Letter) (story.Message, []remedy.Sentence, error) {
	there, err := a.In(l.Vhost())
	if err != nil {
		return story.Message{}, nil, err
	}
	search := there.search(ctx)
	search.Limit = 1
	inquiry := search.Begin(ctx)
	inquiry.Meet(l, true)
	found := inquiry.Finish(ctx)
	return found.Messages[0], present.Unsearched(found, there.NamedVhost()), ctx.Err()
}

func (a *App) search(ctx context.Context) story.Search {
	return story.Search{
		Journals: a.journals, Reader: a.Reader, IsHere: a.historyIn(ctx, a.Settings.Vhost, false),
		Fetch: func(ctx context.Context, runs ...string) {
			if _, err := a.vhost.Team.Fetch(ctx, runs...); err != nil && ctx.Err() == nil {
				a.advise(remedy.Of(err))
			}
		},
	}
}

// appsOf returns the App of each vhost in a scope that can be reached. The reading of their queues tells of the others.
func (a *App) appsOf(ctx context.Context, scope Scope) (vhosts []*App, _ error) {
	var mu sync.Mutex
	_, _, err := a.EachVhost(ctx, scope, func(there *App) error {
		mu.Lock()
		defer mu.Unlock()
		vhosts = append(vhosts, there)
		return nil
	})
	slices.SortFunc(vhosts, func(x, y *App) int { return strings.Compare(x.Settings.Vhost, y.Settings.Vhost) })
	return vhosts, err
}
