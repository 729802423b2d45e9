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

// stakeEnding marks, in a queue's folder, the Stake of a lease. Its lock is a file of the same name with lockEnding.
const stakeEnding = ".stake"

// Stake is what a look would lose if it died now. It is written down before each request, so that the next
// look can say how many messages are missing of which there is no copy.
type Stake struct {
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

// Together is the stake of looks that were killed one after another. Each alone would take what the later
// ones have moved for a loss of its own.
func Together(stakes []Stake) Stake {
	sum := Stake{Limit: stakes[0].Limit}
	for _, s := range stakes {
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

// Aftermath is what the next look finds.
type Aftermath struct {
	Limit topology.Fact[int]
	// Depth is the queue's, and Rescued how many missing messages a safety copy has.
	Depth, Rescued int
	// Spent means that this look has met a message with no delivery left.
	Spent bool
	// Explained is as in Count.
	Explained bool
}

// Loss is the most messages that the look which left this stake has lost. counted means that the queue's
// depth is short by exactly that.
//
// The depth says nothing once messages have arrived or been consumed. Then the whole stake is in doubt, but
// only if either look has met a message that had no delivery left: most looks that are killed lose nothing.
func (s Stake) Loss(a Aftermath) (most int, counted bool) {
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

// stakeFile keeps a lease's Stake on disk. It is rewritten in place and has one size, so that a disk that
// fills up during the look cannot stop it. It is safe for concurrent use.
type stakeFile struct {
	dir memory

	mu    sync.Mutex
	stake Stake
	file  disk.File
	lock  io.Closer
}

// update changes the stake, and writes it. It is not synced: a kill does not need that, and it is written for each step.
func (f *stakeFile) update(change func(*Stake)) error {
	const size = 256
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.stake)
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	record, err := json.Marshal(f.stake)
	if err == nil {
		_, err = f.file.WriteAt(append(record, bytes.Repeat([]byte(" "), size-len(record))...), 0)
	}
	return err
}

func (f *stakeFile) open() (err error) {
	path := f.dir.path(disk.RandomName() + stakeEnding)
	if f.lock, err = f.dir.lockNew(path); err != nil {
		return err
	}
	if f.file, err = f.dir.disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL); err != nil {
		_ = f.lock.Close()
		f.dir.removeStake(path)
	}
	return err
}

// close deletes the file, unless the lease was cut off while messages were on their way.
func (f *stakeFile) close(cutOff bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return
	}
	_ = errors.Join(f.file.Close(), f.lock.Close()) // Nothing is buffered.
	if !cutOff || f.stake.Asked == 0 {
		f.dir.removeStake(f.file.Name())
	}
	f.file = nil
}

func (m memory) removeStake(path string) {
	_ = m.disk.Remove(path)
	_ = m.disk.Remove(path + lockEnding)
}

// abandonedStakes reads, by path, the stakes of leases that were killed or cut off.
func abandonedStakes(dir memory) map[string]Stake {
	stakes := map[string]Stake{}
	for _, name := range dir.list(stakeEnding) {
		path := dir.path(name + stakeEnding)
		lock, err := dir.disk.TryLock(path + lockEnding)
		if err != nil {
			continue // Its lease is still at work.
		}
		var stake Stake
		data, err := disk.ReadFile(dir.disk, path)
		_ = lock.Close()
		if err != nil || json.Unmarshal(data, &stake) != nil {
			dir.removeStake(path) // It was never written, so nothing had been asked for.
			continue
		}
		stakes[path] = stake
	}
	return stakes
}
