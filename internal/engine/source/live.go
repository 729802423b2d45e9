package source

import (
	"cmp"
	"errors"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
)

const (
	// UsualTap is how long a tap runs unless it is told, and LongestTap the most that it can be told.
	UsualTap   = time.Minute
	LongestTap = 24 * time.Hour
)

// Tap is a copy of live traffic: of what is routed to a Queue, or else of what an Exchange routes.
type Tap struct {
	Queue, Exchange string
	// Key narrows an Exchange to one binding. If it is nil, all the bindings of the exchange's queues are copied.
	Key *string
	For time.Duration
}

func (t Tap) String() string { return "tap of " + cmp.Or(t.Queue, t.Exchange) }

func (t Tap) check() error {
	const longestName = 255
	switch {
	case t.Queue == "" && t.Exchange == "":
		return remedy.Errorf("name a queue, or an exchange with %s; the default exchange cannot be tapped", remedy.Exchange)
	case t.Queue != "" && (t.Exchange != "" || t.Key != nil):
		return remedy.Errorf("a queue is tapped by its own bindings: name it alone, or give only %s and %s", remedy.Exchange, remedy.Key)
	case len(t.Exchange) > longestName || t.Key != nil && len(*t.Key) > longestName:
		return errors.New("an exchange's name and a key have at most 255 bytes")
	case t.For <= 0 || t.For > LongestTap:
		return remedy.Errorf("%s is above zero and at most 24h, such as 30s", remedy.For)
	}
	return nil
}
