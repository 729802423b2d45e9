// Package rules reads a watcher's file, and decides what its rules do with one message. It touches no
// broker. docs/watch.md describes the file.
package rules

import (
	"time"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/watch/alert"
	"github.com/acemq/acemq-tui/replay"
)

// File is a rules file that has passed every check. Nothing changes it.
type File struct {
	// Path is where it was read, and Content what was there.
	Path     string
	Content  []byte
	Interval time.Duration
	// KeepReceipts is how many receipts of plain replays are kept.
	KeepReceipts int
	// ReceiptsOutliveOriginals means that the file sets no number, so a receipt stays while its run has originals.
	ReceiptsOutliveOriginals bool
	Rules                    []*Rule
	Alerts                   []*Alert
}

// Action is what a rule does with a message.
type Action string

// The actions.
const (
	Replay  Action = "replay"
	Park    Action = "park"
	Discard Action = "discard"
	Leave   Action = "leave"
)

// Rule says what becomes of the messages that match a filter in some queues.
type Rule struct {
	Name   string
	Queues []string
	Action Action
	// Backoff has one wait for each replay, and Then is what happens after the last. They are set only
	// if the action is Replay.
	Backoff []time.Duration
	Then    Action
	// ParkQueue is "" for the parking queue that each source's name suggests.
	ParkQueue string
	Pace      replay.Pace
	// Allow has the hazards that the rule accepts by name.
	Allow hazard.Set
	// Schema, if set, is what a body must keep to for the rule to replay it.
	Schema *schema.Schema

	// where is nil if the rule matches every message.
	where      *filter.Filter
	clock      filter.Clock
	target     replay.Target
	edits      edit.Spec
	keepDeaths bool
	ordering   plan.Ordering
	force      bool
}

// Actions lists the ways in which the rule can move a message.
func (r *Rule) Actions() (actions []Action) {
	for _, action := range []Action{r.Action, r.Then} {
		if action != Leave && action != "" {
			actions = append(actions, action)
		}
	}
	return actions
}

// CatchesAll reports whether the rule has no filter, and so says nothing of why a message failed.
func (r *Rule) CatchesAll() bool { return r.where == nil }

// Request is the run that carries out one of the rule's actions, but for its source and selection.
func (r *Rule) Request(action Action) plan.Request {
	request := plan.Request{Action: plan.Action(action), Rule: r.Name, Allow: r.Allow, Force: r.force, Pace: replay.Pace{Rate: r.Pace.Rate}}
	switch action {
	case Replay:
		request.Target = r.target
		request.Edits = r.edits
		if r.Schema != nil {
			request.Schema = &r.Schema.Source
		}
		request.Ordering = r.ordering
		request.KeepDeaths = r.keepDeaths
		request.Pace = r.Pace
	case Park:
		request.Target.Queue = r.ParkQueue
	}
	return request
}

// Allowing returns the same file, in which every rule allows these hazards too.
func (f *File) Allowing(allowed hazard.Set) *File {
	widened := *f
	widened.Rules = make([]*Rule, len(f.Rules))
	for i, r := range f.Rules {
		widened.Rules[i] = new(*r)
		widened.Rules[i].Allow = r.Allow.With(allowed...)
	}
	return &widened
}

// Acting names the rules that can move a message.
func (f *File) Acting() (names []string) {
	for _, r := range f.Rules {
		if len(r.Actions()) > 0 {
			names = append(names, r.Name)
		}
	}
	return names
}

// Event is what an alert tells of.
type Event string

// The events.
const (
	NewCause   Event = "new-cause"
	OlderThan  Event = "older-than"
	DeeperThan Event = "deeper-than"
	Paused     Event = "paused"
	Lagging    Event = "lagging"
	// Unprotected is told to every webhook, and so cannot be asked for.
	Unprotected Event = "unprotected"
)

// Alert says whom to tell of an event.
type Alert struct {
	On Event
	// Queues is nil for every queue that is watched.
	Queues []string
	// Streams and Consumers are the names and globs of Lagging, which has no queues. Consumers is nil for all.
	Streams, Consumers []string
	// Age is set for OlderThan, and Count for DeeperThan and Lagging.
	Age   time.Duration
	Count int

	webhook, webhookEnv string
	format              alert.Format
	// where is the file and the line of its webhook, for an error.
	where string
}

// NeedsMessages reports whether the event can be found only by looking at a queue's messages.
func (a *Alert) NeedsMessages() bool { return a.On == NewCause || a.On == OlderThan }
