// Package problem sorts errors by what they mean for the operator, which is also what decides the
// exit code: a mistake in the request, a guard's refusal, or work that stopped part-way.
package problem

import (
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// UsageError is a request that makes no sense, whatever the broker holds.
type UsageError struct{ error }

func (e *UsageError) Unwrap() error { return e.error }

// Usage marks err as a UsageError.
func Usage(err error) error { return &UsageError{err} }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error { return Usage(remedy.Errorf(format, args...)) }

// PartialError is work that stopped part-way, or that left selected messages behind.
type PartialError struct{ error }

func (e *PartialError) Unwrap() error { return e.error }

// Partial marks err as a PartialError.
func Partial(err error) error { return &PartialError{err} }

// IsPartial reports whether there is a PartialError behind err.
func IsPartial(err error) bool {
	_, partial := errors.AsType[*PartialError](err)
	return partial
}

// refusal is a guard's no. Nothing was changed.
type refusal struct{ error }

func (e *refusal) Unwrap() error { return e.error }

// Refuse marks err as a guard's.
func Refuse(err error) error { return &refusal{err} }

// Refusef makes a guard's error.
func Refusef(format string, args ...any) error { return Refuse(remedy.Errorf(format, args...)) }

// Refused reports whether a guard, not a failure, is behind err.
func Refused(err error) bool {
	var own *refusal
	var obstacle *replay.Obstacle
	var named *hazard.Refusal
	return errors.As(err, &own) || errors.As(err, &named) || errors.As(err, &obstacle) && obstacle.Guard ||
		errors.Is(err, broker.ErrReadOnly) || errors.Is(err, journal.ErrRunning) ||
		errors.Is(err, streams.ErrOutOfRange) || errors.Is(err, streams.ErrInUse) || errors.Is(err, streams.ErrOtherStream)
}

// Needing says which permission a refused operation lacks. The broker's own words name only the resource.
// A refused login has the same reply code, and is returned as it is, since no permission would help.
func Needing(permission string, err error) error {
	var login interface{ OfLogin() bool }
	if errors.Is(err, broker.ErrDenied) && !errors.As(err, &login) {
		return fmt.Errorf("%w; this needs %s", err, permission)
	}
	return err
}
