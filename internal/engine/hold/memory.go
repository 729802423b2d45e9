package hold

import (
	"encoding/json"
	"io"
	"path/filepath"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

// memory is the folder in which this machine remembers one queue between commands.
type memory struct {
	disk disk.Disk
	dir  string
}

func memoryOf(journals *journal.Store, b journal.Broker, queue string) memory {
	return memory{journals.Disk(), journals.QueueDir(b, queue)}
}

const (
	countsFile = "wear.json"
	visitFile  = "visit.json"
)

// visit is how this machine last found and left a queue. The broker's statistics lag, and for a few
// seconds would pass that visit off as another client's.
type visit struct {
	At    time.Time `json:"at"`
	Found int       `json:"found"`
	Left  int       `json:"left"`
	// Delayed is how many messages the queue's delayed retry hid after the visit, until DelayedUntil at least.
	Delayed      int       `json:"delayed,omitempty"`
	DelayedUntil time.Time `json:"delayed_until,omitzero"`
	// RanShort is when a look last ran into a quota of channels that the API had not told of.
	RanShort time.Time `json:"ran_short,omitzero"`
}

// shortOfChannels stops being true after a day, since the quota may have been raised.
func (v visit) shortOfChannels() bool { return time.Since(v.RanShort) < 24*time.Hour }

func (m memory) path(name string) string { return filepath.Join(m.dir, name) }

// recall returns the zero value where nothing is remembered.
func recall[T KnownCounts | visit | knownProtocols | journal.Broker](m memory, name string) T {
	var value, nothing T
	data, err := disk.ReadFile(m.disk, m.path(name))
	if err != nil || json.Unmarshal(data, &value) != nil {
		return nothing
	}
	return value
}

// remember replaces a file in one step, so that a kill leaves the old value or the new. With durable
// set, the value also outlasts a power cut.
func remember[T KnownCounts | visit | knownProtocols | journal.Broker](m memory, name string, value T, durable bool) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	mode := disk.Unsynced
	if durable {
		mode = disk.Synced
	}
	return disk.Replace(m.disk, m.path(name), data, mode)
}

// lockNew locks a safety copy or an exposure that is about to be created. Nobody else knows its name yet.
func (m memory) lockNew(path string) (io.Closer, error) { return disk.Lock(m.disk, path+lockEnding, 0) }
