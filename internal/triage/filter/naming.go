package filter

import (
	"regexp"
	"strings"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Namer finds the field by which an operator would tell a message from the others, such as an order's number. It goes by
// the messages that it has been shown. The zero value is ready.
type Namer struct {
	fields map[string]*candidate
}

// candidate is a field that may name messages.
type candidate struct {
	isID     bool
	messages int
	values   map[string]bool
	// opaque counts the values that nobody could say aloud, and unfit those that name nothing.
	opaque, unfit int
}

var (
	idName = regexp.MustCompile(`(?:(?i:(?:^|[^a-z])(?:u?uid|guid|id|no|nr|num|number|ref|reference|key|sku))|[a-z\d](?:Id|ID|Uuid|No|Nr|Num|Number|Ref|Reference|Key))"?]?$`)
	// notAName matches the fields that measure a message, or trace its delivery.
	notAName    = regexp.MustCompile(`(?i)trace|span|request.?id|idempot|(conversation|initiator|causation|event|message|root|parent).?id|amount|total|price|cents|count\b|quantity|qty|size|weight|attempt|retr|version|time|date|[_.]ts$|_at$|(?-i:[a-z]At$)`)
	uuid        = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	opaqueValue = regexp.MustCompile(`[[:xdigit:]]{8}-[[:xdigit:]]{4}-|[[:alnum:]]{20}|[[:xdigit:]]{16}|.{33}`)
	// unfitValue matches nothing at all, a truth, a fraction, a date, a time since 1970, and a sentence.
	unfitValue = regexp.MustCompile(`^(|true|false|-?\d+\.\d+|\d{4}-\d\d-\d\d.*|1[5-9]\d{8}(\d{3})?|.* .* .* .*)$`)
)

// Copy is the same for the copies of one message.
func Copy(l *letter.Letter) Digest { return (&Key{names[Identity].eval}).Digest(l) }

// IsUUID reports whether a text is one.
func IsUUID(s string) bool { return uuid.MatchString(s) }

// Add shows it the fields of one message. Leave out its copies, which would make every field seem to repeat.
func (n *Namer) Add(fields []Field) {
	const mostFields, enough = 1000, 300
	if n.fields == nil {
		n.fields = map[string]*candidate{}
	}
	for _, f := range fields {
		if _, known := n.fields[f.Path]; !known && len(n.fields) < mostFields {
			n.fields[f.Path] = newCandidate(f.Path)
		}
		// After enough messages the choice stands, so that a column does not change while it is scrolled.
		if c := n.fields[f.Path]; c != nil && c.messages < enough {
			c.add(f.Text())
		}
	}
}

// newCandidate is nil for a field that cannot name a message, whatever its values.
func newCandidate(path string) *candidate {
	isID := idName.MatchString(path)
	switch {
	case path == "message_id":
	case notAName.MatchString(path):
		return nil
	case strings.HasPrefix(path, "body"):
	case !isID || path == "routing_key" || letter.AboutFailure(path):
		return nil
	}
	return &candidate{isID: isID, values: map[string]bool{}}
}

func (c *candidate) add(value string) {
	c.messages++
	c.values[value] = true
	if unfitValue.MatchString(value) {
		c.unfit++
	} else if opaqueValue.MatchString(value) {
		c.opaque++
	}
}

// merit is 0 for a field that does not tell the messages apart. A readable id is best, then any readable value that
// differs from message to message, and last an id such as a UUID. Within each, the one that repeats least wins.
func (c *candidate) merit(path string) float64 {
	if c == nil || 2*c.unfit >= c.messages {
		return 0
	}
	distinct, readable := float64(len(c.values))/float64(c.messages), 2*c.opaque < c.messages
	switch {
	case path == "message_id" && readable:
		return 5
	case c.isID && readable && distinct > 0.5:
		return 3 + distinct
	case !c.isID && readable && distinct > 0.9 && c.messages > 1:
		return 2 + distinct
	case c.isID && distinct > 0.5 && strings.HasPrefix(path, "body"):
		return 1 + distinct
	}
	return 0
}

// Name returns the best of a message's fields, and of equals the first. It is false if none will do.
func (n *Namer) Name(fields []Field) (name Field, ok bool) {
	best := 0.0
	for _, f := range fields {
		if merit := n.fields[f.Path].merit(f.Path); merit > best && f.Text() != "" {
			name, best = f, merit
		}
	}
	return name, best > 0
}
