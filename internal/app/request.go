package app

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"time"

	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// Action is the kind of a run.
type Action string

// The actions. Renew puts a queue's messages back at its own tail.
const (
	Replay  Action = "replay"
	Park    Action = "park"
	Discard Action = "discard"
	Import  Action = "import"
	Undo    Action = "undo"
	Renew   Action = "renew"
)

var pastTense = map[Action]string{
	Replay: "replayed", Park: "parked", Discard: "discarded", Import: "imported", Undo: "put back", Renew: "renewed",
}

// Past says what was done to the messages, such as "put back".
func (a Action) Past() string { return pastTense[a] }

// Source is where messages are read. One of Name, File and Run is set.
type Source struct {
	// Name is a queue's or a stream's. Stream insists on the latter, which needs no management API.
	Name   string `json:"name,omitempty"`
	Stream bool   `json:"stream,omitempty"`
	File   string `json:"file,omitempty"`
	// Run means the originals that a run's journal keeps.
	Run   string `json:"run,omitempty"`
	Range Range  `json:"range,omitzero"`
	// Assume states the queue's type as Options.Assume does. It counts only without the management API.
	Assume string `json:"assume,omitempty"`

	// Extent and Digest pin a stream's range and a file's content, once they have been read.
	Extent *streams.Extent `json:"extent,omitempty"`
	Digest string          `json:"digest,omitempty"`
}

// Range is a part of a stream, as the flags give it.
type Range struct {
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Last   int    `json:"last,omitempty"`
	Follow bool   `json:"follow,omitempty"`
}

func (r Range) parse() (streams.Range, error) {
	return streams.ParseRange(r.From, r.To, r.Last, r.Follow, time.Now())
}

// check finds a mistake in the range without a broker.
func (s Source) check() (err error) {
	if s.Extent == nil {
		_, err = s.Range.parse()
	}
	return err
}

func (s Source) String() string {
	if s.Run != "" {
		return "run " + s.Run
	}
	return cmp.Or(s.Name, s.File)
}

// Request is everything that decides what a run does. Journals and saved plans store it, so its
// JSON form is kept for good.
type Request struct {
	Action Action           `json:"action"`
	Source Source           `json:"source"`
	Select replay.Selection `json:"select"`
	Target replay.Target    `json:"target,omitzero"`
	Edits  edit.Spec        `json:"edits,omitzero"`
	// Patches are edits already made, to the messages with these ids. They stand in for Edits.
	Patches map[message.ID]edit.Patch `json:"patches,omitempty"`
	Pace    replay.Pace               `json:"pace,omitzero"`

	Force      bool `json:"force,omitempty"`
	KeepDeaths bool `json:"keep_deaths,omitempty"`
	// Rotate puts skipped messages back at the tail. Shared competes with other hosts for the queue.
	Rotate bool `json:"rotate,omitempty"`
	Shared bool `json:"shared,omitempty"`
	// Undoes is the run that an Undo reverses.
	Undoes string `json:"undoes,omitempty"`

	// Confirm is what the operator typed for a protected profile. See App.Challenge.
	Confirm string `json:"-"`
	// Observed means that Run.Watch will be called.
	Observed bool `json:"-"`
}

// complete fills in defaults, and finds the mistakes that need no broker.
func (r *Request) complete() error {
	if (r.Action == Import || r.Source.Range != Range{}) && r.Select.IsZero() {
		r.Select.All = true
	}
	if r.Action == Park && r.Target.Queue == "" {
		r.Target.Queue = convention.ParkingQueue(r.Source.Name)
	}
	var pathErr error
	if r.Source.File != "" {
		r.Source.File, pathErr = filepath.Abs(r.Source.File)
	}
	_, selectErr := replay.NewSelector(r.Select)
	if err := cmp.Or(pathErr, r.Source.check(), selectErr, r.Target.Validate(), r.contradiction()); err != nil {
		return Usage(err)
	}
	return nil
}

func (r *Request) contradiction() error {
	p := r.Pace
	switch {
	case r.Select.IsZero():
		return errors.New("say which messages: --where, --id, --group, --limit or --all")
	case r.Action == Import && r.Target.Queue == "":
		return errors.New("say where to: --to-queue")
	case r.Action == Park && r.Target.Queue == r.Source.Name:
		return errors.New("the messages are in that parking queue already: name another with --to-queue")
	case p.Rate < 0 || math.IsNaN(p.Rate) || math.IsInf(p.Rate, 0) || p.Canary < 0 || p.CanaryWait < 0 || p.MaxTargetDepth < 0:
		return errors.New("--rate, --canary, --canary-wait and --max-target-depth must be above zero")
	case r.Shared && (!r.Select.All || r.Select.Where != "" || len(r.Select.IDs)+len(r.Select.Groups)+r.Select.Limit > 0 || r.Rotate):
		return errors.New("--shared drains a whole queue: use it with --all, and no other selection or --rotate")
	}
	return nil
}

func (r *Request) mode() replay.Mode {
	switch r.Action {
	case Replay:
		return replay.Resend
	case Discard:
		return replay.Discard
	}
	return replay.PutBack
}

// subject is the queue that a protected profile asks to have typed: the one that loses messages,
// or else the one that gains them.
func (r *Request) subject() string {
	if r.Action == Undo {
		return r.Target.Queue
	}
	return cmp.Or(r.Source.Name, r.Target.Queue, r.Target.Exchange, filepath.Base(r.Source.File))
}
