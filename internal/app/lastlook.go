package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

// LastLook is what this machine last saw in a queue, masked as for others. It serves where no look may be taken, since
// a look holds messages and can spend a delivery: in a shell's completions and on the overview.
type LastLook struct {
	// Fields has the commonest values among Sampled messages.
	Fields    filter.Census `json:"fields,omitempty"`
	Sampled   int           `json:"sampled,omitempty"`
	SampledAt time.Time     `json:"sampled_at,omitzero"`
	// Causes are those of Counted messages, of which the first failed at Oldest.
	Causes    []CauseCount `json:"causes,omitempty"`
	Counted   int          `json:"counted,omitempty"`
	Oldest    time.Time    `json:"oldest,omitzero"`
	CountedAt time.Time    `json:"counted_at,omitzero"`
}

// CauseCount is a cause with the number of its messages in one queue.
type CauseCount struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Count int    `json:"count"`
}

// lastLooks is the file of one vhost.
type lastLooks struct {
	// Masks are the profile's at the time. Under others the file counts as empty, and the next look replaces it, so a
	// value is never offered once a mask hides it.
	Masks  []string            `json:"masks"`
	Queues map[string]LastLook `json:"queues"`
}

func (a *App) lastLooksPath(vhost string) string { return a.cachePath(vhost, "last looks") }

// lastLooksIn returns those of the last week.
func (a *App) lastLooksIn(vhost string) lastLooks {
	const kept = 7 * 24 * time.Hour
	stored := readCache[lastLooks](a, a.lastLooksPath(vhost))
	masks := slices.Concat(a.Settings.MaskHeaders, []string{""}, a.Settings.MaskBody)
	if stored.Queues == nil || !slices.Equal(stored.Masks, masks) {
		return lastLooks{Masks: masks, Queues: map[string]LastLook{}}
	}
	maps.DeleteFunc(stored.Queues, func(_ string, l LastLook) bool { return min(time.Since(l.SampledAt), time.Since(l.CountedAt)) > kept })
	return stored
}

// LastLookAt sums up the queues that some names or globs mean, or without any all of this vhost's. It asks no broker.
func (a *App) LastLookAt(names []string) LastLook {
	sum, causes := LastLook{Fields: filter.Census{}}, map[string]CauseCount{}
	for queue, last := range a.lastLooksIn(a.Settings.Vhost).Queues {
		if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return name == queue || text.Matches(name, queue) }) {
			continue
		}
		sum.Sampled += last.Sampled
		sum.Fields.Merge(last.Fields)
		for _, c := range last.Causes {
			c.Count += causes[c.ID].Count
			causes[c.ID] = c
		}
	}
	sum.Causes = slices.SortedFunc(maps.Values(causes), func(a, b CauseCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.ID, b.ID)) })
	return sum
}

// Oldest says how old a queue's oldest message is.
type Oldest struct {
	At time.Time
	// Seen is when a look found that it had failed At. It is zero where the broker says that it was published then.
	Seen time.Time
}

// OldestIn has the queues of failed messages whose age is known without a look. The broker tells only that of a classic queue
// whose first message has a timestamp. For the others the last look counts, until the queue has shrunk or a run has taken from it.
func (a *App) OldestIn(ctx context.Context, inventory *topology.Inventory) map[string]Oldest {
	oldest, looks := map[string]Oldest{}, a.lastLooksIn(a.Settings.Vhost).Queues
	identity := sync.OnceValues(func() (journal.Broker, error) { return a.vhost.Identity(ctx) })
	isUntouched := func(queue string, since time.Time) bool {
		here, err := identity()
		if err != nil {
			return false
		}
		runs, err := a.journals.Runs(journal.From(here, queue).Newest(1))
		return err == nil && (len(runs) == 0 || runs[0].Started.Before(since))
	}
	for i := range inventory.Queues {
		q := &inventory.Queues[i]
		switch last := looks[q.Name]; {
		case !q.Role.HoldsFailures() || q.Depth() == 0:
		case !q.HeadPublished.IsZero() && time.Until(q.HeadPublished) < time.Minute:
			oldest[q.Name] = Oldest{At: q.HeadPublished}
		case !last.Oldest.IsZero() && q.Depth() >= last.Counted && isUntouched(q.Name, last.CountedAt):
			oldest[q.Name] = Oldest{last.Oldest, last.CountedAt}
		}
	}
	return oldest
}
