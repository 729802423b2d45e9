package plan

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/replay"
)

// Shareable returns the request as the team's record may have it. Patches are whole messages, and showsSecret says whether a
// filter or an edit has a secret in it. A request with either is Withheld, and can be resumed only where it began.
func (r Request) Shareable(showsSecret func(Request) bool) Request {
	withhold := len(r.Patches) > 0 || showsSecret(r)
	r.Parts, r.Stays = slices.Clone(r.Parts), slices.Clone(r.Stays)
	for i, stay := range r.Stays {
		if stay.Quotes {
			r.Stays[i].Why, r.Stays[i].Remedies = journal.WithheldReason, nil
		}
	}
	for i, part := range r.Parts {
		if part.Request != nil {
			r.Parts[i].Request = new(part.Request.Shareable(showsSecret))
			withhold = withhold || r.Parts[i].Request.Withheld
		}
	}
	if withhold {
		r.Withheld, r.Patches, r.Edits = true, nil, edit.Spec{}
		r.Select = replay.Selection{Exact: r.Select.Exact, Causes: r.Select.Causes}
	}
	return r
}

// Reach says, for each thing that a request would do beyond its own broker, what that is.
func (r Request) Reach() (acts []string) {
	add := func(applies bool, act string) {
		if applies && !slices.Contains(acts, act) {
			acts = append(acts, act)
		}
	}
	add(r.Edits.Transform != "", "run the command "+r.Edits.Transform)
	add(r.Source.File != "", "open the file "+r.Source.File)
	add(r.Target.Profile != "", "connect to the profile "+r.Target.Profile)
	o := r.Ordering
	for _, expression := range slices.Concat([]string{r.Select.Where, r.Select.By, o.UniqueBy, o.LatestBy, o.OrderBy, o.Key}, r.Edits.Compute) {
		add(strings.Contains(strings.ToLower(expression), "violates"), "open the file that this names: "+expression)
	}
	for _, part := range r.Parts {
		if part.Request != nil {
			for _, act := range part.Request.Reach() {
				add(true, act)
			}
		}
	}
	return acts
}

// longestNote is in characters.
const longestNote = 2000

// CheckNote refuses a note that is too long to be shown in a list.
func CheckNote(note string) error {
	if n := utf8.RuneCountInString(note); n > longestNote {
		return fmt.Errorf("a note has at most %d characters, and this has %d: give a link to the rest", longestNote, n)
	}
	return nil
}
