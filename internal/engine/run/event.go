package run

import "github.com/acemq/acemq-tui/internal/remedy"

// Event is news of a run. Each carries what was counted, and the front ends make sentences of it.
type Event interface{ runEvent() }

// Entered says that a run has begun a phase.
type Entered struct {
	Run   string
	Phase Phase
}

// Warning is a note that a plan would have shown, in a run that had none. Its text is untrusted.
type Warning struct{ remedy.Sentence }

// Lost says that a run has lost its broker, and is reconnecting.
type Lost struct {
	Run   string
	Cause error
}

// Shortfall says that a queue has fewer messages than an earlier attempt left there.
type Shortfall struct {
	Queue string
	Count int
}

// TargetShort says that a target with no consumer has fewer messages than the run has put there.
type TargetShort struct {
	Run, Queue string
	Count      int
}

// LeftAlone says that a run passes over messages that arrived after it began.
type LeftAlone struct {
	Queue string
	Count int
}

func (Entered) runEvent()     {}
func (Warning) runEvent()     {}
func (Lost) runEvent()        {}
func (Shortfall) runEvent()   {}
func (LeftAlone) runEvent()   {}
func (TargetShort) runEvent() {}
