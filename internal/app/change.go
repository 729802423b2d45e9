package app

import (
	"cmp"
	"context"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
)

// Change is something that has been worked out and not yet done: a move, a protection, new offsets, a publish, or
// resuming or abandoning a run.
//
// Each front end has one flow for them all. It shows the Proposal, takes the operator's Consent, calls Apply, and
// reports the Outcome. So a new kind of change is one type with these two methods, and a command and a key that make it.
type Change interface {
	// Proposal changes nothing. It may read the configuration, so a screen calls it from a worker.
	Proposal() Proposal
	// Apply checks the profile's guards itself, and writes a journal before it changes anything.
	Apply(context.Context, Consent) (Outcome, error)
}

// Proposal is what the operator is asked to agree to. Its texts hold untrusted names.
type Proposal struct {
	// Verb is what a yes does, in one word.
	Verb string
	// Aim says what would be done, beginning with a verb. Question asks about it in a few words.
	Aim, Question string
	// Effect, if set, is what the aim comes to.
	Effect   string
	Sections []Section
	// Details are for someone at a shell who asks or is asked. They may show a message, so they stay out of a script's log.
	Details []Section

	// Obstacle, if set, is why the change would be refused now. Hazard is the first that the operator could accept to get further.
	Obstacle error
	Hazard   hazard.Name
	// Gap, if set, says what the change cannot cover of all that was asked for. Apply's error says it again.
	Gap error
	// Idle, if set, says that nothing would change, so that no consent is needed.
	Idle string
	// Agreed means that the change had its consent when it began. It is asked about only if somebody is there.
	Agreed bool
	Guards
}

// Guards are what the profiles at both ends of a change make of it.
type Guards struct {
	// ReadOnly is their refusal, or nil.
	ReadOnly error
	// Challenge is what a production profile wants typed, or "".
	Challenge string
}

func (a *App) guards(req Request) Guards {
	return Guards{ReadOnly: a.Writable(req), Challenge: a.Challenge(req)}
}

// Section is one part of a proposal. It has counted lines, sentences or a table, and is left out if it has nothing.
type Section struct {
	Label   string
	Tone    Tone
	Counted []replay.Line
	Said    []remedy.Sentence
	// Table has the titles of its columns first.
	Table [][]string
	// IsGap means that it says what the proposal's Gap does.
	IsGap bool
}

// Tone says how much a section should give the operator pause.
type Tone uint8

// The tones.
const (
	Routine Tone = iota
	Remark
	Caution
	Danger
)

func saying(label string, texts ...string) Section {
	section := Section{Label: label}
	for _, text := range texts {
		if text != "" {
			section.Said = append(section.Said, remedy.Plain(text))
		}
	}
	return section
}

func notes(said []remedy.Sentence) Section { return Section{Label: "Note", Tone: Remark, Said: said} }

func warnings(lines []replay.Line) Section {
	return Section{Label: "Warnings", Tone: Caution, Counted: lines}
}

// Consent is the operator's yes.
type Consent struct {
	// Confirm is what they typed for the proposal's Challenge.
	Confirm string
	// Note is their reason, for the receipt. It may be empty.
	Note string
}

// to adds the consent to a request.
func (c Consent) to(req Request) Request {
	req.Confirm, req.Note = c.Confirm, cmp.Or(c.Note, req.Note)
	return req
}

// Outcome is what came of applying a change. With an error, it has the part that was done.
type Outcome struct {
	// Going is set by a change that moves messages, which has only begun. The caller follows it to its end.
	Going *Run
	Done  []Step
	// Summary sums up several steps.
	Summary string
}

// Step is one thing that was done, and the run under which the history has its receipt.
type Step struct {
	What, Run string
	// Undo takes it back, and is zero if nothing can.
	Undo remedy.Remedy
}

func going(r *Run, err error) (Outcome, error) { return Outcome{Going: r}, err }

// record does a change that is a single step, between the first line of its journal and the last. The caller has
// had it permitted. The id is empty if the journal could not be written, and nothing was done.
//
// do may add to the journal and to its last line. If do fails, the run is closed as abandoned, since it
// leaves nothing for a resume to go on with.
func (a *App) record(ctx context.Context, req Request, command string, do func(*journal.Writer, *journal.End) error) (id string, _ error) {
	w, err := a.runner.CreateJournal(ctx, req, command)
	if err != nil {
		return "", err
	}
	w.Read(func(s *journal.State) { id = s.Run })
	end := journal.End{Finished: true}
	failure := do(w, &end)
	if why := remedy.Of(failure); failure != nil {
		end.Abandoned, end.Error, end.Remedies = true, why.Text, why.Remedies
	}
	closeErr := w.Close(end)
	if closeErr != nil && req.Action == Publish {
		// The message has gone or it has not, whatever becomes of the journal. An error would have a script send it again.
		a.advise(remedy.Of(closeErr))
		return id, failure
	}
	return id, cmp.Or(failure, closeErr)
}
