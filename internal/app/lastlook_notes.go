package app

import (
	"context"
	"maps"
	"time"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// lookNotes gather a LastLook for each queue of one reading.
type lookNotes struct {
	app     *App
	source  Source
	queues  map[Place]*LastLook
	sampled int
}

// notesOn returns nil for a source that is no queue or stream, and with --show-secrets, when a cause's title may have one.
func (a *App) notesOn(s Source) *lookNotes {
	if s.Many == nil && s.Name == "" || s.Catch > 0 || a.Mask.Level() == mask.Revealed {
		return nil
	}
	return &lookNotes{app: a, source: s, queues: map[Place]*LastLook{}}
}

func (n *lookNotes) in(place Place) *LastLook {
	if n.source.Many == nil {
		place = Place{Vhost: n.app.Settings.Vhost, Queue: n.source.Name}
	}
	if n.queues[place] == nil {
		n.queues[place] = &LastLook{Fields: filter.Census{}}
	}
	return n.queues[place]
}

// A sample is small enough not to slow a reading: so many messages in all, and then a few of each further queue.
const mostSampled, fewestSampled, largestSampled = 500, 10, 32 << 10

func (n *lookNotes) sample(l *letter.Letter) {
	if len(l.Body) > largestSampled {
		return
	}
	if seen := n.in(Place{Vhost: l.Vhost(), Queue: l.Queue}); n.sampled < mostSampled || seen.Sampled < fewestSampled {
		seen.Fields.Add(filter.Fields(l.At(mask.ForOthers)))
		seen.Sampled++
		n.sampled++
	}
}

// count takes the causes of all that was read, largest first.
func (n *lookNotes) count(causes []cause.Group) {
	const mostCauses, longestTitle = 50, 120
	forOthers := n.app.Mask.At(mask.ForOthers)
	for _, g := range causes {
		shares := g.Queues
		if len(shares) == 0 && n.source.Many == nil {
			shares = []cause.Share{{Count: g.Count, First: g.First}}
		}
		title := text.Cut(cause.Brief(forOthers.Text(g.Title())), longestTitle)
		for _, share := range shares {
			seen := n.in(Place{Vhost: share.Vhost, Queue: share.Queue})
			seen.Counted += share.Count
			if !share.First.IsZero() && (seen.Oldest.IsZero() || share.First.Before(seen.Oldest)) {
				seen.Oldest = share.First
			}
			if g.ID != cause.OtherID && len(seen.Causes) < mostCauses {
				seen.Causes = append(seen.Causes, CauseCount{g.ID, title, share.Count})
			}
		}
	}
}

func (n *lookNotes) save() {
	vhosts := map[string]lastLooks{}
	for place, seen := range n.queues {
		if _, isRead := vhosts[place.Vhost]; !isRead {
			vhosts[place.Vhost] = n.app.lastLooksIn(place.Vhost)
		}
		queues := vhosts[place.Vhost].Queues
		queues[place.Queue] = queues[place.Queue].updated(seen)
	}
	for vhost, file := range vhosts {
		writeCache(n.app, n.app.lastLooksPath(vhost), file)
	}
}

// updated keeps a larger sample of the last hour, so that a peek at five messages does not undo a look at them all.
func (l LastLook) updated(seen *LastLook) LastLook {
	const mostValues = 20
	if seen.Counted > 0 {
		l.Causes, l.Counted, l.Oldest, l.CountedAt = seen.Causes, seen.Counted, seen.Oldest, time.Now()
	}
	if seen.Sampled == 0 || seen.Sampled < l.Sampled && seen.Counted == 0 && time.Since(l.SampledAt) < time.Hour {
		return l
	}
	for _, values := range seen.Fields {
		// A value that only one message has may be a person's name or address, and nobody would pick it from a list.
		maps.DeleteFunc(values, func(_ string, count int) bool { return count == 1 })
		for _, literal := range values.Commonest()[min(len(values), mostValues):] {
			delete(values, literal)
		}
	}
	l.Fields, l.Sampled, l.SampledAt = seen.Fields, seen.Sampled, time.Now()
	return l
}

// NoteLook makes the rows that a look has left, whose causes are given, the LastLook of their queues.
func (a *App) NoteLook(ctx context.Context, look *Look, causes []cause.Group) {
	notes, all := a.notesOn(look.Source), look.Rows("")
	if notes == nil {
		return
	}
	spread := make([]int, min(len(all), mostSampled))
	for i := range spread {
		spread[i] = all[i*len(all)/len(spread)]
	}
	notes.count(causes)
	_ = look.Each(ctx, spread, func(_ int, l *letter.Letter) error { // A part is still a sample.
		notes.sample(l)
		return nil
	})
	notes.save()
}
