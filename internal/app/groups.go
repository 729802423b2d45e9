package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/clue"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Comparison says what the messages should have been like. Either part can be empty.
type Comparison struct {
	// Like is an archive or a stream of good messages, or "tap:" and a queue whose live traffic is good.
	Like string
	// Schema is the path of a JSON Schema for the bodies.
	Schema string
}

// Grouping is the same messages sorted in two ways, each largest first, and the muted ones last.
type Grouping struct {
	// Groups are by cause and origin. Causes take the origins and queues of each together.
	Groups, Causes []cause.Group
	// Distinct counts all the messages, with the copies of each as one.
	Distinct int
}

// Groups sorts the selected messages by cause, or by the selection's By.
func (a *App) Groups(ctx context.Context, q Query, with Comparison) (Grouping, Report, error) {
	selector, err := replay.NewSelector(q.Select)
	if err != nil {
		return Grouping{}, Report{}, Usage(err)
	}
	// The standard comes first, so that a mistake in it is found before any message is held.
	standard, err := a.standard(ctx, &q.Source, with)
	if err != nil {
		return Grouping{}, Report{}, err
	}
	tally := cause.NewTally(selector.Key())
	tally.CompareWith(standard)
	intake := cause.NewIntake(tally)
	causes := sync.OnceValue(func() []cause.Group {
		intake.Flush()
		return tally.Causes()
	})
	v := visitor{visit: func(l *letter.Letter) error {
		// Only a file is read faster than its messages are diagnosed.
		if q.Source.File != "" && !a.Mask.HasOwn() {
			intake.Add(l)
		} else {
			tally.Add(l)
		}
		return nil
	}}
	if q.Select.By == "" && q.Select.Limit == 0 {
		v.causes = causes
	}
	report, err := a.scan(ctx, q, v)
	sorted := Grouping{Causes: narrowClues(causes(), q.Select.Where)}
	sorted.Groups, sorted.Distinct = narrowClues(tally.Groups(), q.Select.Where), tally.Distinct()
	if err == nil || problem.IsPartial(err) {
		sorted.annotate(ctx, a.CauseMemory(q.Source))
	}
	return sorted, report, err
}

// narrowClues adds the query's own filter to each clue's, since only what passed it was counted.
func narrowClues(groups []cause.Group, where string) []cause.Group {
	if where == "" {
		return groups
	}
	for _, g := range groups {
		for i := range g.Clues {
			g.Clues[i].Where += " && (" + where + ")"
		}
	}
	return groups
}

func (a *App) standard(ctx context.Context, source *Source, with Comparison) (standard clue.Standard, err error) {
	if with.Schema != "" {
		if standard.Schema, err = schema.Load(with.Schema); err != nil {
			return standard, remedy.Errorf("%s: %w", remedy.Schema, err)
		}
	}
	if with.Like != "" {
		if standard.Good, err = a.readGood(ctx, source, with.Like); err != nil {
			return standard, remedy.Errorf("%s: %w", remedy.Like, err)
		}
	}
	return standard, nil
}

// A tap for good messages ends with whichever of these comes first.
const (
	goodCopies = 1000
	goodTap    = 10 * time.Second
)

func (a *App) readGood(ctx context.Context, source *Source, like string) (*clue.Profile, error) {
	good, err := a.goodSource(ctx, source, like)
	if err != nil {
		return nil, err
	}
	profile := clue.NewGoodProfile()
	q := Query{Source: good}
	if good.Tap != nil {
		q.Select.Limit = goodCopies
	}
	_, err = a.scan(ctx, q, visitor{visit: func(l *letter.Letter) error {
		profile.Add(l)
		return nil
	}})
	switch {
	case problem.IsPartial(err):
		a.notify(err.Error()) // Most of the good messages make as good a standard as all of them.
	case err != nil && good.Stream:
		return nil, fmt.Errorf("there is no file %s, so it was read as a stream: %w", like, err)
	case err != nil:
		return nil, err
	}
	if profile.Count() == 0 {
		return nil, fmt.Errorf("%s has no messages to compare with: choose another archive, range or queue", good)
	}
	a.notify(fmt.Sprintf("comparing with %s from %s", text.Count(profile.Count(), "good message"), good))
	return profile, nil
}

// goodSource never names a queue: a look would keep live messages from their consumer. A range
// belongs to whichever of the two sources is a stream, and goodSource takes it off the other.
func (a *App) goodSource(ctx context.Context, source *Source, like string) (Source, error) {
	const newest = 10_000
	if queue, live := strings.CutPrefix(like, "tap:"); live {
		return Source{Tap: &Tap{Queue: queue, For: goodTap}}, nil
	}
	if isFileName(like) {
		return Source{File: like}, nil
	}
	good := Source{Name: like, Stream: true, Range: Range{Last: newest}}
	if source.Range == (Range{}) {
		return good, nil
	}
	if source.Many != nil {
		if !source.Stream {
			good.Range, source.Range, source.Many.OnlyStreams = source.Range, Range{}, false
		}
		return good, nil
	}
	whole := *source
	whole.Range = Range{}
	look, err := a.Open(ctx, whole)
	if err != nil {
		return good, err
	}
	defer look.Close()
	if look.Type != topology.Stream {
		good.Range, *source = source.Range, whole
	}
	return good, nil
}

// isFileName takes a name that only a file would have for one, so that a slip in it is reported as such.
func isFileName(name string) bool {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return true
	}
	return strings.ContainsAny(name, `/\`) || slices.Contains([]string{".jsonl", ".json", ".gz", ".zst"}, filepath.Ext(name))
}
