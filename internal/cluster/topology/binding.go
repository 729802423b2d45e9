package topology

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/message"
)

// BindingsOf lists those that lead to a queue, without the default exchange's. It asks the API each time.
func (c Cluster) BindingsOf(ctx context.Context, queue string) (bindings []Binding, err error) {
	err = c.get(ctx, &bindings, nil, "queues", queue, "bindings")
	return slices.DeleteFunc(bindings, func(b Binding) bool { return b.Source == "" }), err
}

// BindingsFrom lists those that lead from an exchange, without those of taps. It asks the API each time.
func (c Cluster) BindingsFrom(ctx context.Context, exchange string) (bindings []Binding, err error) {
	err = c.get(ctx, &bindings, nil, "exchanges", exchange, "bindings", "source")
	return withoutTaps(bindings), err
}

// isTap tells a tap's queue, which is no part of the topology: it keeps nothing, and is about to go. A message that
// reaches only a tap has reached no queue.
func isTap(queue string) bool { return strings.HasPrefix(queue, broker.TapPrefix) }

func withoutTaps(bindings []Binding) []Binding {
	return slices.DeleteFunc(bindings, func(b Binding) bool { return isTap(b.Destination) })
}

// Exchange is how an exchange was declared.
type Exchange struct {
	Name, Type string
	// AutoDelete means that it is deleted when its last binding is removed.
	AutoDelete bool `json:"auto_delete"`
}

// Exchange asks the API each time. For a missing exchange the error matches management.ErrNotFound.
func (c Cluster) Exchange(ctx context.Context, name string) (x Exchange, err error) {
	err = c.get(ctx, &x, definitions("name,type,auto_delete"), "exchanges", name)
	return x, err
}

// IsBuiltIn reports whether the exchange gives a message to every binding that matches it. A plugin's may
// choose among its bindings, so that a new one takes messages from the others.
func (x Exchange) IsBuiltIn() bool { return slices.Contains(builtInTypes, x.Type) }

// Covers reports whether every message that takes the narrow binding at this exchange takes the wide one too.
// It errs towards no.
func (x Exchange) Covers(wide, narrow Binding) bool {
	switch x.Type {
	case "fanout":
		return true
	case "direct":
		return wide.Key == narrow.Key
	case "topic":
		return wide.Key == narrow.Key || patternCovers(topicWords(wide.Key), topicWords(narrow.Key))
	case "headers":
		a, _ := json.Marshal(wide.Arguments) // They were read from JSON.
		b, _ := json.Marshal(narrow.Arguments)
		return string(a) == string(b)
	}
	return false
}

// patternCovers tries the narrow pattern as a key, with its # standing for each number of words that could matter.
// A * in it is then a word that only a wildcard matches.
func patternCovers(wide, narrow []string) bool {
	at := slices.Index(narrow, "#")
	switch {
	case at < 0:
		return topicMatches(wide, narrow)
	case slices.Contains(narrow[at+1:], "#"):
		return slices.Equal(wide, []string{"#"})
	}
	for words := range len(wide) + 2 {
		if !topicMatches(wide, slices.Concat(narrow[:at], slices.Repeat([]string{"*"}, words), narrow[at+1:])) {
			return false
		}
	}
	return true
}

// Table gives a binding's arguments as AMQP has them. It fails for one that is no text, number or truth value,
// since the API does not show the types within those.
func (s Settings) Table() (table message.Table, ok bool) {
	table = message.Table{}
	for name, value := range s {
		written := string(value)
		if text, isText := firstText(value); isText {
			table[name] = message.String(text)
		} else if n, isInteger := integer(value); isInteger {
			table[name] = message.Int64(n)
		} else if f, err := strconv.ParseFloat(written, 64); err == nil {
			table[name] = message.Float64(f)
		} else if written == "true" || written == "false" {
			table[name] = message.Bool(written == "true")
		} else {
			return nil, false
		}
	}
	return table, true
}

// IsFederated reports whether a policy links the queue to one on another broker.
func (q Queue) IsFederated() bool {
	for key := range q.Definition {
		if strings.HasPrefix(key, "federation-upstream") {
			return true
		}
	}
	return false
}

// Published is how many messages exchanges have routed to a queue, as of the last statistics.
func (c Cluster) Published(ctx context.Context, queue string) Fact[int] {
	return report(ctx, c, queue, "message_stats", func(r reported) int { return r.Stats.Published })
}
