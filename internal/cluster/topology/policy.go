package topology

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/sync/errgroup"
)

// policies are a vhost's policies, highest priority first. The one that applies to a queue is
// worked out here, because the API's own answer can be absent or seconds old.
type policies struct {
	user, operator []Policy
	fetched        time.Time
	// mayLimitByDefault asks the broker, the first time that it is called.
	mayLimitByDefault func() bool
}

// Policy is a user's or an operator's policy, as it was set.
type Policy struct {
	Name, Pattern string
	ApplyTo       string `json:"apply-to"`
	Priority      int
	Definition    Settings

	// The broker's patterns are Perl's, and look-ahead is common in them: ^(?!amq\.)
	compiled *regexp2.Regexp
	invalid  error
}

// foreignKeys are the keys for which the broker passes over a whole policy, by type of queue.
var foreignKeys = map[string][]string{
	Classic: {
		"delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes", "target-group-size",
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size",
	},
	Quorum: {
		"queue-mode", "ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure",
		"queue-master-locator", "max-age", "stream-max-segment-size-bytes", "initial-cluster-size",
	},
	Stream: {
		"queue-mode", "ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure",
		"queue-master-locator", "expires", "message-ttl", "dead-letter-exchange", "dead-letter-routing-key", "max-length",
		"overflow", "delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes", "target-group-size",
	},
}

var applyTo = map[string]string{Classic: "classic_queues", Quorum: "quorum_queues", Stream: "streams"}

func fetchPolicies(ctx context.Context, c Cluster) (*policies, error) {
	p := policies{fetched: time.Now()}
	group, ctx := errgroup.WithContext(ctx)
	for path, list := range map[string]*[]Policy{"policies": &p.user, "operator-policies": &p.operator} {
		group.Go(func() error {
			if err := c.get(ctx, list, nil, path); err != nil {
				return err
			}
			slices.SortStableFunc(*list, func(a, b Policy) int { return cmp.Compare(b.Priority, a.Priority) })
			for i := range *list {
				(*list)[i].compile()
			}
			return nil
		})
	}
	return &p, group.Wait()
}

func (p *Policy) compile() {
	pattern := p.Pattern
	if !backReference.MatchString(pattern) {
		// A branch reset differs from a plain group only in how it numbers its captures.
		pattern = branchReset.ReplaceAllString(pattern, "$1(?:")
	}
	p.compiled, p.invalid = regexp2.Compile(bytewise(pattern), regexp2.RE2)
	if p.invalid == nil && onlyInPCRE.MatchString(pattern) {
		p.invalid = errOtherDialect
	}
	if p.invalid == nil {
		p.compiled.MatchTimeout = 5 * time.Second
	}
}

var (
	backReference = regexp.MustCompile(`\\[1-9gk]|\(\?[(P&R0-9]`)
	branchReset   = regexp.MustCompile(`((?:^|[^\\])(?:\\\\)*)\(\?\|`)
	// onlyInPCRE are the escapes that regexp2 would take for plain letters.
	onlyInPCRE = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\[CEHKNQRVXghov]`)
	// byLocale are the parts of a pattern that ask what kind of character a byte is. For a byte past ASCII,
	// the answer depends on the tables that the broker's Erlang was built with.
	byLocale = regexp.MustCompile(`\\[wWbBsSpP]|\[:|\(\?[a-z]*i`)

	errOtherDialect = errors.New("only the broker can tell what the pattern matches")
)

// bytewise has a character for each byte, since the broker matches bytes: to it, ^caf.$ does not match café.
func bytewise(s string) string {
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

// apply sets the queue's policies and their merged definition. Among policies of equal priority
// the broker's choice is arbitrary, so the one that it names wins.
func (p *policies) apply(q *Queue, named string) {
	user, operator := choose(p.user, q, named), choose(p.operator, q, q.OperatorPolicy)
	q.Policy, q.OperatorPolicy, q.Definition = user.Name, operator.Name, user.Definition
	q.OperatorDefinition = operator.Definition
	if len(operator.Definition) > 0 {
		q.Definition = Settings{}
		maps.Copy(q.Definition, user.Definition)
		for key, value := range operator.Definition {
			q.Definition[key] = lower(user.Definition[key], value)
		}
	}
}

// choose takes the broker's word on a pattern that cannot be matched here, and notes that it has had to.
func choose(list []Policy, q *Queue, named string) (chosen Policy) {
	for _, p := range list {
		if chosen.Name != "" && p.Priority < chosen.Priority {
			break
		}
		// Brokers differ on whether this key suits a classic queue.
		if q.Type == Classic && p.Definition["queue-leader-locator"] != nil && p.Name != named {
			continue
		}
		matches, err := p.matches(q)
		if err != nil {
			matches, q.policyOnTrust = p.Name == named, true
		}
		if matches && (chosen.Name == "" || p.Name == named) {
			chosen = p
		}
	}
	return chosen
}

func (p *Policy) matches(q *Queue) (bool, error) {
	if p.ApplyTo != "all" && p.ApplyTo != "queues" && p.ApplyTo != applyTo[q.Type] ||
		slices.ContainsFunc(foreignKeys[q.Type], func(key string) bool { return p.Definition[key] != nil }) {
		return false, nil
	}
	if p.invalid != nil {
		return false, p.invalid
	}
	name := bytewise(q.Name)
	if name != q.Name && byLocale.MatchString(p.Pattern) {
		return false, errOtherDialect
	}
	return p.compiled.MatchString(name)
}

// definition returns the definition of the user policy with this name, or nil.
func (p *policies) definition(name string) Settings {
	return NamedPolicy(p.user, name).Definition
}
