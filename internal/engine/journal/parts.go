package journal

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
)

// A run over many queues has a journal that lists the queues and records no message. Each queue's part
// of the run has an ordinary journal beside it. A part's id follows from its place in the list, so no
// crash can leave a part that its run does not know of.

// PartID is the id of the part at an index in a run's list.
func PartID(run string, index int) string { return run + "." + strconv.Itoa(index+1) }

// WholeOf returns the id of the run that a part belongs to. Any other id it returns as it is.
func WholeOf(id string) string {
	whole, _, _ := strings.Cut(id, ".")
	return whole
}

// IsPart reports whether the journal is that of one queue in a run over many.
func (h Header) IsPart() bool { return WholeOf(h.Run) != h.Run }

// IsFor reports whether the run belongs to a connection to this vhost. A run that named its vhosts
// belongs to any connection to their broker.
func (h Header) IsFor(here Broker) bool {
	return h.Broker.Is(here) || h.NamesVhosts && h.Broker.Cluster == here.Cluster
}

// CreatePart writes the journal of a part that has not had its turn, for Reopen to go on with. The header
// has its id and start. A known depth bounds the part to so many messages.
func (s *Store) CreatePart(h Header, request json.RawMessage, depth topology.Fact[int], end End) error {
	records := []*Record{{Request: request}}
	if n, known := depth.Get(); known {
		records = append(records, &Record{Attempt: &Attempt{At: h.Started, Depth: n}})
	}
	end.At = time.Now().UTC()
	w, err := s.create(h, append(records, &Record{End: &end}))
	if err == nil {
		w.Unlock()
	}
	return err
}

// Has reports whether a run or a part has a journal.
func (s *Store) Has(run string) bool { return s.Size(run) > 0 }

// Size is that of a journal, or 0 if there is none.
func (s *Store) Size(run string) int64 { return s.sizeOf(s.Path(run)) }
