// Package shared keeps what a watcher remembers in its state folder and, where the vhost has one, in the team's record.
// Another watcher, or the same one with an empty folder, then goes on from there.
//
// The record never holds a watcher up. While it cannot be read or written, the folder is enough, and what has changed
// meanwhile goes into the record with a later write.
package shared

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/system/statefile"
)

// mostTries bounds the writes that may lose against another watcher's.
const mostTries = 5

// Record is the team's. Without one, Memos returns team.ErrAbsent.
type Record interface {
	Memos(ctx context.Context, topic string) (map[string]team.Memo, error)
	Revise(ctx context.Context, topic string, revisions ...team.Revise) (won []bool, err error)
}

// Value is one thing that watchers remember. T is a struct, and each of its fields that is an object in JSON is a map.
// It is not safe for concurrent use, and whoever writes it has its File's lock.
type Value[T any] struct {
	File   statefile.File[T]
	Record Record
	// ReadOnly keeps it from writing to the record.
	ReadOnly bool
	// Key is its name in the record.
	Key string
	// Missing, if set, gives the value of a File that has not been written.
	Missing func() T
	// Warn hears of what has gone wrong without failing a call.
	Warn func(message string, err error)

	// The rest is as of the last Read or Write. theirs is nil if the record could not be read, or there is none.
	theirs *recorded
	link   link
	// last is the value taken apart, unless it has never met a record.
	last         entries
	isFileBehind bool
}

// link is how a File stands to the record. It is a file of its own, which a value that has never met a record lacks.
type link struct {
	// Writer names this state folder in the record.
	Writer string `json:"writer"`
	// Unshared has the entries that have changed here and not yet there, each with the sum that it had there.
	Unshared map[string]uint32 `json:"unshared,omitempty"`
	// InDoubt means that a write has failed which may still arrive, as one does that the broker has blocked.
	InDoubt bool `json:"in_doubt,omitempty"`
}

func (v *Value[T]) linkFile() statefile.File[link] {
	return statefile.File[link]{Disk: v.File.Disk, Path: v.File.Path + ".team"}
}

// Read returns the value. With statefile.ErrDamaged that has only what the record knows.
func (v *Value[T]) Read(ctx context.Context) (T, error) {
	value, fileErr := v.File.Read()
	if fileErr != nil && !errors.Is(fileErr, statefile.ErrDamaged) {
		return value, fileErr
	}
	v.link, _ = v.linkFile().Read() // Without it, the file counts only where the record has nothing.
	if exists := v.File.Exists(); !exists || fileErr != nil {
		v.link = link{}
		if !exists && v.Missing != nil {
			value = v.Missing()
		}
	}
	v.readRecord(ctx)
	if v.theirs == nil && v.link.Writer == "" {
		return value, fileErr
	}
	own, err := takeApart(value)
	if v.last = own; err != nil || v.theirs == nil {
		return value, errors.Join(err, fileErr)
	}
	merged := v.merge(own)
	together, err := putTogether[T](merged)
	if err != nil {
		v.Warn(damaged, errDamaged)
		v.theirs = &recorded{entries: entries{}, revision: v.theirs.revision}
		return value, fileErr
	}
	v.last, v.isFileBehind = merged, len(own.changesTo(merged)) > 0
	return together, fileErr
}

const damaged = "the watcher goes by its own state folder"

func (v *Value[T]) readRecord(ctx context.Context) {
	v.theirs = nil
	memos, err := v.Record.Memos(ctx, Topic)
	if err != nil {
		return // The record tells of its own trouble.
	}
	theirs, err := fold(memos, v.Key)
	if err != nil {
		v.Warn(damaged, err)
	}
	v.theirs = &theirs
}

// merge puts this folder's entries together with the record's. Where both have changed one, the record's counts.
func (v *Value[T]) merge(own entries) entries {
	theirs := v.theirs.entries
	if v.theirs.Writer == "" || v.link.InDoubt && v.theirs.Writer == v.link.Writer {
		return own // The record has nothing, or nothing but an earlier form of the same.
	}
	merged := maps.Clone(theirs)
	if v.link.Writer == "" {
		maps.Copy(merged, own)
		maps.Copy(merged, theirs)
	}
	for name, sum := range v.link.Unshared {
		if theirs.sum(name) == sum {
			merged.apply(entries{name: own[name]})
		}
	}
	return merged
}

// IsRecorded reports whether the record had anything of the value when it was last read.
func (v *Value[T]) IsRecorded() bool { return v.theirs != nil && len(v.theirs.entries) > 0 }

// IsInStep is false if a Write of what was last read would change the file or the record.
func (v *Value[T]) IsInStep() bool {
	return v.theirs == nil || !v.isFileBehind && v.theirs.has(v.last)
}

// Write replaces what was last read. If another watcher has written since, the next Read has the changes of both.
func (v *Value[T]) Write(ctx context.Context, value T) error {
	_, err := v.write(ctx, value, true)
	return err
}

// Update reads the value, has it changed and writes it, again if another watcher has come between. So whatever change
// finds is what it has changed, and a claim is made by one watcher only. A damaged file starts afresh.
func (v *Value[T]) Update(ctx context.Context, change func(*T)) (T, error) {
	for tries := 1; ; tries++ {
		value, err := v.Read(ctx)
		if errors.Is(err, statefile.ErrDamaged) {
			v.Warn("what was remembered starts afresh, so some alerts may be sent again", err)
		} else if err != nil {
			return value, err
		}
		change(&value)
		if isWritten, err := v.write(ctx, value, tries == mostTries); isWritten || err != nil {
			return value, err
		}
	}
}

// write does nothing if another watcher has written first, unless it is to insist on the folder's copy.
func (v *Value[T]) write(ctx context.Context, value T, insist bool) (isWritten bool, _ error) {
	if v.theirs == nil && v.link.Writer == "" {
		return true, v.File.Write(value)
	}
	all, err := takeApart(value)
	if err != nil {
		return false, err
	}
	next := link{Writer: v.link.Writer, Unshared: map[string]uint32{}}
	if next.Writer == "" {
		next.Writer = rand.Text()
	}
	base := v.last
	if v.theirs == nil {
		next.InDoubt = v.link.InDoubt
		maps.Copy(next.Unshared, v.link.Unshared)
	} else {
		won, err := v.share(ctx, next.Writer, all)
		if !won && err == nil && !insist {
			return false, nil
		}
		if err != nil {
			v.Warn("the team's record cannot be written, so other watchers may repeat this one's alerts and retries", err)
		}
		base, next.InDoubt = v.theirs.entries, err != nil || !won && v.link.InDoubt
	}
	for name := range base.changesTo(all) {
		if _, known := next.Unshared[name]; !known {
			next.Unshared[name] = base.sum(name)
		}
	}
	return true, v.writeFiles(value, all, next)
}

// writeFiles puts a link that has more to share first, and one that has less last, so a kill in between loses no change.
func (v *Value[T]) writeFiles(value T, all entries, next link) error {
	writes := []func() error{func() error { return v.File.Write(value) }}
	if next.Writer != v.link.Writer || next.InDoubt != v.link.InDoubt || !maps.Equal(next.Unshared, v.link.Unshared) {
		writes = append(writes, func() error { return v.linkFile().Write(next) })
	}
	if len(next.Unshared) > 0 && v.link.Writer != "" {
		slices.Reverse(writes)
	}
	for _, write := range writes {
		if err := write(); err != nil {
			return err
		}
	}
	v.link, v.last, v.isFileBehind = next, all, false
	return nil
}

// share makes the record have these entries, unless another watcher has written since it was read.
func (v *Value[T]) share(ctx context.Context, writer string, all entries) (won bool, _ error) {
	before := *v.theirs
	if before.has(all) {
		return true, nil
	}
	if v.ReadOnly {
		return false, broker.ErrReadOnly
	}
	next, revisions, err := before.followedBy(v.Key, writer, all)
	if err != nil {
		return false, err
	}
	wins, err := v.Record.Revise(ctx, Topic, revisions...)
	if err != nil {
		return false, err
	}
	unused, used := next.Pages, before.Pages
	if won = wins[len(wins)-1]; won {
		v.theirs, unused, used = &next, before.Pages, next.Pages
	}
	var erasures []team.Revise
	for _, page := range unused {
		if !slices.Contains(used, page) {
			erasures = append(erasures, team.Revise{Key: v.Key + " " + page, Known: 1, Value: json.RawMessage("{}"), Keep: time.Second})
		}
	}
	_, _ = v.Record.Revise(ctx, Topic, erasures...) // Pages that stay only take up room, until they are forgotten.
	return won, nil
}
