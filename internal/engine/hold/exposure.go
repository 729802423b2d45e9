package hold

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/system/disk"
)

// exposureEnding marks, in a queue's folder, the Exposure of a lease. Its lock is a file of the same name with lockEnding.
const exposureEnding = ".stake"

// Exposure is what a look would lose if it died now. It is written down before each request, so that the next
// look can say how many messages are missing of which there is no copy.
type Exposure struct {
	// Asked is how many messages are on their way that may have no delivery left.
	Asked int `json:"asked"`
	// Depth is how many messages the queue had, Taken how many of those have arrived, and Moved how many
	// were then removed on purpose.
	Depth int `json:"depth"`
	Taken int `json:"taken"`
	Moved int `json:"moved"`
	// Limit is the delivery limit, or nil. Only a lower one can have dropped a message that had arrived and was not saved.
	Limit *int `json:"limit"`
	// Spent means that the look had met a message with no delivery left.
	Spent bool `json:"spent"`
}

// Together is the exposure of looks that were killed one after another. Each alone would take what the later
// ones have moved for a loss of its own.
func Together(exposures []Exposure) Exposure {
	sum := Exposure{Limit: exposures[0].Limit}
	for _, s := range exposures {
		if s.Depth > sum.Depth { // Without arrivals, the deepest is the first.
			sum.Depth, sum.Limit = s.Depth, s.Limit
		}
		sum.Asked += s.Asked
		sum.Taken += s.Taken
		sum.Moved += s.Moved
		sum.Spent = sum.Spent || s.Spent
	}
	return sum
}

// Findings is what the next look finds.
type Findings struct {
	Limit topology.Fact[int]
	// Depth is the queue's, and Rescued how many missing messages a safety copy has.
	Depth, Rescued int
	// Spent means that this look has met a message with no delivery left.
	Spent bool
	// Explained is as in Count.
	Explained bool
}

// Loss is the most messages that the look which left this exposure has lost. counted means that the queue's
// depth is short by exactly that.
//
// The depth says nothing once messages have arrived or been consumed. Then the whole exposure is in doubt, but
// only if either look has met a message that had no delivery left: most looks that are killed lose nothing.
func (s Exposure) Loss(a Findings) (most int, counted bool) {
	then := topology.Absent[int]()
	if s.Limit != nil {
		then = topology.Known(*s.Limit)
	}
	most = s.Asked
	if topology.Stricter(a.Limit, then) {
		most += s.Taken - s.Moved
	}
	short := s.Depth - s.Moved - a.Depth - a.Rescued
	switch {
	case short == 0, short > 0 && short <= most && !a.Explained:
		return short, true
	case s.Spent || a.Spent:
		return most, false
	}
	return 0, false
}

// exposureFile keeps a lease's Exposure on disk. It is rewritten in place and has one size, so that a disk that
// fills up during the look cannot stop it. It is safe for concurrent use.
type exposureFile struct {
	dir memory

	mu           sync.Mutex
	exposure     Exposure
	file         disk.File
	lock         io.Closer
	isNameSynced bool
}

// update changes the exposure, and writes it.
//
// That is done for each step, and is enough for a kill. For a power cut it is also synced, but only when that changes
// what the next look would say is missing. That is twice for most pages, and never once nothing
// that is on its way can be spent.
func (f *exposureFile) update(change func(*Exposure)) error {
	const size = 256
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.exposure
	change(&f.exposure)
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	record, err := json.Marshal(f.exposure)
	if err == nil {
		_, err = f.file.WriteAt(append(record, bytes.Repeat([]byte(" "), size-len(record))...), 0)
	}
	now := f.exposure
	if err == nil && (now.Asked != before.Asked || now.Asked > 0 && (now.Spent != before.Spent || now.Moved != before.Moved)) {
		err = f.sync()
	}
	return err
}

func (f *exposureFile) sync() error {
	if !f.isNameSynced {
		f.isNameSynced = true
		return errors.Join(f.file.Sync(), f.dir.disk.SyncDir(f.dir.dir))
	}
	return f.file.Sync()
}

func (f *exposureFile) open() (err error) {
	path := f.dir.path(disk.RandomName() + exposureEnding)
	if f.lock, err = f.dir.lockNew(path); err != nil {
		return err
	}
	if f.file, err = f.dir.disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL); err != nil {
		_ = f.lock.Close()
		f.dir.removeExposure(path)
	}
	return err
}

// close deletes the file, unless the lease was cut off while messages were on their way.
func (f *exposureFile) close(cutOff bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return
	}
	_ = errors.Join(f.file.Close(), f.lock.Close()) // Nothing is buffered.
	if !cutOff || f.exposure.Asked == 0 {
		f.dir.removeExposure(f.file.Name())
	}
	f.file = nil
}

func (m memory) removeExposure(path string) {
	_ = m.disk.Remove(path)
	_ = m.disk.Remove(path + lockEnding)
}

// abandonedExposures reads, by path, the exposures of leases that were killed or cut off.
func abandonedExposures(dir memory) map[string]Exposure {
	exposures := map[string]Exposure{}
	for _, name := range dir.list(exposureEnding) {
		path := dir.path(name + exposureEnding)
		lock, err := dir.disk.TryLock(path + lockEnding)
		if err != nil {
			continue // Its lease is still at work.
		}
		var exposure Exposure
		data, err := disk.ReadFile(dir.disk, path)
		_ = lock.Close()
		if err != nil || json.Unmarshal(data, &exposure) != nil {
			dir.removeExposure(path) // It was never written, so nothing had been asked for.
			continue
		}
		exposures[path] = exposure
	}
	return exposures
}
