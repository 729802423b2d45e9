// Package convention knows how each framework marks a failed message: what went wrong, where it
// came from, and what a correct replay must strip, reset or unwrap.
package convention

import "time"

// Failure is what a message says about its own failure. Whatever it does not say is zero.
type Failure struct {
	// Convention names the framework, such as "acemq", or "x-death" for the broker's own.
	Convention string
	// Reason is how it failed: the broker's "rejected" or "expired", or the framework's word.
	Reason    string
	ErrorType string
	Error     string
	Stack     string
	// At is the best time known, and Moment says what it is the time of.
	At       time.Time
	Moment   Moment
	Attempts int
	// Deaths counts the times that the broker dead-lettered it, and Replays the times it was replayed.
	Deaths  int
	Replays int
	Origin  Origin
	// inherited means that the message has another's replay stamps, which Replays does not count.
	inherited bool
}

// IsHandMade reports whether the consumer's own code has set the message aside, and neither the broker nor a framework.
func (f *Failure) IsHandMade() bool { return frameworkNamed(f.Convention).name != f.Convention }

// Moment is what a failure's time is the time of. Many frameworks record no time of failure. An
// earlier moment then stands in, and the message failed at that time or at any time since.
type Moment int

// The moments, of which only Failed is the failure itself.
const (
	Failed Moment = iota
	Published
	LastReplayed
)

// String is the label to show beside the time.
func (m Moment) String() string { return [...]string{"failed", "published", "replayed"}[m] }

// Origin is where a message failed, and the route that it first took there.
type Origin struct {
	Queue string
	// Exchange and RoutingKey mean something only if HasRoute, as both can be empty.
	Exchange   string
	RoutingKey string
	HasRoute   bool
	// Evidence says, for the operator, how the origin is known or why it is not.
	Evidence string
	// Elsewhere is set if the message was forwarded from another vhost after it failed. Queue is
	// then a queue of that vhost, and one of the same name here is another queue.
	Elsewhere Place
}
