package topology

import (
	"cmp"
	"fmt"

	"github.com/acemq/acemq-tui/message"
)

// Hazard is a behaviour of the broker that only its version can reveal.
type Hazard int

// A version may make the tool more careful, and never less. So every entry is a way of losing
// or missing messages, and a version that cannot be read is taken to have them all.
const (
	// DefaultDeliveryLimit gives a quorum queue a limit of 20 unless it is told -1. Brokers from 4.2
	// report that limit, and from 4.1.1 have a health check that gives them away; earlier ones are silent.
	DefaultDeliveryLimit Hazard = iota
	// InheritedDeliveryCount lets a dead letter keep the delivery count of the quorum queue that it
	// left, so it can arrive in the next with no delivery to spare.
	InheritedDeliveryCount
	// HeadersCountAsSize has a quorum queue's limit in bytes cover properties and headers, as well as bodies.
	HeadersCountAsSize
	// QuorumPriorities lets a message overtake others in any quorum queue, with no argument that says so.
	QuorumPriorities
	// DelayedRetries has a quorum queue obey its delayed-retry settings. Older brokers ignore them.
	DelayedRetries
	// NativeMessages has a queue keep a message of AMQP 1.0 as it was published, and give an AMQP 0-9-1 reader only a part of it.
	NativeMessages
)

var firstVersionWith = map[Hazard]release{
	DefaultDeliveryLimit:   {4, 0},
	InheritedDeliveryCount: {4, 3},
	HeadersCountAsSize:     {4, 3},
	QuorumPriorities:       {4, 0},
	DelayedRetries:         {4, 3},
	NativeMessages:         {4, 0},
}

// MayHave reports whether a broker of this version may behave in that way.
func MayHave(version string, h Hazard) bool {
	v, readable := parseVersion(version)
	return !readable || v.atLeast(firstVersionWith[h])
}

// NackKeepsOrder reports whether a node of this version, and so any node that can be in its cluster,
// puts nacked messages back in order at the head of a quorum queue that has a delivery limit. From 4.3
// such a nack spends no delivery. If a queue with an older node in it does count one, the next look sees that.
//
// This lets the tool do more, so it holds only of the versions on which it has been seen.
func NackKeepsOrder(version string) bool {
	v, readable := parseVersion(version)
	return readable && v.atLeast(release{4, 3}) && !v.atLeast(release{4, 5})
}

// SizeTellsProtocol reports whether a queue's size in bytes is known to have just the body of a message of AMQP 0-9-1, and
// more than the body of one of AMQP 1.0. Like NackKeepsOrder, it is taken on trust of no later version.
func SizeTellsProtocol(q Queue, version string) bool {
	return IsTested(version) && (q.Type == Classic || !MayHave(version, HeadersCountAsSize))
}

// IsTested reports whether the version is within the releases that the tests have run on. docs/install.md lists them.
func IsTested(version string) bool {
	v, readable := parseVersion(version)
	return readable && v.atLeast(release{3, 13}) && !v.atLeast(release{4, 4})
}

// AddressesReplies reports whether a broker of this version is known to give an AMQP 1.0 reader the reply_to of an
// AMQP 0-9-1 message as a queue's address.
func AddressesReplies(version string) bool {
	v, readable := parseVersion(version)
	return readable && v.atLeast(release{4, 2})
}

// Ranking returns how a queue ranks a message of some priority against the others, or nil if it keeps them in
// their order of arrival.
func Ranking(q Queue, version string) func(priority uint8) uint8 {
	const normal = 4
	switch v, readable := parseVersion(version); {
	case q.MaxPriority > 0:
		return func(priority uint8) uint8 { return uint8(min(int(priority), q.MaxPriority)) }
	case q.Type != Quorum || !MayHave(version, QuorumPriorities):
		return nil
	case readable && !v.atLeast(release{4, 3}):
		return func(priority uint8) uint8 { return min(priority/(normal+1), 1) }
	}
	return func(priority uint8) uint8 { return cmp.Or(priority, normal) }
}

// UnlimitedQuorum returns the arguments of a quorum queue without a delivery limit. They must fit the
// version: 3.13 has no limit by default, and takes -1 for one that drops a message at its first return.
func UnlimitedQuorum(version string) (arguments message.Table, known bool) {
	arguments = message.Table{"x-queue-type": message.String(Quorum)}
	v, readable := parseVersion(version)
	if v.atLeast(firstVersionWith[DefaultDeliveryLimit]) {
		arguments["x-"+deliveryLimitKey] = message.Int32(-1)
	}
	return arguments, readable
}

type release struct{ major, minor int }

// parseVersion reports false for what is not a RabbitMQ version.
func parseVersion(version string) (v release, readable bool) {
	_, err := fmt.Sscanf(version, "%d.%d", &v.major, &v.minor)
	return v, err == nil && v.major >= 3
}

func (v release) atLeast(first release) bool {
	return v.major > first.major || v.major == first.major && v.minor >= first.minor
}
