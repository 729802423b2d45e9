package plan

import (
	"cmp"
	"math"
	"path/filepath"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// Action is the kind of a run.
type Action string

// The actions. Renew puts a queue's messages back at its own tail. Protect moves no message: it lifts a
// delivery limit.
const (
	Replay  Action = "replay"
	Park    Action = "park"
	Discard Action = "discard"
	Import  Action = "import"
	Undo    Action = "undo"
	Renew   Action = "renew"
	Protect Action = "protect"
	Publish Action = "publish"
	// TeamInit declares the team's record.
	TeamInit Action = "team init"
	// Mark notes a cause, mutes it, or says that it is fixed.
	Mark Action = "mark"
)

var pastTense = map[Action]string{
	Replay: "replayed", Park: "parked", Discard: "discarded", Import: "imported", Undo: "put back", Renew: "renewed",
	Protect: "protected", Publish: "published",
}

// Past says what was done to the messages, such as "put back".
func (a Action) Past() string { return pastTense[a] }

// Resumable is false of the changes that are one step, and have no run to go on with.
func (a Action) Resumable() bool {
	return a != Protect && a != Offsets && a != Publish && a != TeamInit && a != Mark
}

// Request is everything that decides what a run does. Journals and saved plans store it, so its
// JSON form is kept for good.
type Request struct {
	Action Action           `json:"action"`
	Source source.Source    `json:"source"`
	Select replay.Selection `json:"select"`
	Target replay.Target    `json:"target,omitzero"`
	Edits  edit.Spec        `json:"edits,omitzero"`
	// Patches are edits already made, to the messages with these ids. They stand in for Edits.
	Patches map[message.ID]edit.Patch `json:"patches,omitempty"`
	// Schema is what each body must keep to, after its edits.
	Schema *schema.Source `json:"schema,omitempty"`
	Pace   replay.Pace    `json:"pace,omitzero"`
	// Ordering compares the selected messages with each other, and Lineup is what it has come to. A request over many
	// queues then has an empty one, and each part its own.
	Ordering Ordering `json:"ordering,omitzero"`
	Lineup   *Lineup  `json:"lineup,omitempty"`
	// Stays are the selected messages that a plan showed as staying. A run moves none of them.
	Stays []Stay `json:"stays,omitempty"`
	// MostMoves bounds the run of a plan that was saved without Stays, and gave only their number.
	MostMoves *int `json:"most_moves,omitempty"`

	// Allow has the hazards that the operator has accepted by name, and Force accepts most others. See Allowed.
	Allow      hazard.Set `json:"allow,omitempty"`
	Force      bool       `json:"force,omitempty"`
	KeepDeaths bool       `json:"keep_deaths,omitempty"`
	// Rotate puts skipped messages back at the tail. Shared competes with other hosts for the queue.
	Rotate bool `json:"rotate,omitempty"`
	Shared bool `json:"shared,omitempty"`
	// Undoes is the run that an Undo reverses.
	Undoes string `json:"undoes,omitempty"`
	// VanishedFrom is the parking queue that no longer has the messages whose originals an Undo puts back.
	VanishedFrom string `json:"vanished_from,omitempty"`
	// Policy is what a Protect sets, as the command that would set it on a node.
	Policy string `json:"policy,omitempty"`
	// Offsets are what the action of that name stores.
	Offsets []OffsetChange `json:"offsets,omitempty"`
	// Rule is the rule of a watcher that made the request. Its replays stamp the first time of failure.
	Rule string `json:"rule,omitempty"`
	// Note is the operator's reason, for the receipt.
	Note string `json:"note,omitempty"`
	// Withheld means that this is a team's copy, which lacks the filter and the edits because they may show a secret or a message.
	Withheld bool `json:"withheld,omitempty"`
	// Parts are the queues that a source of many has come to. They are nil until it has been resolved.
	Parts []Part `json:"parts,omitzero"`
	// Reaches names the queues that a part's run was seen to depend on, and is nil if those are unknown.
	Reaches []string `json:"reaches,omitempty"`

	// Marked is what a Mark says. The journal has it in its header.
	Marked *journal.CauseMark `json:"-"`
	// Confirm is what the operator typed for a production profile. See App.Challenge.
	Confirm string `json:"-"`
	// Command, if set, is the command line that the operator was shown for the request.
	Command string `json:"-"`
	// Observed means that Run.Watch will be called.
	Observed bool `json:"-"`
	// Transforms, if set, is told how far a preview has come, which a transform makes slow.
	Transforms *Meter `json:"-"`
	// SavedAs identifies the saved plan that the request was read from, if any. Again allows that
	// plan to copy its messages a second time.
	SavedAs string `json:"-"`
	Again   bool   `json:"-"`
}

// Renewal is the request that puts every message of a queue back at its tail.
func Renewal(queue source.Source) Request {
	return Request{Action: Renew, Source: queue, Select: replay.Selection{All: true}, Target: replay.Target{Queue: queue.Name}}
}

// Complete fills in defaults, and finds the mistakes that need no broker.
func (r *Request) Complete() error {
	if (r.Action == Import || r.Source.Range != source.Range{}) && r.Select.IsZero() {
		r.Select.All = true
	}
	if r.Action == Park && r.Target.Queue == "" && r.Source.Many == nil {
		r.Target.Queue = convention.ParkingQueue(r.Source.Name)
	}
	var pathErr error
	if r.Source.File != "" {
		r.Source.File, pathErr = filepath.Abs(r.Source.File)
	}
	_, selectErr := replay.NewSelector(r.Select)
	if err := cmp.Or(pathErr, r.Source.Check(), selectErr, r.Target.Validate(), r.contradiction(), r.checkOrdering()); err != nil {
		return problem.Usage(err)
	}
	return nil
}

func (r *Request) contradiction() error {
	p := r.Pace
	switch {
	case r.Source.Catch > 0 && !r.Select.Describes():
		// A consumer that crashes returns all that it had, so not even a return proves that a message is the one.
		return remedy.Errorf("a catch gets healthy messages too, so say which is meant, with %s or %s. To see it first: %s", remedy.ID, remedy.Where,
			remedy.Command("peek", r.Source.Name).With(remedy.Catch, r.Source.Catch.String()).With(remedy.Allow, string(hazard.LiveQueue)))
	case r.Source.Catch > 0 && (r.Rotate || r.Shared):
		return remedy.Errorf("a catch takes only what it meets: leave out %s and %s", remedy.Rotate, remedy.Shared)
	case r.Select.IsZero():
		return remedy.Errorf("say which messages: %s, %s, %s, %s or %s", remedy.Where, remedy.ID, remedy.Cause, remedy.Limit, remedy.All)
	case r.Action == Import && r.Target.Queue == "":
		return remedy.Errorf("say where to: %s", remedy.ToQueue)
	case r.Action == Park && r.Target.Queue == r.Source.Name && r.Source.Many == nil:
		return remedy.Errorf("the messages are in that parking queue already: name another with %s", remedy.ToQueue)
	case p.Rate < 0 || math.IsNaN(p.Rate) || math.IsInf(p.Rate, 0) || p.Canary < 0 || p.CanaryWait < 0 || p.MaxTargetDepth < 0:
		return remedy.Errorf("%s, %s, %s and %s cannot be below zero", remedy.Rate, remedy.Canary, remedy.CanaryWait, remedy.MaxTargetDepth)
	case r.Shared && (!r.Select.All || r.Select.Where != "" || len(r.Select.IDs)+len(r.Select.Groups)+len(r.Select.Causes)+r.Select.Limit > 0 || r.Rotate):
		return remedy.Errorf("%s drains a whole queue: use it with %s, and no other selection or %s", remedy.Shared, remedy.All, remedy.Rotate)
	}
	return nil
}

// Allowed is every hazard that the request accepts.
func (r *Request) Allowed() hazard.Set {
	if r.Force {
		return r.Allow.With(hazard.Forced()...)
	}
	return r.Allow
}

// Mode is what is done with each selected message.
func (r *Request) Mode() replay.Mode {
	switch r.Action {
	case Replay:
		return replay.Resend
	case Discard:
		return replay.Discard
	}
	return replay.PutBack
}

// Subject is the queue that a production profile asks to have typed: the one that loses messages,
// or else the one that gains them. For many queues it is a word for them all.
func (r *Request) Subject() string {
	if r.Source.Many != nil {
		return r.Source.Many.Word()
	}
	if r.Action == Undo {
		return r.Target.Queue
	}
	file := filepath.Base(r.Source.File)
	if r.Source.Piped {
		file = "standard-input"
	}
	return cmp.Or(r.Source.Name, r.Target.Queue, r.Target.Exchange, r.Source.Run, file)
}
