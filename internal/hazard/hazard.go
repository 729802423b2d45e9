// Package hazard is the closed list of conditions under which an action would lose, multiply, reorder or
// expose messages. Where a guard observes one, the action does not happen. The operator lifts one guard at
// a time, by the name that its refusal gives.
//
// To add a hazard, add a name and a row here and in docs/guarantees.md, and return a Refusal from the one place that observes it.
package hazard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text/suggest"
)

// Name is a hazard, as --allow and a rule's allow spell it. Journals and plans store it.
type Name string

// The hazards of a look.
const (
	SpendDelivery Name = "spend-delivery"
	DropSpent     Name = "drop-spent"
	LiveQueue     Name = "live-queue"
	DelayedRetry  Name = "delayed-retry"
	WideTap       Name = "wide-tap"
)

// The hazards of a move.
const (
	FullTarget    Name = "full-target"
	Expiry        Name = "expiry"
	UnknownTarget Name = "unknown-target"
	UnknownRoute  Name = "unknown-route"
	SecondFailure Name = "second-failure"
	Loop          Name = "loop"
	Duplicate     Name = "duplicate"
	WrongFormat   Name = "wrong-format"
	Converted     Name = "converted"
	ExtraCopies   Name = "extra-copies"
	MaskedSample  Name = "masked-sample"
	OtherUser     Name = "other-user"
	OtherBroker   Name = "other-broker"
	Unreadable    Name = "unreadable"
)

// The hazards of setting a stream consumer's offsets.
const (
	RunningConsumer Name = "running-consumer"
	NewConsumer     Name = "new-consumer"
)

// The hazards of working from the team's record.
const (
	Locked     Name = "locked"
	FromRecord Name = "from-record"
)

// The hazards that lie in what a consumer's framework does with a replay.
const (
	Swallowed      Name = "swallowed"
	AlreadyRetried Name = "already-retried"
)

// Hazard is one row of the table.
type Hazard struct {
	Name Name
	// Risk says what the operator accepts by allowing it, in one line.
	Risk string
	// ByNameOnly means that --force does not lift it.
	ByNameOnly bool
}

// All is the table, in the order of the manual.
var All = []Hazard{
	{Name: SpendDelivery, Risk: "a look can use up deliveries, and one that is cut off can lose 16 messages that have none left", ByNameOnly: true},
	{Name: DropSpent, Risk: "messages with no delivery left are taken, and those that cannot be renewed end up only in a file", ByNameOnly: true},
	{Name: DelayedRetry, Risk: "the queue hides the messages for a while after a look, and may change their order"},
	{Name: LiveQueue, Risk: "messages are taken from a queue that is doing live work", ByNameOnly: true},
	{Name: WideTap, Risk: "a message that only the tap gets is neither returned to its publisher nor sent to an alternate exchange", ByNameOnly: true},

	{Name: FullTarget, Risk: "a full target pushes out its oldest messages, or dead-letters the new ones"},
	{Name: Expiry, Risk: "the messages can expire in the target, or go with it, before anyone consumes them"},
	{Name: UnknownTarget, Risk: "the target's limits are unknown, so it may be full"},
	{Name: UnknownRoute, Risk: "it is unknown which queues the messages reach"},
	{Name: SecondFailure, Risk: "a second failure is lost, or reaches other queues than the first did"},
	{Name: Loop, Risk: "the messages come straight back to the queue that they are in"},
	{Name: Duplicate, Risk: "messages that have been sent already, or may have been handled, are sent again"},
	{Name: WrongFormat, Risk: "the target drops a part of each message, or its consumer cannot read them"},
	{Name: Converted, Risk: "a message travels over another protocol than it was published by, and loses what that cannot carry"},
	{Name: ExtraCopies, Risk: "a CC or BCC header sends copies to queues that the plan does not show"},
	{Name: MaskedSample, Risk: "the consumers behind a production profile take placeholders for real values"},
	{Name: OtherUser, Risk: "the broker refuses a user_id other than the login's, unless that is an impersonator"},
	{Name: OtherBroker, Risk: "a plan or a run acts on a broker that has another name than the one that it was made for"},
	{Name: Unreadable, Risk: "a run goes on without a stream's messages that retention has removed, or that cannot be read"},

	{Name: RunningConsumer, Risk: "a consumer that is running stores its own offset over the new one"},
	{Name: NewConsumer, Risk: "an offset is stored for good under a name that may be a slip"},

	{Name: Locked, Risk: "a run goes on although another machine seems to be at work on the same messages", ByNameOnly: true},
	{Name: FromRecord, Risk: "a run that another machine has recorded starts a command, opens a file or reaches another broker from this one", ByNameOnly: true},

	{Name: Swallowed, Risk: "the consumer drops the message without handling it, or when it fails again"},
	{Name: AlreadyRetried, Risk: "the framework has retried the message by itself, so a replay runs it twice"},
}

// Parse reads a name that the operator has written.
func Parse(written string) (Name, error) {
	name := Name(strings.ToLower(strings.TrimSpace(written)))
	if slices.ContainsFunc(All, func(h Hazard) bool { return h.Name == name }) {
		return name, nil
	}
	var names []string
	for _, h := range All {
		names = append(names, string(h.Name))
	}
	if meant, ok := suggest.Closest(string(name), names); ok {
		return "", fmt.Errorf("no hazard is called %q: did you mean %s?", written, meant)
	}
	return "", fmt.Errorf("no hazard is called %q; the hazards are %s", written, strings.Join(names, ", "))
}

// Risk is the table's line for the hazard.
func (n Name) Risk() string {
	if i := slices.IndexFunc(All, func(h Hazard) bool { return h.Name == n }); i >= 0 {
		return All[i].Risk
	}
	return ""
}

// Set is the hazards that the operator has allowed, in sorted order. The zero Set allows none.
type Set []Name

// Forced is what --force allows.
func Forced() (s Set) {
	for _, h := range All {
		if !h.ByNameOnly {
			s = s.With(h.Name)
		}
	}
	return s
}

// Has reports whether the hazard is allowed.
func (s Set) Has(name Name) bool { return slices.Contains(s, name) }

// With returns a new set that allows these hazards too.
func (s Set) With(names ...Name) Set {
	all := slices.Concat(s, names)
	slices.Sort(all)
	return slices.Compact(all)
}

// Toggled returns a new set that has the hazard if this one lacks it, and the reverse.
func (s Set) Toggled(name Name) Set {
	if !s.Has(name) {
		return s.With(name)
	}
	return slices.DeleteFunc(slices.Clone(s), func(other Name) bool { return other == name })
}

// Strings returns the names as they are written.
func (s Set) Strings() (names []string) {
	for _, name := range s {
		names = append(names, string(name))
	}
	return names
}

// Check returns nil if the hazard is allowed, and otherwise a *Refusal. The text says what was observed
// and, where there is one, the safe way on.
func (s Set) Check(name Name, format string, args ...any) error {
	if s.Has(name) {
		return nil
	}
	return Refuse(name, format, args...)
}

// Refuse returns the refusal of a hazard that has been observed.
func Refuse(name Name, format string, args ...any) *Refusal {
	return &Refusal{Hazard: name, Why: remedy.Say(format, args...)}
}

// Refusal is a guard's no, with the name that lifts it. A front end that has a key or a rule for that finds
// the name with errors.As.
type Refusal struct {
	Hazard Name
	Why    remedy.Sentence
}

func (r *Refusal) Error() string { return r.Sentence().Text }

// Sentence says what was observed, and how to accept it.
func (r *Refusal) Sentence() remedy.Sentence {
	return remedy.Say("%s. To accept that, %s", r.Why, r.Hazard.Accept())
}

// Accept is the remedy that lifts the hazard's guard.
func (n Name) Accept() remedy.Remedy { return remedy.Pass(remedy.Allow).Of(string(n)) }

// Named returns the first hazard that a sentence offers to accept, or "".
func Named(s remedy.Sentence) Name {
	accept, _ := s.Find(remedy.Allow)
	return Name(accept.Value)
}
