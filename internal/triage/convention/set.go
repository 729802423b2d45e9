package convention

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// A framework is one way of marking failed messages. Only name, recognise and explain are required.
type framework struct {
	name string
	// recognise runs on every message of a scan, so it must be cheap when it says no.
	recognise func(m *message.Message) bool
	// explain corrects and adds to f, which holds what the death history says.
	explain func(m *message.Message, f *Failure)
	// unwrap takes the message out of the framework's envelope, or returns nil if it cannot.
	unwrap func(m *message.Message) *message.Message

	// jobID is set if the framework's own retries publish a job afresh, which can drop the replay stamps.
	// It reads the id that the job keeps through them.
	jobID func(m *message.Message) string

	// retriesKeepError means that a message that is only waiting for a retry has an error too.
	retriesKeepError bool

	// strip names the headers that a replay removes. A final * matches any ending.
	strip []string
	// prepare makes any other change that a replay needs.
	prepare func(p *Prepared, r Replay) error
	// judge finds the hazards that lie in how the message failed.
	judge func(p *Prepared, f *Failure)
	// remembersFor is how long after a failure the consumer may still take the message's id for handled.
	remembersFor time.Duration
	// retriesRewriteBody means that two copies of one message can differ in their bodies.
	retriesRewriteBody bool
	deaths             deathRule
	// stampsOnly forbids any new header but the three replay stamps.
	stampsOnly bool
	// stringsOnly has the replay count written as a string.
	stringsOnly bool
}

type deathRule int

const (
	deathsAsAsked deathRule = iota
	deathsKept
	deathsDropped
)

// frameworks are tried in order. The last takes whatever the others leave, and a new one goes just
// before it.
var frameworks = []*framework{
	&acemq,
	&sunDMQ,
	&spring,
	&massTransit,
	&nServiceBus,
	&easyNetQ,
	&rebus,
	&wolverine,
	&symfony,
	&celery,
	&dramatiq,
	&sneakers,
	&rascal,
	&watermill,
	&laravel,
	&brighter,
	&brokerOnly,
}

func frameworkOf(m *message.Message) *framework {
	return frameworks[slices.IndexFunc(frameworks, func(fw *framework) bool { return fw.recognise(m) })]
}

func frameworkNamed(name string) *framework {
	if i := slices.IndexFunc(frameworks, func(fw *framework) bool { return fw.name == name }); i >= 0 {
		return frameworks[i]
	}
	return &brokerOnly
}

func (fw *framework) content(m *message.Message) *message.Message {
	if fw.unwrap == nil {
		return m
	}
	inner := fw.unwrap(m)
	if inner == nil {
		return m
	}
	inner.Queue, inner.Offset, inner.InStream = m.Queue, m.Offset, m.InStream
	return inner
}

// Set is the conventions in use: the built-in ones and the house's. It is safe for concurrent use.
type Set struct {
	house    []House
	forRules bool
}

// NewSet adds house conventions to the built-in ones.
func NewSet(house ...House) (*Set, error) {
	s := &Set{}
	for _, h := range house {
		errorPath, badErrorPath := gjsonPath(h.ErrorPath)
		originPath, badOriginPath := gjsonPath(h.OriginPath)
		if err := cmp.Or(h.check(), badErrorPath, badOriginPath); err != nil {
			return nil, fmt.Errorf("convention %q: %w", h.Name, err)
		}
		h.ErrorPath, h.OriginPath = errorPath, originPath
		s.house = append(s.house, h)
	}
	return s, nil
}

// Explain reads the failure off a message.
func (s *Set) Explain(m *message.Message) Failure {
	f, _ := s.ExplainAndUnwrap(m)
	return f
}

// ExplainAndUnwrap is Explain and Unwrap in one, and recognises the framework only once.
func (s *Set) ExplainAndUnwrap(m *message.Message) (Failure, *message.Message) {
	fw := frameworkOf(m)
	content := fw.content(m)
	deaths := content.Deaths()

	// The death history, the framework and the house each override the one before.
	f := Failure{Convention: fw.name, Replays: replayCount(content.Headers)}
	explainDeaths(deaths, failingDeath(deaths), &f)
	fw.explain(m, &f)
	if h := s.houseOf(content); h != nil {
		h.explain(content, &f)
		if fw == &brokerOnly {
			f.Convention = h.Name
		}
	}

	// The rest fills in what neither the framework nor the house says, from the best evidence down.
	explainHandMade(content, &f)
	explainDeathSummary(content, &f)
	explainStayInFailureQueue(content, deaths, &f)
	explainDefaultExchange(content, &f)
	f.Error = cmp.Or(f.Error, f.ErrorType, f.Reason)
	restoreRoute(content.Headers, &f.Origin)
	explainForwarding(m, &f.Origin)
	if f.Replays > 0 && hasAnothersStamps(content, &f) {
		f.Replays, f.inherited = 0, true
	}
	explainTime(content, &f)
	if f.Origin.Evidence == "" {
		f.Origin.Evidence = noOrigin(content)
	}
	return f, content
}

// Unwrap returns the message that the consumer saw. That is m itself, unless the framework wraps
// failed messages in an envelope of its own.
func (s *Set) Unwrap(m *message.Message) *message.Message {
	// Few frameworks wrap, so asking them first spares most messages the other frameworks' tests.
	wraps := func(fw *framework) bool { return fw.unwrap != nil && fw.recognise(m) }
	if !slices.ContainsFunc(frameworks, wraps) {
		return m
	}
	return frameworkOf(m).content(m)
}
