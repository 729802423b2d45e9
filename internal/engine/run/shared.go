package run

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
)

// topologyStands is how long jobs that begin one after another are given the same view of a vhost. The broker's own
// statistics are as old as that. Without it, each of 600 queues would fetch the 600 bindings of their dead-letter exchange.
const topologyStands = 5 * time.Second

// shared is what the jobs of one plan or one run have in common. It is safe for concurrent use.
type shared struct {
	// sharesRoom means that several jobs draw on the free room of their targets.
	sharesRoom bool
	// stuck, if set, is that of every job. They must then go one by one.
	stuck map[int]bool
	// warnings has each vhostWarning that has been given.
	warnings sync.Map

	// destinations may be those of the run's listing too.
	destinations *destinations
}

func newShared(sharesRoom bool) *shared {
	return &shared{sharesRoom: sharesRoom, destinations: &destinations{known: map[destinationKey]*destination{}}}
}

// destinations has what jobs know of the vhosts that they send into.
type destinations struct {
	mu    sync.Mutex
	known map[destinationKey]*destination
}

type (
	vhostWarning   struct{ vhost, text string }
	destinationKey struct{ profile, vhost string }
)

// destination is what the jobs know of a vhost that they send into.
type destination struct {
	rooms    replay.Rooms
	topology *topology.Map
	mappedAt time.Time
}

// site describes a vhost to the mover of a job that sends into it.
func (s *shared) site(ctx context.Context, to *vhost.Client) replay.Site {
	fresh, _ := to.Topology(ctx) // The mover treats what it cannot learn as unknown.
	all := s.destinations
	all.mu.Lock()
	defer all.mu.Unlock()
	key := destinationKey{to.Settings.Profile, to.Settings.Vhost}
	d := cmp.Or(all.known[key], new(destination))
	all.known[key] = d
	if fresh == nil || d.topology == nil || time.Since(d.mappedAt) > topologyStands {
		d.topology, d.mappedAt = fresh, time.Now()
	}
	site := replay.Site{Broker: to.Broker, User: to.Settings.User, Topology: d.topology}
	if s.sharesRoom {
		site.Rooms = &d.rooms
	}
	return site
}

// warn gives each warning once, however many of a vhost's queues it holds for.
func (s *shared) warn(rn *Runner, warning remedy.Sentence) {
	if _, given := s.warnings.LoadOrStore(vhostWarning{rn.Vhost.Settings.Vhost, warning.Text}, true); !given {
		rn.Events(Warning{warning})
	}
}

func (j *job) warn(warning remedy.Sentence) { j.shared.warn(j.Runner, warning) }
