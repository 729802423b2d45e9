package source

import (
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Coverage says how much of a source was read.
type Coverage struct {
	Scanned int `json:"scanned"`
	// Total is a queue's depth at the start. For a stream it is an upper bound, and for a file the
	// count so far, until the end is reached.
	Total int `json:"total"`
	// Elsewhere are held by another client, and are no part of Total.
	Elsewhere int `json:"held_elsewhere"`
	// HeldBy names who holds those, where the management API tells.
	HeldBy string `json:"held_by,omitempty"`
	// Delayed is the part of Elsewhere that no client holds: the queue keeps it back for a later retry.
	Delayed int `json:"delayed,omitempty"`
	// Unreadable are messages that could not be read faithfully. A queue's are part of Scanned.
	Unreadable int `json:"unreadable,omitempty"`
	// Expired counts the offsets of a stream that retention removed before they were read.
	Expired int `json:"removed_by_retention,omitempty"`
	// Live means that the source is traffic as it comes, which has no total.
	Live bool `json:"-"`
	// Dropped counts the copies that a tap's queue dropped because they were not read in time. Behind means that
	// it may have dropped some, and that they could not be counted.
	Dropped int  `json:"dropped,omitempty"`
	Behind  bool `json:"may_have_dropped,omitempty"`
	// Catch is how long a catch may wait. Scanned is then what it has caught, and Passed what it has held besides.
	// Hint says what its filter may have meant, if those lack a field.
	Catch  time.Duration `json:"-"`
	Passed int           `json:"passed_over,omitempty"`
	Hint   string        `json:"-"`
	// Ended means that the source had no more to give, and Capped that the hold cap stopped the reading.
	Ended  bool `json:"-"`
	Capped bool `json:"capped"`
	// OutOfPages means that the cap, if Capped, was that on channels.
	OutOfPages bool `json:"-"`
}

// Complete reports whether every message was seen.
func (c Coverage) Complete() bool {
	return c.Ended && c.Elsewhere == 0 && c.Unreadable+c.Expired+c.Dropped == 0 && !c.Behind
}

// String gives "20,000 of 20,000", or "first 100,000 of 1,204,311".
func (c Coverage) String() string { return c.Read() + c.Missed() }

// Read says how many were read, of how many.
func (c Coverage) Read() string {
	s := text.Number(c.Scanned) + " of " + text.Number(c.Total)
	switch {
	case c.Catch > 0:
		s = text.Count(c.Scanned+c.Passed, "message") + ", " + text.Number(c.Scanned) + " caught"
	case c.Live && c.Behind:
		s = text.Count(c.Scanned, "message") + "; more may have been dropped"
	case c.Live:
		s = text.Count(c.Scanned, "message") + "; " + text.Number(c.Dropped) + " dropped"
	case !c.Ended && c.Scanned < c.Total:
		s = "first " + s
	case !c.Ended:
		s = "first " + text.Number(c.Scanned)
	case c.Scanned < c.Total:
		s += fmt.Sprintf(" (%s expired or were consumed meanwhile)", text.Number(c.Total-c.Scanned))
	}
	return s
}

// Missed has a clause for each kind of message that could not be read, each after a semicolon.
func (c Coverage) Missed() (s string) {
	if c.Elsewhere > 0 {
		s += "; " + c.OutOfReach()
	}
	if c.Unreadable > 0 {
		s += fmt.Sprintf("; %s unreadable", text.Number(c.Unreadable))
	}
	if c.Expired > 0 {
		s += fmt.Sprintf("; up to %s removed by retention", text.Number(c.Expired))
	}
	return s
}

// OutOfReach words Elsewhere, as in "600 held by another client".
func (c Coverage) OutOfReach() string {
	held := text.Number(c.Elsewhere-c.Delayed) + " held by another client"
	delayed := text.Number(c.Delayed) + " hidden by the queue's delayed retry"
	if c.HeldBy != "" {
		held += " (" + c.HeldBy + ")"
	}
	switch c.Delayed {
	case 0:
		return held
	case c.Elsewhere:
		return delayed
	}
	return held + " and " + delayed
}

// ErrCapped is behind the Gap of a reading that the hold cap stopped.
var ErrCapped = errors.New("the hold is at its cap")

// RaiseCap says how a reading that is Capped could hold more.
func (c Coverage) RaiseCap() remedy.Sentence {
	if c.OutOfPages {
		return remedy.Plain("raise the user's max-channels or the broker's channel_max, as each page of messages and each change of protocol takes a channel")
	}
	return remedy.Say("raise %s", remedy.Either(remedy.MaxHeld, remedy.MaxHeldBytes))
}

// Gap says what was not seen and what to do about it, or returns nil.
func (c Coverage) Gap() error {
	switch {
	case c.Catch > 0 && c.Capped:
		return remedy.Errorf("the catch has stopped after %s that did not match, as %w: %s; or stop the consumers, so that the message waits in the queue, and %s",
			text.Count(c.Passed, "message"), ErrCapped, c.RaiseCap(), remedy.LeaveOut(remedy.Catch))
	case c.Catch > 0 && c.Ended && c.Scanned == 0:
		return c.uncaught()
	case c.Dropped > 0:
		return remedy.Errorf("the traffic was faster than the tap, which dropped %s of its own copies: tap one binding with %s and %s", text.Number(c.Dropped), remedy.Exchange, remedy.Key)
	case c.Behind:
		return errors.New("the tap may have dropped some of its own copies, and the broker's statistics did not say how many")
	case c.Elsewhere > 0:
		return remedy.Errorf("%s%s", c.OutOfReach(), remedy.Advise("the selection may lie among them, so try again once they are released, or pass %s", remedy.Wait))
	case c.Capped:
		return remedy.Errorf("covered only the %s, as %w%s", c, ErrCapped, remedy.Advise("%s to reach the rest, or %s", remedy.Add(remedy.Rotate), c.RaiseCap()))
	}
	return c.Skipped()
}

func (c Coverage) uncaught() error {
	others := "nor did any other"
	if c.Passed > 0 {
		others = text.Count(c.Passed, "other") + " came, and went back"
	}
	if c.Hint != "" {
		others += "; " + c.Hint
	}
	return remedy.Errorf("nothing was caught: no such message came within %s (%s). If a consumer takes longer to return it, or the backlog is deep, %s",
		c.Catch, others, remedy.Raise(remedy.Catch))
}

// Skipped says which messages were passed over, or returns nil. No second try can get them.
func (c Coverage) Skipped() error {
	expired := fmt.Sprintf("retention removed up to %s before they were read", text.Count(c.Expired, "message"))
	switch {
	case c.Expired > 0 && c.Unreadable > 0:
		return fmt.Errorf("%s, and %s more could not be read", expired, text.Number(c.Unreadable))
	case c.Expired > 0:
		return errors.New(expired)
	case c.Unreadable > 0:
		return fmt.Errorf("%s could not be read", text.Count(c.Unreadable, "message"))
	}
	return nil
}
