package shared

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/team"
)

// A value may have 100,000 entries, of which a pass changes a few. So the record has it as a head, which each write replaces,
// and pages of changes, which the head lists and which never change. Of two writers who have read one head, only the first
// replaces it, and that one step makes its pages count.
const (
	// Topic is that of the watchers' memos.
	Topic = "watch-1"
	// keep is as long as a watcher remembers anything.
	keep = 60 * 24 * time.Hour
	// The head's own changes become pages once they have largestHead bytes.
	largestHead = 4 << 10
	largestPage = 512 << 10
	// The pages are written afresh when there are mostPages, or after renewAfter, lest the stream's retention take them.
	mostPages  = 200
	renewAfter = 24 * time.Hour
)

type head struct {
	// Writer names the state folder that it came from.
	Writer string `json:"writer"`
	// Pages are the keys of memos, the oldest first, and Changes come after them.
	Pages   []string `json:"pages,omitempty"`
	Changes entries  `json:"changes,omitempty"`
	// Renewed is when the whole value was last written.
	Renewed time.Time `json:"renewed"`
}

// recorded is a value as the record has it.
type recorded struct {
	head
	entries entries
	// revision is that of the head, or 0 if there is none, and pageBytes the size of its pages.
	revision, pageBytes int
}

var errDamaged = errors.New("what the team's record has of it is damaged")

// fold reads a value. With errDamaged it returns an empty one, whose next write replaces what is damaged.
func fold(memos map[string]team.Memo, key string) (recorded, error) {
	memo, exists := memos[key]
	empty := recorded{entries: entries{}, revision: memo.Revision}
	if !exists {
		return empty, nil
	}
	r := recorded{entries: entries{}, revision: memo.Revision}
	if json.Unmarshal(memo.Value, &r.head) != nil || len(r.Pages) > 2*mostPages {
		return empty, errDamaged
	}
	for _, page := range r.Pages {
		var changes entries
		if json.Unmarshal(memos[key+" "+page].Value, &changes) != nil {
			return empty, errDamaged
		}
		r.entries.apply(changes)
		r.pageBytes += len(memos[key+" "+page].Value)
	}
	r.entries.apply(r.Changes)
	return r, nil
}

func (r recorded) isStale() bool { return r.revision > 0 && time.Since(r.Renewed).Abs() > renewAfter }

// has reports whether the record has just these entries, and need not be written.
func (r recorded) has(all entries) bool {
	return len(r.entries.changesTo(all)) == 0 && (len(all) == 0 || !r.isStale())
}

// followedBy returns what the record will have once the revisions have been written, of which the head's is the last.
func (r recorded) followedBy(key, writer string, all entries) (next recorded, revisions []team.Revise, _ error) {
	next = recorded{head: r.head, entries: all, revision: r.revision + 1, pageBytes: r.pageBytes}
	next.Writer, next.Changes = writer, entries{}
	maps.Copy(next.Changes, r.Changes)
	maps.Copy(next.Changes, r.entries.changesTo(all))
	if len(r.Pages) == 0 || len(r.Pages) >= mostPages || r.pageBytes > 2*all.size() || r.isStale() {
		next.Pages, next.pageBytes, next.Changes, next.Renewed = nil, 0, all, time.Now().UTC()
	}
	if next.Changes.size() > largestHead {
		for _, changes := range next.Changes.split(largestPage) {
			value, err := json.Marshal(changes)
			if err != nil {
				return next, nil, err
			}
			page := rand.Text()
			next.Pages, next.pageBytes = append(next.Pages, page), next.pageBytes+len(value)
			revisions = append(revisions, team.Revise{Key: key + " " + page, Value: value, Keep: keep})
		}
		next.Changes = nil
	}
	value, err := json.Marshal(next.head)
	return next, append(revisions, team.Revise{Key: key, Known: r.revision, Value: value, Keep: keep}), err
}
