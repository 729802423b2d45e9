package team

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Memo is a small value that the team keeps under a key, such as a watcher's word that it has sent an alert.
type Memo struct {
	memoHead
	Value json.RawMessage `json:"value"`
	// Operator has written it, At that time.
	Operator string    `json:"operator"`
	At       time.Time `json:"at"`
	// Entry is the id of the entry that it came in.
	Entry string `json:"entry"`
}

type memoHead struct {
	Topic string `json:"topic"`
	Key   string `json:"key"`
	// Revision counts the values that the key has had.
	Revision int `json:"revision"`
	// Until is when it is forgotten.
	Until time.Time `json:"until"`
}

const largestMemo = 1 << 20

func (h memoHead) name() string { return h.Topic + "\x00" + h.Key }

// addMemo lets the first of each revision win. Of two writers who have read the same value, only one replaces it.
func (c *cache) addMemo(e *entry) error {
	if e.Memo == nil || len(e.payload) > largestMemo || !json.Valid(e.payload) {
		return errors.New("it is no memo")
	}
	known, isKnown := c.Memos[e.Memo.name()]
	if !isKnown || e.Memo.Revision > known.Revision || known.Until.Before(e.At) {
		c.Memos[e.Memo.name()] = Memo{memoHead: *e.Memo, Value: e.payload, Operator: e.Operator, At: e.At, Entry: e.ID}
	}
	return nil
}

// Memos reads the record, and returns the memos of a topic by key. Their values are untrusted. Without a record the
// error is ErrAbsent.
func (r *Record) Memos(ctx context.Context, topic string) (map[string]Memo, error) {
	if err := r.sync(ctx, 0); err != nil {
		return nil, err
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	memos := map[string]Memo{}
	for _, m := range r.cache.Memos {
		if m.Topic == topic && m.Until.After(time.Now()) {
			memos[m.Key] = m
		}
	}
	return memos, nil
}

// Revise is a new value for a key.
type Revise struct {
	Key string
	// Known is the Revision that the value follows from, or 0 for a key that has none.
	Known int
	Value json.RawMessage
	// Keep is how long it is remembered.
	Keep time.Duration
}

// Revise writes memos, and reports for each whether it has won: whether nobody else had replaced the value that it
// follows from. After an error they may or may not have been written.
func (r *Record) Revise(ctx context.Context, topic string, revisions ...Revise) (won []bool, err error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	if err := r.sync(ctx, retryAfter); err != nil {
		return nil, err
	}
	entries := make([]entry, len(revisions))
	for i, revision := range revisions {
		if len(revision.Value) > largestMemo {
			return nil, errors.New("a memo is too large for the team's record")
		}
		e := r.newEntry(kindMemo)
		e.Memo, e.payload = &memoHead{topic, revision.Key, revision.Known + 1, e.At.Add(revision.Keep)}, revision.Value
		entries[i] = e
	}
	if err := r.writeAndRead(ctx, entries...); err != nil {
		return nil, err
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	for _, e := range entries {
		won = append(won, r.cache.Memos[e.Memo.name()].Entry == e.ID)
	}
	return won, nil
}
