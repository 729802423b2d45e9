package cause

import (
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

// State is where a cause stands with the team.
type State string

// The states. A cause is Known once it has a mark or a run has dealt with it, and Regressed if it has failed anew since
// it was marked as Fixed.
const (
	New       State = "new"
	Known     State = "known"
	Muted     State = "muted"
	Fixed     State = "fixed"
	Regressed State = "regressed"
)

// Diagnosis is the cause of one message, for a history that outlasts the message. It has no secret in it, even if
// the command shows secrets.
type Diagnosis struct {
	ID, Group   string
	Unexplained bool
	cause       string
	letter      *letter.Letter
}

// Diagnose finds a message's cause.
func Diagnose(l *letter.Letter) Diagnosis {
	shown := l.At(mask.Secrets)
	cause := Of(shown)
	return Diagnosis{causeID(cause, shown), groupID(cause, shown.Failure().Origin.Queue), Unexplained(shown), cause, l}
}

// Shareable is the cause in words, masked as a report is.
func (d Diagnosis) Shareable() string { return clip(d.letter.At(mask.ForOthers).Hide(d.cause)) }

// Example returns the headers of a message that has this cause and nothing else, masked as a report is. If the masks, or
// the lack of the body, would make it another cause, the cause's own words stand in for the error. If even those would, it is nil.
func (d Diagnosis) Example(r *letter.Reader) map[string]string {
	const longest = 8 << 10
	f := d.letter.At(mask.ForOthers).Failure()
	cut := func(s string) string { return strings.ToValidUTF8(s[:min(len(s), longest)], "") }
	for _, example := range []map[string]string{
		{"x-failed-queue": clip(f.Origin.Queue), "x-error-type": clip(f.ErrorType), "x-error-message": cut(f.Error), "x-error-stack": cut(f.Stack)},
		{"x-failed-queue": clip(f.Origin.Queue), "x-error-message": d.Shareable()},
	} {
		if IDOfExample(r, example) == d.ID {
			return example
		}
	}
	return nil
}

// IDOfExample is the id that this release gives to the cause of an Example.
func IDOfExample(r *letter.Reader, example map[string]string) string {
	m := &message.Message{Headers: message.Table{}}
	for name, text := range example {
		if text != "" {
			m.Headers[name] = message.String(text)
		}
	}
	return Diagnose(r.Read(m)).ID
}
