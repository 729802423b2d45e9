package topology

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

type declaredExchange struct {
	Name, Type, Policy string
	Arguments          Settings
}

const exchangeColumns = "name,type,policy,arguments"

// Binding leads from an exchange to a queue or to another exchange.
type Binding struct {
	Source, Destination string
	DestinationType     string `json:"destination_type"`
	Key                 string `json:"routing_key"`
	Arguments           Settings
}

func (b Binding) leadsToExchange() bool { return b.DestinationType == "exchange" }

// exchangeRules is how one exchange routes.
type exchangeRules struct {
	kind string
	// delays means that the exchange keeps a message that has an x-delay header, and routes it later.
	delays bool
	// unknown, if set, says why it cannot be told which bindings a message takes.
	unknown      string
	alternate    string
	hasAlternate bool
	bindings     []Binding
	// Most bindings are found by their key. Only a topic's with * or # are tried one by one.
	byKey    map[string][]Binding
	patterns []pattern
}

type pattern struct {
	words   []string
	binding Binding
}

func (d declaredExchange) rules(bindings []Binding, p *policies) *exchangeRules {
	x := &exchangeRules{kind: d.Type, bindings: bindings, byKey: map[string][]Binding{}}
	if x.kind == "x-delayed-message" { // It waits, and then routes as the type that it names.
		x.kind, x.delays = d.Arguments.Text("x-delayed-type"), true
	}
	switch {
	case x.choosesOne() && slices.ContainsFunc(bindings, Binding.leadsToExchange):
		x.unknown = fmt.Sprintf("exchange %q, of type %s, chooses among other exchanges", d.Name, d.Type)
	case !x.choosesOne() && !slices.Contains(builtInTypes, x.kind):
		x.unknown = fmt.Sprintf("exchange %q routes by a plugin (%s)", d.Name, d.Type)
	}
	x.alternate, x.hasAlternate = firstText(d.Arguments["alternate-exchange"], p.definition(d.Policy)["alternate-exchange"])
	for _, b := range bindings {
		if x.kind == "topic" && strings.ContainsAny(b.Key, "*#") {
			x.patterns = append(x.patterns, pattern{topicWords(b.Key), b})
		} else {
			x.byKey[b.Key] = append(x.byKey[b.Key], b)
		}
	}
	return x
}

var builtInTypes = []string{"direct", "fanout", "topic", "headers"}

// choosesOne reports whether the exchange gives every message to one of its bindings, whatever the
// message's key and headers are.
func (x *exchangeRules) choosesOne() bool {
	return x.kind == "x-consistent-hash" || x.kind == "x-random"
}

// match returns the bindings that a message takes at an exchange of a built-in type.
func (x *exchangeRules) match(keys []string, headers message.Table) (matched []Binding) {
	switch x.kind {
	case "fanout":
		return x.bindings
	case "direct", "topic":
		for _, key := range keys {
			matched = append(matched, x.byKey[key]...)
			words := topicWords(key)
			for _, p := range x.patterns {
				if topicMatches(p.words, words) {
					matched = append(matched, p.binding)
				}
			}
		}
	case "headers":
		for _, b := range x.bindings {
			if headersMatch(b.Arguments, headers) {
				matched = append(matched, b)
			}
		}
	}
	return matched
}

// topicWords splits a key. The empty key has no words, so * does not match it.
func topicWords(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// topicMatches goes back only to the latest #, so no pattern makes it slow.
func topicMatches(pattern, words []string) bool {
	p, w, afterHash, resume := 0, 0, -1, 0
	for w < len(words) {
		switch {
		case p < len(pattern) && pattern[p] == "#":
			p++
			afterHash, resume = p, w
		case p < len(pattern) && (pattern[p] == "*" || pattern[p] == words[w]):
			p, w = p+1, w+1
		case afterHash >= 0:
			resume++
			p, w = afterHash, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == "#" {
		p++
	}
	return p == len(pattern)
}

func headersMatch(wanted Settings, headers message.Table) bool {
	mode, _ := firstText(wanted["x-match"])
	mode, withX := strings.CutSuffix(mode, "-with-x")
	anyOne := mode == "any"
	for name, want := range wanted {
		if name == "x-match" || !withX && strings.HasPrefix(name, "x-") {
			continue
		}
		if got, present := headers[name]; (present && sameValue(want, got)) == anyOne {
			return anyOne
		}
	}
	return !anyOne
}

// sameValue compares as the broker does, whatever a number's width. A void in a binding, which
// the API writes as "undefined", asks only that the header be there.
func sameValue(want json.RawMessage, got message.Value) bool {
	if text, ok := firstText(want); ok {
		raw, isBytes := got.(message.Bytes)
		return text == "undefined" || isBytes && string(raw) == text || got == message.Value(message.String(text))
	}
	if n, ok := message.Integer(got); ok {
		wanted, isInteger := integer(want)
		return isInteger && wanted == n
	}
	switch got := got.(type) {
	case message.Bool:
		return string(want) == got.String()
	case message.Float64:
		wanted, err := strconv.ParseFloat(string(want), 64)
		return err == nil && wanted == float64(got)
	case message.Float32:
		wanted, err := strconv.ParseFloat(string(want), 64)
		return err == nil && wanted == float64(got)
	}
	return string(want) == "null"
}
