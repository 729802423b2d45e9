package filter

import (
	"maps"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

var names = map[string]term{
	"id":                   field(text, func(l *letter.Letter) value { return l.ID().String() }),
	"message_id":           optional(func(l *letter.Letter) string { return l.Content().Properties.MessageID }),
	Identity:               optional(identity),
	"correlation_id":       optional(func(l *letter.Letter) string { return l.Content().Properties.CorrelationID }),
	"trace_id":             optional(func(l *letter.Letter) string { trace, _ := traceOf(l); return trace }),
	"span_id":              optional(func(l *letter.Letter) string { _, span := traceOf(l); return span }),
	"type":                 optional(func(l *letter.Letter) string { return l.Content().Properties.Type }),
	"content_type":         optional(func(l *letter.Letter) string { return l.Content().Properties.ContentType }),
	"subject":              optional(func(l *letter.Letter) string { return l.Content().Properties.Subject }),
	"to":                   optional(func(l *letter.Letter) string { return l.Content().Properties.To }),
	"group_id":             optional(func(l *letter.Letter) string { return l.Content().Properties.AppID }),
	"group_sequence":       field(number, groupSequence),
	"reply_to_group_id":    optional(func(l *letter.Letter) string { return l.Content().Properties.ReplyToGroupID }),
	"absolute_expiry_time": field(instant, absoluteExpiry),
	"exchange":             field(text, func(l *letter.Letter) value { exchange, _ := route(l); return exchange }),
	"routing_key":          field(text, func(l *letter.Letter) value { _, key := route(l); return key }),
	"headers":              field(table, func(l *letter.Letter) value { return l.Content().Headers }),
	"body":                 {eval: body},
	"text":                 {kind: text, eval: func(s scope) value { return bodyText(s) }},
	"partial":              field(boolean, func(l *letter.Letter) value { return l.Decoded().Partial }),
	"size":                 field(number, func(l *letter.Letter) value { return int64(len(l.Content().Body)) }),
	"origin":               optional(func(l *letter.Letter) string { return l.Failure().Origin.Queue }),
	"reason":               optional(func(l *letter.Letter) string { return l.Failure().Reason }),
	"error":                optional(func(l *letter.Letter) string { return l.Failure().Error }),
	"error_type":           optional(func(l *letter.Letter) string { return l.Failure().ErrorType }),
	"root_error":           optional(rootError),
	"root_type":            optional(func(l *letter.Letter) string { return l.Exceptions().Root().Type }),
	"stack":                optional((*letter.Letter).Stack),
	"cause":                field(text, func(l *letter.Letter) value { return cause.Of(l.Shown()) }),
	"group":                field(text, func(l *letter.Letter) value { return cause.IDOf(l.Shown(), nil) }),
	"problem":              optional(func(l *letter.Letter) string { return l.Decoded().Problem }),
	"message_type":         optional(func(l *letter.Letter) string { return l.Shown().MessageType() }),
	"queue":                optional(func(l *letter.Letter) string { return l.Queue }),
	"vhost":                optional((*letter.Letter).Vhost),
	"timestamp":            field(instant, func(l *letter.Letter) value { return optionalTime(l.Content().Properties.Timestamp) }),
	"convention":           optional(func(l *letter.Letter) string { return l.Failure().Convention }),
	"attempts":             field(number, func(l *letter.Letter) value { return int64(l.Failure().Attempts) }),
	"deaths":               field(number, func(l *letter.Letter) value { return int64(l.Failure().Deaths) }),
	"replays":              field(number, func(l *letter.Letter) value { return int64(l.Failure().Replays) }),
	"failed_at":            field(instant, failedAt),
	"age":                  {kind: duration}, // See compiler.name.
	"written_at":           field(instant, func(l *letter.Letter) value { return optionalTime(l.WrittenAt) }),
	"offset":               field(number, offset),
}

func field(k kind, read func(*letter.Letter) value) term {
	return term{kind: k, eval: func(s scope) value { return read(s.letter) }}
}

func groupSequence(l *letter.Letter) value {
	if n, err := strconv.ParseInt(l.Content().Properties.GroupSequence, 10, 64); err == nil {
		return n
	}
	return nil
}

func absoluteExpiry(l *letter.Letter) value {
	at, _ := time.Parse(time.RFC3339, l.Content().Properties.AbsoluteExpiryTime) // It is zero if there is none.
	return optionalTime(at)
}

// optional is a text field that a message lacks if it is empty.
func optional(read func(*letter.Letter) string) term {
	return term{kind: text, neverEmpty: true, eval: func(s scope) value {
		if v := read(s.letter); v != "" {
			return v
		}
		return nil
	}}
}

func route(l *letter.Letter) (exchange, key string) {
	if origin := &l.Failure().Origin; origin.HasRoute {
		return origin.Exchange, origin.RoutingKey
	}
	return l.Exchange, l.RoutingKey
}

func rootError(l *letter.Letter) string { return l.Exceptions().RootText() }

func failedAt(l *letter.Letter) value { return optionalTime(l.Failure().At) }

func optionalTime(at time.Time) value {
	if at.IsZero() {
		return nil
	}
	return at
}

func offset(l *letter.Letter) value {
	if l.InStream {
		return l.Offset
	}
	return nil
}

func body(s scope) value {
	decoded := s.letter.Decoded()
	if decoded.Partial {
		*s.unread = true
	}
	return fromJSON(gjson.Parse(view(decoded.JSON)))
}

// bodyText gives the bytes of a body that could not be decoded, as its hex would match no word.
func bodyText(s scope) string {
	decoded := s.letter.Decoded()
	if decoded.Partial && decoded.TextIs != payload.Whole {
		*s.unread = true
	}
	if decoded.Problem != "" && decoded.TextIs == payload.Hex {
		return view(s.letter.Content().Body)
	}
	return view(decoded.Text)
}

// view saves a copy of the body for each look-up. Nothing writes to a body once it is read.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Names lists the names that an expression can use, in order.
func Names() []string { return slices.Sorted(maps.Keys(names)) }
