package hold

import (
	"cmp"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Conditions is all that decides whether a queue may be held.
type Conditions struct {
	Facts
	KnownCounts KnownCounts
	// Feeder is a queue whose dead letters can arrive with no delivery left.
	Feeder topology.Fact[string]
	// NoRenewal says why the messages could not be renewed now, or is nil. Alarm means that the reason
	// is only a resource alarm.
	NoRenewal error
	Alarm     bool
	// Live means that it is a work queue, and that an application is consuming it.
	Live bool
	// Catch is how long the look is to take messages ahead of the consumers, or 0.
	Catch time.Duration
	// Allow has the hazards that the operator accepts.
	Allow hazard.Set
	// Cure is as in LimitError.
	Cure remedy.Remedy
}

// LimitError is a refusal over a delivery limit. Lifting the limit cures all of them, and a hazard accepts each.
type LimitError struct {
	Queue string
	Risk  Risk
	Limit int
	// Feeder is set for ArrivesSpent, if it is known.
	Feeder string
	// Obstacle says why a renewal or the last look failed, or why a renewal would.
	Obstacle string
	// Cure is the command that lifts the limit, or zero if this login cannot run it.
	Cure remedy.Remedy
}

// Risk is the way in which a look could drop messages.
type Risk uint8

// The risks, the gravest first.
const (
	// DropsAtOnce is a limit of 0 or below.
	DropsAtOnce Risk = iota
	// WouldDrop means that messages are known to have no delivery left, and that this look could not renew them.
	WouldDrop
	// ArrivesSpent means that messages can arrive with no delivery left, so a killed look drops them.
	ArrivesSpent
	// MayBeSpent means that earlier looks may have used up every delivery.
	MayBeSpent
	// FailedBefore means that the last look could not renew or could not read on, and few deliveries may be left.
	FailedBefore
	// CannotRenew means that this look could not give back the delivery that it spends.
	CannotRenew
)

// Admit is the guard before a look. It returns a refusal unless the look has a way out.
func Admit(p Conditions) error {
	switch {
	case convention.IsRung(p.Name):
		return problem.Refusef("%q is a retry rung: its messages are waiting, not failed, and holding them would delay their retry", p.Name)
	case p.Catch > 0 && p.SingleActive && p.Depth.Consumers > 0:
		return problem.Refusef("%q has a single active consumer, and the broker sends no other the message. Stop that consumer, so that the message waits in the queue, and %s",
			p.Name, remedy.LeaveOut(remedy.Catch))
	case p.Type == topology.Quorum && p.SingleActive && p.Depth.Consumers > 0:
		return problem.Refusef("%q has a single active consumer, which gets all its messages: stop that consumer first", p.Name)
	case p.DeliveryLimit.IsUnknown():
		return problem.Refusef("a look at %q could destroy messages, as %w", p.Name, ErrNeedsAssumption)
	case p.Depth.Ready == 0:
		return nil
	}
	return cmp.Or(p.checkCatch(), p.checkLimit(), p.checkOrder())
}

func (p Conditions) checkCatch() error {
	switch {
	case p.Catch == 0:
		return nil
	case p.AutoDelete && p.Depth.Consumers == 0:
		return problem.Refusef("%q has no consumer and may be auto-delete, so the end of a catch could delete it. Its messages are waiting: %s", p.Name, remedy.LeaveOut(remedy.Catch))
	case p.Catch > p.HoldFor():
		return problem.Usagef("the messages of %q can be held for at most %s: give %s no more than that", p.Name, p.HoldFor(), remedy.Catch)
	}
	return p.Allow.Check(hazard.LiveQueue, "a catch keeps every message of %q from its consumers until one matches, for up to %s. "+
		"That can change their order, and on a quorum queue spends a delivery of each. Nothing was taken", p.Name, p.Catch)
}

// checkOrder refuses a look that would change the order in which an application gets its messages.
func (p Conditions) checkOrder() error {
	var live, delayed error
	if p.Live {
		live = p.Allow.Check(hazard.LiveQueue, "%q is a work queue with %s, and a look would keep messages from them and change the order in which they get them. Nothing was taken",
			p.Name, text.Count(p.Depth.Consumers, "live consumer"))
	}
	if ChooseReturn(p.Facts, p.DeliveryLimit).Delayed {
		delayed = p.Allow.Check(hazard.DelayedRetry, "%q has delayed retry: after a look it hides the messages for %s or more, and may change their order. Nothing was taken",
			p.Name, p.RetryDelay)
	}
	return cmp.Or(live, delayed)
}

func (p Conditions) checkLimit() error {
	limit, limited := p.DeliveryLimit.Get()
	if !limited || p.Allow.Has(hazard.DropSpent) {
		return nil
	}
	refusal := &LimitError{Queue: p.Name, Limit: limit, Cure: p.Cure}
	refusal.Feeder, _ = p.Feeder.Get()
	if p.NoRenewal != nil {
		refusal.Obstacle = p.NoRenewal.Error()
	}
	way := ChooseReturn(p.Facts, p.DeliveryLimit)
	few := Few(p.DeliveryLimit, p.KnownCounts.Deliveries) || p.KnownCounts.Blind
	switch {
	case limit <= 0:
		refusal.Risk = DropsAtOnce
	case p.NoRenewal != nil && (p.KnownCounts.Unreturnable || way.Drops(p.DeliveryLimit, p.KnownCounts.Deliveries)):
		refusal.Risk = WouldDrop
	case p.Allow.Has(hazard.SpendDelivery):
		return nil
	case !p.Feeder.IsAbsent():
		refusal.Risk = ArrivesSpent
	case Spent(p.DeliveryLimit, p.KnownCounts.Deliveries):
		refusal.Risk = MayBeSpent
	case few && p.KnownCounts.Failure != "":
		refusal.Risk, refusal.Obstacle = FailedBefore, p.KnownCounts.Failure
	case p.NoRenewal == nil:
		return nil
	case !few && (p.Alarm || way.Nack):
		return nil // An alarm passes, and is when a look is needed most. A nack spends nothing.
	default:
		refusal.Risk = CannotRenew
	}
	return problem.Refuse(refusal)
}

// Hazard is the name that lifts the refusal.
func (e *LimitError) Hazard() hazard.Name {
	if e.Risk == DropsAtOnce || e.Risk == WouldDrop {
		return hazard.DropSpent
	}
	return hazard.SpendDelivery
}

// danger says what accepting the hazard would risk.
func (e *LimitError) danger() string {
	atRisk := fmt.Sprintf("A look saves and renews those as they come, but if it is cut off it loses up to %d of them", CarefulStep)
	if e.Obstacle != "" {
		atRisk = fmt.Sprintf("This look could not renew them (%s), so it would stop at the first, and up to %d would leave the queue for a file", e.Obstacle, CarefulStep)
	}
	switch e.Risk {
	case DropsAtOnce:
		return fmt.Sprintf("%q has a delivery limit of %d, so this broker drops each message that a look returns. A look would save them all and publish them again, and one that is cut off loses up to %d",
			e.Queue, e.Limit, CarefulStep)
	case WouldDrop:
		return fmt.Sprintf("messages in %q have used up its %d deliveries and cannot be renewed (%s), so each one that is read leaves the queue, and is then only in a file",
			e.Queue, e.Limit, e.Obstacle)
	case ArrivesSpent:
		feeder := "a quorum queue, if one feeds it,"
		if e.Feeder != "" {
			feeder = fmt.Sprintf("%q", e.Feeder)
		}
		return fmt.Sprintf("%q has a delivery limit of %d, and on this broker dead letters from %s can arrive with no delivery left. %s", e.Queue, e.Limit, feeder, atRisk)
	case MayBeSpent:
		return fmt.Sprintf("earlier looks at %q may have spent all %d deliveries of some messages. %s", e.Queue, e.Limit, atRisk)
	case FailedBefore:
		return fmt.Sprintf("the messages in %q may have few of their %d deliveries left, and the last look failed: %s", e.Queue, e.Limit, e.Obstacle)
	}
	return fmt.Sprintf("a look at %q can spend one of its messages' %d deliveries, and they could not be renewed: %s", e.Queue, e.Limit, e.Obstacle)
}

func (e *LimitError) Error() string { return e.Sentence().Text }

// Sentence says what is at risk, and offers the cure before the hazard.
func (e *LimitError) Sentence() remedy.Sentence {
	accept := e.Hazard().Accept()
	if e.Hazard() == hazard.SpendDelivery {
		accept.Or = remedy.SpendDelivery
	}
	if e.Cure.IsZero() {
		return remedy.Say("%s. To accept that, %s. Lifting the delivery-limit needs the management API and the policymaker tag", e.danger(), accept)
	}
	return remedy.Say("%s. Lift the delivery-limit with: %s. Or, to accept the risk, %s", e.danger(), e.Cure, accept)
}

// Unwrap gives the refusal by its hazard, for a front end that has a key or a rule for that.
func (e *LimitError) Unwrap() error { return hazard.Refuse(e.Hazard(), "%s", e.danger()) }

// overLength says why a renewal would not fit into its own queue, or returns nil. Held messages do
// not count towards a length limit, so the copies fit if the originals did. A quorum queue that
// refuses publishes when full takes one more than its limit.
func overLength(f Facts) error {
	most, bounded := f.LengthLimit()
	if !bounded || int64(f.Depth.Ready) <= most+1 {
		return nil
	}
	return fmt.Errorf("the queue has %s, more than its length limit of %s, so their copies would not fit", text.Count(f.Depth.Ready, "message"), text.Number(most))
}
