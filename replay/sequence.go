package replay

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// Overtaking is why a message stays behind an older one of its key.
func Overtaking() *Obstacle {
	return guard("they would overtake an older message with the same key, which has stayed or has come back")
}

// sequence keeps the moves of each key in order.
//
// Only one of a key is in flight at a time. The broker can refuse a message and take the next, so with two in flight
// the second could have arrived before the first was known to stay. It also means that a kill leaves only the newest
// of a key in doubt, and that sending it again cannot put it behind a later one.
type sequence struct {
	mu sync.Mutex
	// inFlight has the keys that have a move in flight, and stayed those of which a move has stayed.
	inFlight, stayed map[int]bool
}

// clear returns how many of the first moves may go together now. One that has to stay is among them.
func (s *sequence) clear(waiting []*move) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := map[int]bool{}
	for n, mv := range waiting {
		switch {
		case mv.Key == 0:
		case s.stayed[mv.Key] && mv.Stay == nil:
			mv.Stay = Overtaking()
		case s.stayed[mv.Key]:
		case s.inFlight[mv.Key] || taken[mv.Key]:
			return n
		default:
			taken[mv.Key] = true
		}
	}
	return len(waiting)
}

func (s *sequence) depart(batch []*move) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight == nil {
		s.inFlight, s.stayed = map[int]bool{}, map[int]bool{}
	}
	for _, mv := range batch {
		if mv.Key != 0 {
			s.inFlight[mv.Key] = true
		}
	}
}

func (s *sequence) land(batch []*move) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, mv := range batch {
		delete(s.inFlight, mv.Key)
		if mv.Key != 0 && !mv.arrived {
			s.stayed[mv.Key] = true
		}
	}
}

// Superseded is the step that discards a message whose sibling has been sent in its place.
func Superseded() Step { return Step{discard: true, superseded: true} }

// TargetOf names the queues to which a message would be replayed, or failing that its route. Unlike Move, it
// makes no edit and takes up no room.
func (m *Mover) TargetOf(ctx context.Context, l *letter.Letter) (Destination, error) {
	rt, err := m.route(ctx, l, l.Content())
	if err != nil {
		return "", err
	}
	if len(rt.queues) == 1 {
		return Destination(rt.queues[0].Name), nil
	}
	var names []string
	for _, q := range rt.queues {
		include(&names, q.Name)
	}
	if names == nil {
		return Destination(rt.label), nil
	}
	return Destination(strings.Join(names, "\x00")), nil
}

// Destination names the queues that a message would reach, whatever the way there.
type Destination string

// Overlaps reports whether both have some queue.
func (d Destination) Overlaps(other Destination) bool {
	others := strings.Split(string(other), "\x00")
	return slices.ContainsFunc(strings.Split(string(d), "\x00"), func(queue string) bool { return slices.Contains(others, queue) })
}

func (m *Mover) route(ctx context.Context, l *letter.Letter, out *message.Message) (*route, error) {
	rt, err := m.router.replayRoute(ctx, l, out)
	if errors.Is(err, management.ErrUnreachable) {
		// The API has died with its node. The route's warnings say what is now unchecked.
		m.router.Topology = nil
		return m.router.replayRoute(ctx, l, out)
	}
	return rt, err
}

// warnOfDisorder says where messages that are sent in order may be handled in another.
func (s *Step) warnOfDisorder() {
	s.warnings = slices.Clip(s.warnings)
	for _, q := range s.route.queues {
		if q.consumers > 1 && !q.SingleActive && q.Type != topology.Stream {
			s.warn("queue %q has %d competing consumers, which can handle the messages in another order", q.Name, q.consumers)
		}
		if s.out.Properties.Priority > 0 && (q.MaxPriority > 0 || q.Type == topology.Quorum || q.Type == "") {
			s.warn("they have a priority, by which queue %q may deliver them in another order", q.Name)
		}
	}
}

// Trace is what the journal keeps of a copy, to know it again if it comes back. A consumer leaves the
// message_id and the body alone, even if it drops the headers.
func Trace(m *message.Message) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write(append([]byte(m.Properties.MessageID), 0))
	_, _ = hash.Write(m.Body)
	return hash.Sum64()
}
