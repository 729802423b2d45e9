package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Fates gives the counts of a verification that are not zero, as in "3 came back, 197 not seen again".
func Fates(v verify.Result) string {
	var parts []string
	add := func(n int, fate string) {
		if n > 0 {
			parts = append(parts, text.Number(n)+" "+fate)
		}
	}
	add(v.Waiting, "waiting")
	add(v.CameBack, "came back")
	add(v.Unknown, "unknown")
	add(v.NotSeenAgain, "not seen again")
	if v.Estimated {
		return strings.Join(parts, ", ") + " (an estimate, as the target is never empty)"
	}
	return cmp.Or(strings.Join(parts, ", "), "none was sent")
}

// Comeback words one cause for which messages came back, without their count.
func Comeback(c verify.Cause) string {
	if c.Same {
		return "as before: " + c.Cause
	}
	return "new: " + c.Cause
}

// Unverified says why a verification is not clear, and what to do about it.
func Unverified(v verify.Result, vhost string) remedy.Sentence {
	lines := []remedy.Sentence{remedy.Say("of the %s that run %s sent: %s", text.Count(v.Sent, "message"), v.Run, Fates(v))}
	lines = append(lines, v.Notes...)
	if v.CameBack > 0 && len(v.Queues) > 0 {
		q := v.Queues[0]
		if vhost != "" || slices.ContainsFunc(v.Queues, func(other source.Place) bool { return other.Vhost != q.Vhost }) {
			vhost = q.Vhost
		}
		groups := remedy.Command("groups", q.Queue).In(vhost).With(remedy.Where, convention.ReplayedByFilter(v.Run))
		lines = append(lines, remedy.Say("To see those that came back, run: %s", groups))
	}
	if v.Waiting > 0 {
		lines = append(lines, remedy.Say("To wait for the consumers, run: %s", remedy.Command("verify", v.Run).In(vhost).With(remedy.Wait, "5m")))
	}
	return remedy.Join(lines, "\n")
}
