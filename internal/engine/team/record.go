// Package team keeps one record for everybody who works on a vhost, in two streams on the broker.
//
// The journals on this machine remain the history that every command reads. This package only makes them the same
// everywhere: a run copies its journal to the record as it writes it (mirror.go), and each machine copies the others'
// into its own folder (read.go). The record's order settles every disagreement. docs/scripting.md has the format.
//
// The record never holds up an incident. Whatever goes wrong with it, the operator is told once, the command goes on
// with what this machine knows, and a later one mirrors what is missing. Only an undo depends on it; see LockUndo.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// The names of the record's streams. Each is written to through an exchange of the same name, so that a login can be
// allowed to write there and nowhere else.
const (
	Stream    = broker.OwnPrefix + "record"
	Originals = broker.OwnPrefix + "originals"
)

const (
	// patience is how long the broker may give nothing before the command goes on without the record.
	patience = 5 * time.Second
	// An answer is good for fresh, and the absence of a record or a failure is taken to last for retryAfter.
	fresh      = time.Second
	retryAfter = 15 * time.Second
)

// Vhost is what the record needs of the vhost that it is in.
type Vhost interface {
	Identity(context.Context) (journal.Broker, error)
	Depth(ctx context.Context, queue string) (broker.Depth, error)
}

// Config is what a Record is made of.
type Config struct {
	Vhost    Vhost
	Broker   *broker.Auxiliary
	Journals *journal.Store
	// Dir is the folder for what this machine has read of the record.
	Dir      string
	Operator string
	ReadOnly bool
	// Redact returns a run's header and request without secrets, and without any part of a message.
	Redact func(journal.Header, json.RawMessage) (journal.Header, json.RawMessage, error)
	// Notify hears what the operator should know. Its text is untrusted.
	Notify func(remedy.Sentence)
}

// presence is what is known of whether the vhost has a record.
type presence uint8

const (
	absent presence = iota
	present
	// unsure is the answer of a broker that is away, or that will not tell this login.
	unsure
)

// Record is the record of one vhost, which may have none. Its methods then do nothing. It is safe for concurrent use.
type Record struct {
	Config
	codec codec

	// reading is held to ask the broker, and guards the fields down to running.
	reading  wait.Mutex
	presence presence
	// doubt is why the presence is unsure.
	doubt   error
	foundAt time.Time
	cache   cache
	// readAt is when the last reading began, and readErr what came of it.
	readAt  time.Time
	readErr error
	// awaited is the id of an entry that has been written, until it has been read.
	awaited string
	// running are the runs that the history has been told another machine is at work on.
	running []string

	locking wait.Mutex
	// holders counts, by name, those in this process who have a lock.
	holders map[string]int

	mu sync.Mutex
	// id is the record's, once it has been read.
	id string
	// pushed has how far this process has mirrored each run since the record was last read.
	pushed map[string]journal.Mark
	// writeErr is why the last write has failed, at writeErrAt.
	writeErr   error
	writeErrAt time.Time
	// takesOriginals is what the broker said at originalsAskedAt.
	takesOriginals   bool
	originalsAskedAt time.Time
	// told has the troubles that the operator knows of.
	told map[trouble]bool
}

// New returns a record without connecting.
func New(cfg Config) *Record {
	return &Record{Config: cfg, codec: newCodec(), holders: map[string]int{}, pushed: map[string]journal.Mark{}, told: map[trouble]bool{}}
}

// ErrAbsent is the answer of what cannot be done without a record.
var ErrAbsent = errors.New("this vhost has no team record")

// find asks whether there is a record, unless that is known. The caller has r.reading.
func (r *Record) find(ctx context.Context) presence {
	if r.presence == present || time.Since(r.foundAt) < retryAfter {
		return r.presence
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := r.Vhost.Depth(limited, Stream)
	switch {
	case err == nil:
		r.presence = present
	case errors.Is(err, broker.ErrNotFound) && !broker.NodeIsDown(err):
		r.presence = absent
	default:
		r.presence, r.doubt = unsure, explain(err)
	}
	if ctx.Err() == nil && !errors.Is(err, broker.ErrLost) {
		r.foundAt = time.Now()
	}
	return r.presence
}

// Exists reports whether the vhost is known to have a record.
func (r *Record) Exists(ctx context.Context) bool {
	r.reading.Lock()
	defer r.reading.Unlock()
	return r.find(ctx) == present
}

// Sync brings this machine's history up to date with the record, unless that has just been done. If it cannot, it says so.
func (r *Record) Sync(ctx context.Context) { _ = r.sync(ctx, fresh) }

// sync takes a reading that began within age for a new one. It returns ErrAbsent if there is nothing to read.
func (r *Record) sync(ctx context.Context, age time.Duration) error {
	r.reading.Lock()
	defer r.reading.Unlock()
	switch r.find(ctx) {
	case absent:
		if file := r.cacheFile(); file.Exists() && file.Disk.Remove(file.Path) == nil {
			r.Notify(remedy.Say("this vhost no longer has the team's record that this machine has read there. To make a new one: %s", remedy.Command("team", "init")))
		}
		return ErrAbsent
	case unsure:
		if r.cacheFile().Exists() && ctx.Err() == nil { // Otherwise there may well be no record to tell of.
			r.complain(unread, r.doubt)
		}
		return r.doubt
	}
	if r.readErr != nil && age > 0 {
		age = retryAfter
	}
	if time.Since(r.readAt) < age {
		return r.readErr
	}
	began := time.Now()
	err := r.read(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, broker.ErrNotFound) && !broker.NodeIsDown(err) && !broker.MayLackReplica(err):
		r.presence, r.foundAt = absent, time.Now()
		return ErrAbsent
	}
	r.readAt, r.readErr = began, explain(err)
	r.complain(unread, r.readErr)
	return r.readErr
}

// Stamp returns what a new run's header says of the record that it is meant for. Two brokers can share an address and
// a name, as behind a port-forward, and this keeps a run on the one out of the record of the other.
func (r *Record) Stamp(ctx context.Context) string {
	if errors.Is(r.sync(ctx, retryAfter), ErrAbsent) {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.id == "" {
		return journal.UnknownRecord
	}
	return r.id
}

// trouble is what the operator is told of when it cannot be done, with the reason for its %s.
type trouble string

const (
	unread    trouble = "the team's record cannot be read, so what other machines have done may be missing: %s"
	unwritten trouble = "the team's record cannot be written, so this run is only on this machine until a later command here has mirrored it: %s"
	behind    trouble = "the team's record still lacks what this machine has done in %s"
	unkept    trouble = "the originals stay on this machine, so no other can put them back: %s"
	unlocked  trouble = "the team's lock cannot be taken, so other machines will not see that this run is under way: %s"
)

// complain tells of a trouble once. Nil says that it is over, so that the next one is told again.
func (r *Record) complain(t trouble, err error) {
	r.mu.Lock()
	isNew := err != nil && !r.told[t]
	r.told[t] = err != nil
	r.mu.Unlock()
	if isNew {
		r.Notify(remedy.Say(string(t), remedy.Of(err)))
	}
}

// explain words the errors that say too little by themselves.
func explain(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the broker has not answered for %s", patience)
	case errors.Is(err, broker.ErrDenied):
		return remedy.Errorf("%w; %s prints the permissions that it needs", err, remedy.Command("team", "status"))
	}
	return err
}
