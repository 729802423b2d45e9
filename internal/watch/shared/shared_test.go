package shared

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/system/statefile"
)

// record keeps memos as the team's does.
type record struct {
	memos map[string]team.Memo
	// unread and unwritten are what its methods fail with. A write that fails is kept in blocked.
	unread, unwritten error
	blocked           []team.Revise
	// beforeWrite is called once.
	beforeWrite func()
	written     int
}

func (r *record) Memos(context.Context, string) (map[string]team.Memo, error) {
	memos := maps.Clone(r.memos)
	maps.DeleteFunc(memos, func(_ string, m team.Memo) bool { return time.Until(m.Until) < time.Minute })
	return memos, r.unread
}

func (r *record) Revise(_ context.Context, _ string, revisions ...team.Revise) (won []bool, _ error) {
	if r.unwritten != nil {
		r.blocked = append(r.blocked, revisions...)
		return nil, r.unwritten
	}
	if between := r.beforeWrite; between != nil {
		r.beforeWrite = nil
		between()
	}
	for _, revision := range revisions {
		m := r.memos[revision.Key]
		wins := revision.Known >= m.Revision
		if won = append(won, wins); wins {
			m.Revision, m.Value, m.Until = revision.Known+1, revision.Value, time.Now().Add(revision.Keep)
			r.memos[revision.Key] = m
		}
		r.written += len(revision.Value)
	}
	return won, nil
}

type counts struct {
	Running bool           `json:"running,omitempty"`
	Tries   map[string]int `json:"tries,omitempty"`
}

type watcher struct {
	*Value[counts]
	t *testing.T
}

func newRecord() *record { return &record{memos: map[string]team.Memo{}} }

// watcher has an empty folder.
func (r *record) watcher(t *testing.T) watcher {
	file := statefile.File[counts]{Disk: disk.OS{}, Path: filepath.Join(t.TempDir(), "watch.json")}
	return watcher{&Value[counts]{File: file, Record: r, Key: "key", Warn: func(string, error) {}}, t}
}

func (w watcher) does(change func(*counts)) {
	w.t.Helper()
	_, err := w.Update(w.t.Context(), func(c *counts) {
		if c.Tries == nil {
			c.Tries = map[string]int{}
		}
		change(c)
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w watcher) tries(key string) { w.does(func(c *counts) { c.Tries[key]++ }) }

func (w watcher) reads(want string) {
	w.t.Helper()
	if got, err := w.Read(w.t.Context()); err != nil || fmt.Sprint(got) != want {
		w.t.Errorf("it reads %v (%v), want %s", got, err, want)
	}
}

var errAway = errors.New("away")

func TestAWriteThatLosesIsMadeAgain(t *testing.T) {
	r := newRecord()
	first, second := r.watcher(t), r.watcher(t)
	r.beforeWrite = func() { second.tries("a/b") }
	first.tries("a/b")
	r.watcher(t).reads("{false map[a/b:2]}")
}

func TestWhatWasKeptBeforeTheRecordOrWithoutItIsSharedLater(t *testing.T) {
	r := newRecord()
	first, second := r.watcher(t), r.watcher(t)
	r.unread = team.ErrAbsent
	first.tries("early")
	second.tries("gone")
	r.unread = nil
	second.tries("theirs")
	first.tries("both")

	r.unread = errAway
	first.does(func(c *counts) { c.Running, c.Tries["both"] = true, 7; delete(c.Tries, "gone") })
	first.tries("late")
	r.unread = nil
	second.does(func(c *counts) { c.Tries["both"] = 9; delete(c.Tries, "early") })
	first.reads("{true map[both:9 late:1 theirs:1]}")
	if first.IsInStep() {
		t.Error("it has nothing to share")
	}
	first.does(func(*counts) {})
	second.reads("{true map[both:9 late:1 theirs:1]}")
}

func TestABlockedWriteThatArrivesLateUndoesNothing(t *testing.T) {
	r := newRecord()
	w := r.watcher(t)
	r.unwritten = errAway
	w.does(func(c *counts) { c.Running, c.Tries["a"] = true, 1 })
	w.does(func(c *counts) { c.Running, c.Tries["a"] = false, 2 })
	r.unwritten = nil
	_, _ = r.Revise(t.Context(), Topic, r.blocked[0])
	w.does(func(*counts) {})
	r.watcher(t).reads("{false map[a:2]}")
}

func TestADamagedOrEmptiedRecordIsFilledFromTheFolder(t *testing.T) {
	for _, forged := range []string{"", `7`, `{"writer":"x","pages":["none"]}`, `{"writer":"x","changes":{"tries/a":"many"}}`, `{"writer":"x","changes":{"tries":1}}`} {
		r := newRecord()
		w := r.watcher(t)
		w.tries("a")
		if _, _ = r.Revise(t.Context(), Topic, team.Revise{Key: "key", Known: 1, Value: json.RawMessage(forged), Keep: time.Hour}); forged == "" {
			clear(r.memos)
		}
		w.tries("a")
		r.watcher(t).reads("{false map[a:2]}")
	}
}

func TestALargeValueCostsOnlyItsChanges(t *testing.T) {
	const size, step, steps = 500, 25, 60
	r := newRecord()
	w := r.watcher(t)
	key := func(n int) string { return fmt.Sprintf("%0150d", n) }
	w.does(func(c *counts) {
		for n := range size {
			c.Tries[key(n)] = n
		}
	})
	whole := r.written
	for first := 0; first < step*steps; first += step {
		w.does(func(c *counts) {
			for n := first; n < first+step; n++ {
				delete(c.Tries, key(n))
				c.Tries[key(n+size)] = n
			}
		})
	}
	kept := 0
	for _, m := range r.memos {
		kept += len(m.Value)
	}
	if r.written > 15*whole || kept > 3*whole {
		t.Errorf("the value has %d bytes, %d were written, and %d are kept", whole, r.written, kept)
	}
	w.does(func(c *counts) {
		for n := range 8 * size { // These need several pages.
			c.Tries[key(-n)] = n
		}
	})
	own, _ := w.File.Read()
	if got, err := r.watcher(t).Read(t.Context()); err != nil || len(got.Tries) != 9*size || !maps.Equal(got.Tries, own.Tries) {
		t.Errorf("another reads %d entries: %v", len(got.Tries), err)
	}
}
