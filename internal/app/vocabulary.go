package app

import (
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
)

// The types that the use cases take and return, under one name for the front ends.
type (
	Source   = source.Source
	Scope    = source.Scope
	Place    = source.Place
	Covered  = source.Covered
	Range    = source.Range
	Tap      = source.Tap
	Coverage = source.Coverage
	Look     = look.Look
	Status   = look.Status

	Action  = plan.Action
	Request = plan.Request
	Meter   = plan.Meter

	Run          = run.Run
	Progress     = run.Progress
	Surroundings = run.Surroundings
	Result       = run.Result
	Record       = run.Record

	UsageError   = problem.UsageError
	PartialError = problem.PartialError
)

// The actions.
const (
	Replay  = plan.Replay
	Park    = plan.Park
	Discard = plan.Discard
	Import  = plan.Import
	Undo    = plan.Undo
	Renew   = plan.Renew
	Protect = plan.Protect
	Publish = plan.Publish
)

// Starting is the phase of a run that has yet to move anything.
const Starting = run.Starting

// ErrNeedsAssumption means that a queue's type cannot be learnt, and must be stated before a look.
var ErrNeedsAssumption = hold.ErrNeedsAssumption

// Usage marks err as a UsageError.
func Usage(err error) error { return problem.Usage(err) }

// CheckAssumption says what is wrong with a statement of a queue's type, if anything.
func CheckAssumption(s string) error {
	_, err := hold.ParseAssumption(s)
	return err
}
