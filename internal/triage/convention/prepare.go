package convention

import (
	"maps"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/message"
)

// Replay describes the run that a message is prepared for.
type Replay struct {
	// Run is the id of the run, and "" in a plan.
	Run string
	// From is the queue that the message is taken out of.
	From string
	// To is the queue that it is sent to, or "" for an exchange.
	To         string
	At         time.Time
	KeepDeaths bool
	// User is the login that will publish.
	User string
}

// Prepared is a message ready to publish, but for its route. Its phrases hold no value from the
// message, so a plan can count messages by phrase.
type Prepared struct {
	Message            *message.Message
	Rewrites, Warnings []string
	// Hazards keep the message back, unless the operator allows them.
	Hazards []*hazard.Refusal
}

// Prepare rewrites a copy of content, which is Unwrap's result, perhaps edited. An error means
// that the message cannot be replayed faithfully and must stay where it is.
func (s *Set) Prepare(f *Failure, content *message.Message, r Replay) (Prepared, error) {
	fw := frameworkNamed(f.Convention)
	p := Prepared{Message: content.Clone(), Rewrites: make([]string, 0, 4)}
	if fw.prepare != nil {
		if err := fw.prepare(&p, r); err != nil {
			return Prepared{}, err
		}
	}
	if fw.judge != nil {
		fw.judge(&p, f)
	}
	if r.At.Before(NotBefore(f)) {
		p.risks(hazard.Swallowed, "they failed less than %.0f minutes ago, and until then the durable inbox of %s takes a replay for a "+
			"duplicate, and acknowledges it unhandled: wait", fw.remembersFor.Minutes(), fw.name)
	}
	p.strip(fw.strip)
	if h := s.houseOf(content); h != nil {
		p.strip(h.Strip)
	}
	if !fw.stampsOnly {
		p.resetKnownCounters(fw)
	}
	p.remove("remove CC and BCC, which would send copies to other queues", message.HeaderCC, message.HeaderBCC)
	p.removeIf("remove the broker's delivery count or stream offset", message.PerDelivery)
	if p.Message.IsScheduledAfter(r.At) {
		p.remove("remove "+message.HeaderDeliveryTime+", until which a quorum queue would hide them", message.HeaderDeliveryTime)
	}
	if fw.deaths == deathsDropped || fw.deaths == deathsAsAsked && !r.KeepDeaths {
		p.removeIf("remove the death headers", message.IsDeathHeader)
		if f.Origin.Elsewhere != (Place{}) {
			p.remove("remove "+shovelled+" and "+federated+", so that a failure here is not taken for one elsewhere", shovelled, federated)
		}
	}
	p.resetOtherCounters(!fw.stampsOnly)
	if id := &p.Message.Properties.UserID; *id != "" && *id != r.User {
		if fw.stampsOnly {
			p.rewrote("remove another login's user_id, which the broker would refuse")
		} else {
			p.Message.Headers[originalUserID] = message.String(*id)
			p.rewrote("move another login's user_id to " + originalUserID)
		}
		*id = ""
	}
	if !fw.stampsOnly {
		p.recordRoute(f.Origin)
	}
	p.stamp(fw, f, r)
	// A person's replay brings a rule's stamps up to date, or they would describe the replay before it.
	if (s.forRules || content.Headers.Has(replayID)) && !fw.stampsOnly {
		p.stampForRules(r)
	}
	if s.forRules && !fw.stampsOnly {
		p.stampFirstFailure(f, r)
	}
	return p, nil
}

func (p *Prepared) rewrote(phrase string) { p.Rewrites = append(p.Rewrites, phrase) }
func (p *Prepared) warn(phrase string)    { p.Warnings = append(p.Warnings, phrase) }

func (p *Prepared) risks(name hazard.Name, format string, args ...any) {
	p.Hazards = append(p.Hazards, hazard.Refuse(name, format, args...))
}

// NotBefore is the time before which the consumer's framework would swallow a replay, or zero.
func NotBefore(f *Failure) time.Time {
	if wait := frameworkNamed(f.Convention).remembersFor; wait > 0 && f.Moment == Failed && !f.At.IsZero() {
		return f.At.Add(wait)
	}
	return time.Time{}
}

// RemovesOneHeader reports whether one of the Rewrites is that of strip, which gives no reason. Those are routine.
func RemovesOneHeader(rewrite string) bool {
	name, removes := strings.CutPrefix(rewrite, "remove ")
	return removes && !strings.Contains(name, " ")
}

// strip removes headers by name, or by prefix where the name ends in *.
func (p *Prepared) strip(patterns []string) {
	for _, pattern := range patterns {
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
			p.removeIf("remove "+pattern, func(name string) bool { return strings.HasPrefix(name, prefix) })
		} else if p.Message.Headers.Has(pattern) {
			p.remove("remove "+pattern, pattern)
		}
	}
}

func (p *Prepared) remove(phrase string, names ...string) {
	h := p.Message.Headers
	before := len(h)
	for _, name := range names {
		delete(h, name)
	}
	if len(h) < before {
		p.rewrote(phrase)
	}
}

func (p *Prepared) removeIf(phrase string, match func(name string) bool) {
	h := p.Message.Headers
	before := len(h)
	maps.DeleteFunc(h, func(name string, _ message.Value) bool { return match(name) })
	if len(h) < before {
		p.rewrote(phrase)
	}
}
