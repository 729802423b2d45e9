package cause

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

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

// Example returns the headers of a message that has this cause and nothing else, masked as a report is, and without what they
// quote of the body. If that would make it another cause, the cause's own words stand in for the error. If even those would, it is nil.
func (d Diagnosis) Example(r *letter.Reader) map[string]string {
	const longest = 8 << 10
	f := d.letter.At(mask.ForOthers).Failure()
	withoutBody := d.bodyEraser()
	cut := func(s string) string { return withoutBody(strings.ToValidUTF8(s[:min(len(s), longest)], "")) }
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

var (
	anyWord = regexp.MustCompile(`[\pL\pN]+`)
	// jsonEscape would hide the words of a body from an error that has them unescaped, or the reverse.
	jsonEscape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+|\\[bfnrt]`)
)

// bodyEraser returns a function that overwrites each word that the body has too, unless it is one of the cause's own. An error
// often echoes the body, or a row that was made of it, and more people may read an example than may read the message. Letters
// become x and digits 0, so the error keeps the form that its cause depends on.
func (d Diagnosis) bodyEraser() func(string) string {
	body := string(d.letter.Searchable())
	unescaped := jsonEscape.ReplaceAllStringFunc(body, func(escape string) (text string) {
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &text) // The pattern admits only what is valid.
		return text
	})
	quoted := map[string]bool{}
	for _, word := range anyWord.FindAllString(strings.ToLower(body+" "+unescaped), -1) {
		quoted[word] = true
	}
	for _, word := range anyWord.FindAllString(strings.ToLower(d.cause), -1) {
		delete(quoted, word)
	}
	erase := func(r rune) rune {
		if unicode.IsNumber(r) {
			return '0'
		}
		return 'x'
	}
	return func(text string) string {
		return anyWord.ReplaceAllStringFunc(text, func(word string) string {
			if quoted[strings.ToLower(word)] {
				return strings.Map(erase, word)
			}
			return word
		})
	}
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
