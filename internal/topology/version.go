package topology

import "fmt"

// Hazard is a behaviour of the broker that only its version can reveal.
type Hazard int

// A version may make the tool more careful, and never less. So every entry is a way of losing
// messages, and a version that cannot be read is taken to have them all.
const (
	// DefaultDeliveryLimit gives a quorum queue a limit of 20 unless it is told -1. Brokers from 4.2
	// report that limit, and from 4.1.1 have a health check that gives them away; earlier ones are silent.
	DefaultDeliveryLimit Hazard = iota
	// InheritedDeliveryCount lets a dead letter keep the delivery count of the quorum queue that it
	// left, so it can arrive in the next with no delivery to spare.
	InheritedDeliveryCount
	// HeadersCountAsSize has a quorum queue's limit in bytes cover properties and headers, as well as bodies.
	HeadersCountAsSize
)

var firstVersionWith = map[Hazard]struct{ major, minor int }{
	DefaultDeliveryLimit:   {4, 0},
	InheritedDeliveryCount: {4, 3},
	HeadersCountAsSize:     {4, 3},
}

// MayHave reports whether a broker of this version may behave in that way.
func MayHave(version string, h Hazard) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 3 {
		return true // It is not a RabbitMQ version.
	}
	first := firstVersionWith[h]
	return major > first.major || major == first.major && minor >= first.minor
}
