// Package present puts typed results and events into the words that the commands and the UI share.
// It claims nothing that was not counted: "nothing was lost" and "in the same order" each need a
// field that says so. Its text can contain untrusted names, and the caller makes it safe to show.
package present

import (
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// RunEvent returns a sentence for the operator, which is empty if the event is only for the log.
func RunEvent(event run.Event) remedy.Sentence {
	switch e := event.(type) {
	case run.Warning:
		return e.Sentence
	case run.Lost:
		return remedy.Say("%v; reconnecting", e.Cause)
	case run.Shortfall:
		return remedy.Say("%s has %s fewer than the run left there: they expired, were dropped, or another client took them", e.Queue, text.Count(e.Count, "message"))
	case run.TargetShort:
		return remedy.Say("%s has no consumer, and yet lacks %s: a worker that polls has taken them, or the queue was purged or declared again. "+
			"To see the originals of all that were sent, run: %s", e.Queue, text.Count(e.Count, "message"), remedy.Command("peek").With(remedy.Run, e.Run))
	case run.LeftAlone:
		return remedy.Say("%s in %s arrived after the run began, and are left alone", text.Count(e.Count, "message"), e.Queue)
	}
	return remedy.Sentence{}
}

const republishing = "which drops what only MQTT 5 carries"

// HoldEvent returns a sentence for the operator. The commands in it name the vhost, unless that is empty.
func HoldEvent(event hold.Event, vhost string) remedy.Sentence {
	switch e := event.(type) {
	case hold.ArrivalAhead:
		return remedy.Say("messages were still arriving in %s as the run ended, so one of them may now lie ahead of the older ones", e.Queue)
	case hold.NotCompared:
		const loss = "If its messages were published over AMQP 1.0, their copies lack a subject and more"
		if e.Caught {
			return remedy.Say("a catch reads %s over AMQP 0-9-1 alone. %s", e.Queue, loss)
		}
		if e.Cause == nil {
			return remedy.Say("%s is read over AMQP 0-9-1 alone, as it may be auto-delete, or has a single active consumer or delayed retry. %s", e.Queue, loss)
		}
		return remedy.Say("%s is read over AMQP 0-9-1 alone (%v). %s: list the queue under amqp10_queues in the profile", e.Queue, e.Cause, loss)
	case hold.RenewsConverted:
		return remedy.Say("messages in %s have too few deliveries left to be read again over their own protocol, so their renewed copies may lack a subject or nested headers", e.Queue)
	case hold.Waiting:
		if e.Delayed == e.Held {
			return remedy.Say("the delayed retry of %s hides %s; waiting up to %s", e.Queue, text.Count(e.Held, "message"), e.For)
		}
		return remedy.Say("another client holds %s of %s; waiting up to %s", text.Count(e.Held, "message"), e.Queue, e.For)
	case hold.RenewalNear:
		return advising(remedy.Say("the next look will renew %s: it publishes the messages again, %s", e.Queue, republishing), "To avoid that", e.Cure)
	case hold.Renewed:
		return renewed(e)
	case hold.NotRenewed:
		return notRenewed(e)
	case hold.OrderUncertain:
		if e.Cause == nil {
			return remedy.Say("another client was taking from %s at the same time, so its order may have changed", e.Queue)
		}
		return remedy.Say("the broker has taken back what was held of %s, and the order may have changed", e.Queue)
	case hold.OrderChanged:
		if !e.IsSure {
			return remedy.Say("%s may have had more messages returned to it than this look could take, so its order may have changed", e.Queue)
		}
		return remedy.Say("not all that was given back to %s to compare the protocols could be held again in turn, so its order has changed", e.Queue)
	case hold.Rescued:
		if e.Dropped {
			return remedy.Say("%s had no delivery left, and %s has dropped them. They are saved; to restore them, run: %s", text.Count(e.Count, "message"), e.Queue, restore(vhost, e.Path, e.Queue))
		}
		return remedy.Say("%s that an earlier look held are no longer in %s: the queue dropped them, or another client has taken them since. They are saved; to restore exactly those, run: %s",
			text.Count(e.Count, "message"), e.Queue, restore(vhost, e.Path, e.Queue))
	case hold.Unrestored:
		return remedy.Say("messages that went missing from %s are still only in a file. Delete it if they are not wanted, or run: %s", e.Queue, restore(vhost, e.Path, e.Queue))
	case hold.CopyKept:
		return remedy.Say("%s of %s may have run out of deliveries. They are saved in %s, and the next look at the whole queue will tell which are missing, if any",
			text.Count(e.Count, "message"), e.Queue, e.Path)
	case hold.CopyFailed:
		return remedy.Say("%s may have dropped up to %s, and they could not be saved: %v", e.Queue, text.Count(e.Count, "message"), e.Cause)
	case hold.MayBeLost:
		return remedy.Say("%s may be missing up to %s with no copy, as an earlier look was cut off before it could save them. The next look at the whole queue counts them", e.Queue, text.Count(e.Count, "message"))
	case hold.ReleaseFailed:
		return remedy.Of(e.Cause)
	}
	return remedy.Sentence{}
}

// advising ends a sentence with a command, unless there is none that this login can run.
func advising(news remedy.Sentence, lead string, command remedy.Remedy) remedy.Sentence {
	if command.IsZero() {
		return news
	}
	return remedy.Say("%s. %s: %s", news, lead, command)
}

func notRenewed(e hold.NotRenewed) remedy.Sentence {
	looks := text.Count(e.LooksLeft, "more look")
	if e.Free {
		looks += " with another tool, or cut off"
	}
	return advising(remedy.Say("%s was not renewed, and drops messages after %s", e.Queue, looks), "Lift its limit", e.Cure)
}

func renewed(e hold.Renewed) remedy.Sentence {
	record := "run " + e.Run
	if e.Run == "" {
		record = "with no journal, as none could be written"
	}
	order := "in the same order"
	switch {
	case e.InOrder:
	case e.Others > 0:
		order = fmt.Sprintf("among %s that arrived meanwhile or were not held, so the order may have changed", text.Number(e.Others))
	default:
		order = "while another client was at the queue, so the order may have changed"
	}
	sentence := fmt.Sprintf("renewed %s, which had few looks left: %s put back %s (%s). They were published again, %s", e.Queue, text.Count(e.Count, "message"), order, record, republishing)
	if e.Expiring > 0 {
		sentence += fmt.Sprintf(", and the TTL of %s starts again", text.Number(e.Expiring))
	}
	return advising(remedy.Plain(sentence), "To need no renewal", e.Cure)
}

func restore(vhost, path, queue string) remedy.Remedy {
	return remedy.Command("import", path).In(vhost).With(remedy.ToQueue, queue)
}
