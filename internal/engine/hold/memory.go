package hold

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
)

// memory is the folder in which this machine remembers one queue between commands.
type memory string

const (
	wearFile  = "wear.json"
	visitFile = "visit.json"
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

func (m memory) path(name string) string { return filepath.Join(string(m), name) }

// recall returns the zero value where nothing is remembered.
func recall[T Wear | visit | journal.Broker](m memory, name string) T {
	var value, nothing T
	data, err := os.ReadFile(m.path(name))
	if err != nil || json.Unmarshal(data, &value) != nil {
		return nothing
	}
	return value
}

// remember replaces a file in one step, so that a kill leaves the old value or the new. With durable
// set, the value also outlasts a power cut.
func remember[T Wear | visit | journal.Broker](m memory, name string, value T, durable bool) error {
	if err := os.MkdirAll(string(m), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(m), name+".*")
	if err != nil {
		return err
	}
	err = json.NewEncoder(draft).Encode(value)
	if err == nil && durable {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), m.path(name))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	if durable {
		m.sync()
	}
	return nil
}

// sync makes new names in the folder last.
func (m memory) sync() {
	if dir, err := os.Open(string(m)); err == nil {
		_ = dir.Sync() // Windows has no such call.
		_ = dir.Close()
	}
}
