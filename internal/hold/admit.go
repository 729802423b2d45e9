package hold

import (
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
)

// Prospect is all that decides whether a queue may be held.
type Prospect struct {
	Facts
	Wear Wear
	// Feeder is a queue whose dead letters arrive with the deliveries that they have already used.
	Feeder topology.Fact[string]
	// NoRenewal says why the messages could not be renewed now, or is nil. Alarm means that the reason
	// is only a resource alarm.
	NoRenewal error
	Alarm     bool
	// SpendDelivery is the operator's acceptance of the risk.
	SpendDelivery bool
	NamedVhost    string
}

// LimitError is a refusal over a delivery limit. Lifting the limit is the cure for all of them.
type LimitError struct {
	Queue string
	// Vhost is as NamedVhost in Options.
	Vhost string
	Risk  Risk
	// Limit is the delivery limit, and Left how many deliveries the most worn message may have left.
	Limit, Left int
	// Detail names the feeder, or says what went wrong or would.
	Detail string
}

// Risk is the way in which a look could drop messages.
type Risk uint8

// The risks, the gravest first.
const (
	// DropsAtOnce is a limit of 0 or below. No option accepts it.
	DropsAtOnce Risk = iota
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
func Admit(p Prospect) error {
	switch {
	case convention.IsRung(p.Name):
		return problem.Refusef("%q is a retry rung: its messages are waiting, not failed, and holding them would delay their retry", p.Name)
	case p.Type == topology.Quorum && p.SingleActive && p.Depth.Consumers > 0:
		return problem.Refusef("%q has a single active consumer, which gets all its messages: stop that consumer first", p.Name)
	case p.DeliveryLimit.IsUnknown():
		return problem.Refusef("a look at %q could destroy messages, as %w", p.Name, ErrNeedsAssumption)
	case p.DeliveryLimit.IsAbsent(), p.Depth.Ready == 0:
		return nil
	}
	limit, _ := p.DeliveryLimit.Get()
	refuse := func(risk Risk, detail string) error {
		return problem.Refuse(&LimitError{Queue: p.Name, Vhost: p.NamedVhost, Risk: risk, Limit: limit, Left: max(limit-p.Wear.Deliveries, 0), Detail: detail})
	}
	feeder, _ := p.Feeder.Get()
	few := Few(p.DeliveryLimit, p.Wear.Deliveries) || p.Wear.Blind
	switch {
	case limit <= 0:
		return refuse(DropsAtOnce, "")
	case p.SpendDelivery:
		return nil
	case !p.Feeder.IsAbsent():
		return refuse(ArrivesSpent, feeder)
	case Spent(p.DeliveryLimit, p.Wear.Deliveries):
		return refuse(MayBeSpent, "")
	case few && p.Wear.Failure != "":
		return refuse(FailedBefore, p.Wear.Failure)
	case p.NoRenewal == nil:
		return nil
	case p.Alarm && !few:
		return nil // An alarm passes, and is when a look is needed most.
	}
	return refuse(CannotRenew, p.NoRenewal.Error())
}

func (e *LimitError) Error() string {
	var danger string
	switch e.Risk {
	case DropsAtOnce:
		return fmt.Sprintf("%q has a delivery limit of %d, so this broker would drop each message at the first look. If a policy sets it, lift it: %s. Otherwise move the messages with a shovel",
			e.Queue, e.Limit, e.Cure())
	case ArrivesSpent:
		feeder := "a quorum queue, if one feeds it,"
		if e.Detail != "" {
			feeder = fmt.Sprintf("%q", e.Detail)
		}
		danger = fmt.Sprintf("%q has a delivery limit of %d, and on this broker dead letters from %s can arrive with no delivery left, so a look that is cut off would drop them",
			e.Queue, e.Limit, feeder)
	case MayBeSpent:
		danger = fmt.Sprintf("earlier looks at %q may have spent all %d deliveries of some messages, so a look that is cut off would drop them", e.Queue, e.Limit)
	case FailedBefore:
		danger = fmt.Sprintf("the messages in %q may have few of their %d deliveries left, and the last look failed: %s", e.Queue, e.Limit, e.Detail)
	case CannotRenew:
		danger = fmt.Sprintf("each look at %q spends one of its messages' %d deliveries, and they could not be renewed: %s", e.Queue, e.Limit, e.Detail)
	}
	return fmt.Sprintf("%s. Nothing was taken. Lift the delivery-limit with: %s. Or accept the risk with --spend-delivery", danger, e.Cure())
}

// Unwrap gives the hazard that lifts the refusal, if one does.
func (e *LimitError) Unwrap() error {
	if e.Risk == DropsAtOnce {
		return nil
	}
	return &hazard.Refusal{Hazard: hazard.SpendDelivery, Why: e.Error()}
}

// Cure is the command that lifts the limit.
func (e *LimitError) Cure() string { return ProtectCommand(e.Vhost, e.Queue) }

// ProtectCommand is the command that lifts a queue's delivery limit. An empty vhost is the connection's own.
func ProtectCommand(vhost, queue string) string {
	if strings.HasPrefix(queue, "-") {
		return text.Command(vhost, "protect", "--", queue)
	}
	return text.Command(vhost, "protect", queue)
}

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
