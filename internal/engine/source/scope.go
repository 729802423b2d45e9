package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Scope is how an operator names many queues. Journals and saved plans store it.
type Scope struct {
	// Names are names or globs. A queue that has exactly that name wins over the glob.
	Names []string `json:"names,omitempty"`
	// DeadLetters, Parking and Streams each add every queue of that kind.
	DeadLetters bool `json:"dead_letters,omitempty"`
	Parking     bool `json:"parking,omitempty"`
	Streams     bool `json:"streams,omitempty"`
	// OnlyStreams keeps a glob to streams. Otherwise it takes them only if it matches nothing else.
	OnlyStreams bool `json:"only_streams,omitempty"`
	// Vhosts are searched in place of the connection's own, and AllVhosts is every one that the login may use.
	Vhosts    []string `json:"vhosts,omitempty"`
	AllVhosts bool     `json:"all_vhosts,omitempty"`
	// Picked means that the names were picked from a list by their roles, and so are trusted no more than a glob.
	Picked bool `json:"picked,omitempty"`
	// Force takes in work queues too. Their messages move only if live-queue is allowed.
	Force bool `json:"force,omitempty"`
	// ToChange means that messages are to be moved, and not only read.
	ToChange bool `json:"-"`
}

// NamesVhosts reports whether the scope means the same whichever vhost the connection is to.
func (s Scope) NamesVhosts() bool { return s.AllVhosts || len(s.Vhosts) > 0 }

// SpansVhosts reports whether the scope may have queues of more than one vhost.
func (s Scope) SpansVhosts() bool { return s.AllVhosts || len(distinct(s.Vhosts)) > 1 }

// namesShown is the most names that stand for a scope. More are counted.
const namesShown = 3

// String gives "*.dlq", "12 queues" or "all dead-letter queues in every vhost".
func (s Scope) String() string {
	parts := distinct(s.Names)
	if len(parts) > namesShown {
		parts = []string{text.Count(len(parts), "queue")}
	}
	switch {
	case s.DeadLetters && s.Parking:
		parts = append(parts, "all dead-letter and parking queues")
	case s.DeadLetters:
		parts = append(parts, "all dead-letter queues")
	}
	if s.Streams {
		parts = append(parts, "all streams")
	}
	where := ""
	if s.AllVhosts {
		where = " in every vhost"
	} else if s.SpansVhosts() {
		where = " in " + text.Count(len(distinct(s.Vhosts)), "vhost")
	}
	return strings.Join(parts, ", ") + where
}

// Word names the whole scope in what an operator can type: "*.dlq", "12-queues" or "all-dlqs@all-vhosts".
func (s Scope) Word() string {
	parts := distinct(s.Names)
	if len(parts) > namesShown {
		parts = []string{fmt.Sprintf("%d-queues", len(parts))}
	}
	if s.DeadLetters {
		parts = append(parts, "all-dlqs")
	}
	word := strings.Join(parts, ",")
	if s.AllVhosts {
		return word + "@all-vhosts"
	} else if s.SpansVhosts() {
		return word + "@" + strings.Join(distinct(s.Vhosts), ",")
	}
	return word
}

// distinct keeps the first of each name, in order.
func distinct(names []string) (once []string) {
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}

// Place is a queue's full name. The same name in two vhosts is two queues.
type Place struct {
	Vhost string `json:"vhost"`
	Queue string `json:"queue"`
}

// Compare orders places by vhost, and then by name.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Vhost, other.Vhost), cmp.Compare(p.Queue, other.Queue))
}

// Label is the place for people, with its vhost only if others are in question too. Without a queue it
// stands for a whole vhost.
func (p Place) Label(withVhost bool) string {
	switch {
	case p.Queue == "":
		return "vhost " + p.Vhost
	case withVhost:
		return p.Queue + " in " + p.Vhost
	}
	return p.Queue
}

// Covered is what was read of one queue among many.
type Covered struct {
	Place
	Coverage
	Matched int `json:"matched"`
	// Error says why the queue was not read, or not all of it.
	Error remedy.Sentence `json:"error,omitzero"`
	// Refused is the hazard that kept the queue from being read. Limited means that it has a delivery limit,
	// which leaves LooksLeft if the queue was read.
	Refused   hazard.Name `json:"-"`
	Limited   bool        `json:"-"`
	LooksLeft int         `json:"-"`
}

// Sum adds up the coverage of many queues. It has Ended only if each of them has.
func Sum(queues []Covered) Coverage {
	sum := Coverage{Ended: true}
	for _, q := range queues {
		sum.Scanned += q.Scanned
		sum.Total += q.Total
		sum.Elsewhere += q.Elsewhere
		sum.Delayed += q.Delayed
		sum.Unreadable += q.Unreadable
		sum.Expired += q.Expired
		sum.Ended = sum.Ended && q.Ended
		sum.Capped = sum.Capped || q.Capped
		sum.OutOfPages = sum.OutOfPages || q.Capped && q.OutOfPages
	}
	return sum
}

// Gaps names each queue of a scope that was not covered, with the reason, or returns nil.
func (s Scope) Gaps(queues []Covered) error {
	const shown = 20
	var lines []remedy.Sentence
	for _, q := range queues {
		if !q.Error.IsZero() {
			lines = append(lines, remedy.Say("%s: %s", q.Label(s.SpansVhosts()), q.Error))
		}
	}
	count := len(lines)
	if count == 0 {
		return nil
	}
	lines = remedy.AdviseOnce(lines[:min(count, shown)])
	if count > shown {
		lines = append(lines, remedy.Say("and %s more", text.Number(count-shown)))
	}
	return remedy.Errorf("%s of %s could not be covered in full:\n  %s", text.Number(count), text.Count(len(queues), "queue"), remedy.Join(lines, "\n  "))
}
