package simbroker

import (
	"maps"
	"math"
	"regexp"
)

// The two kinds of policy, by their path in the API.
const userPolicies, operatorPolicies = "policies", "operator-policies"

type policy struct {
	Vhost      string         `json:"vhost"`
	Name       string         `json:"name"`
	Pattern    string         `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   int            `json:"priority"`
	Definition map[string]any `json:"definition"`

	pattern *regexp.Regexp
}

// unset is a limit that is not there.
const unset = math.MaxInt64

const dropHead, rejectAndDeadLetter = "drop-head", "reject-publish-dlx"

// settings are what a queue's arguments and policies come to.
type settings struct {
	policy, operatorPolicy string
	definition             map[string]any

	maxLength, maxBytes, deliveryLimit int64
	// ttl is in milliseconds.
	ttl                               int64
	overflow                          string
	deadLetterExchange, deadLetterKey *string
}

func integer(value any) (int64, bool) {
	switch n := value.(type) {
	case int8:
		return int64(n), true
	case int16:
		return int64(n), true
	case int32:
		return int64(n), true
	case int:
		return int64(n), true
	case int64:
		return n, true
	case float64:
		return int64(n), true
	}
	return 0, false
}

func firstText(values ...any) *string {
	for _, value := range values {
		if text, ok := value.(string); ok {
			return &text
		}
	}
	return nil
}

// configure applies the arguments and the policies as they are now.
func (q *queue) configure() {
	user, operator := q.choose(userPolicies), q.choose(operatorPolicies)
	s := settings{policy: user.Name, operatorPolicy: operator.Name, definition: map[string]any{}}
	maps.Copy(s.definition, operator.Definition)
	maps.Copy(s.definition, user.Definition)
	// The lowest limit wins. From 4.0 a negative one is none.
	limit := func(key string) (least int64, stated bool) {
		least = unset
		for _, value := range []any{q.arguments["x-"+key], user.Definition[key], operator.Definition[key]} {
			n, ok := integer(value)
			stated = stated || ok
			if ok && (n >= 0 || q.vhost.broker.isOld()) {
				least = min(least, n)
			}
		}
		return least, stated
	}
	s.maxLength, _ = limit("max-length")
	s.maxBytes, _ = limit("max-length-bytes")
	s.ttl, _ = limit("message-ttl")
	s.deadLetterExchange = firstText(q.arguments["x-dead-letter-exchange"], s.definition["dead-letter-exchange"])
	s.deadLetterKey = firstText(q.arguments["x-dead-letter-routing-key"], s.definition["dead-letter-routing-key"])
	s.deliveryLimit, s.overflow = unset, *firstText(q.arguments["x-overflow"], s.definition["overflow"], dropHead)
	if q.quorum {
		var stated bool
		if s.deliveryLimit, stated = limit("delivery-limit"); !stated && !q.vhost.broker.isOld() {
			s.deliveryLimit = 20
		}
		if s.overflow = *firstText(s.definition["overflow"], q.arguments["x-overflow"], dropHead); s.overflow == rejectAndDeadLetter {
			s.overflow = dropHead
		}
	}
	q.settings = s
	q.dispatch()
}

// choose returns the one policy of a kind that applies, or an empty one.
func (q *queue) choose(kind string) (chosen policy) {
	for _, p := range inOrder(q.vhost.policies[kind]) {
		applies := p.ApplyTo == "all" || p.ApplyTo == "queues" || p.ApplyTo == q.kind()+"_queues"
		// A classic queue passes over a whole policy that has a key for quorum queues.
		suits := q.quorum || p.Definition["delivery-limit"] == nil
		if applies && suits && p.pattern.MatchString(q.name) && (chosen.Name == "" || p.Priority > chosen.Priority) {
			chosen = *p
		}
	}
	return chosen
}

func (q *queue) kind() string {
	if q.quorum {
		return "quorum"
	}
	return "classic"
}
