package journal

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

func queueKey(broker, vhost, queue string) string {
	return fmt.Sprintf("queue-%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", broker, vhost, queue)))
}

// LockQueue keeps this machine's other runs off a queue until the result is closed. It returns
// ErrRunning if one is at work there. Each node of a cluster may report a name of its own, so it
// locks the queue under every address too.
func (s *Store) LockQueue(b Broker, queue string) (io.Closer, error) {
	names := append([]string{b.Cluster}, b.URLs...)
	slices.Sort(names)
	var held locks
	for _, name := range slices.Compact(names) {
		lock, err := s.lock(queueKey(name, b.Vhost, queue))
		if err != nil {
			_ = held.Close()
			return nil, err
		}
		held = append(held, lock)
	}
	return held, nil
}

type locks []io.Closer

func (l locks) Close() (err error) {
	for _, lock := range l {
		err = errors.Join(err, lock.Close())
	}
	return err
}

// LockRun keeps a run from being resumed or undone by anyone else until the result is closed.
func (s *Store) LockRun(run string) (io.Closer, error) {
	return s.lockOnce("run-"+run, WholeOf(run) == run)
}

// LockPlan keeps a saved plan from being applied by anyone else until the result is closed.
func (s *Store) LockPlan(plan string) (io.Closer, error) { return s.lockOnce("plan-"+plan, true) }

// lockOnce takes a lock under which the caller asks whether something has been done already. An earlier release may
// have done it a moment ago, so the folder is listed again first. A part need not, since its run just has.
func (s *Store) lockOnce(name string, isWhole bool) (io.Closer, error) {
	lock, err := s.lock(name)
	if isWhole {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.index.listed = time.Time{}
	}
	return lock, err
}

// QueueDir is the folder for what this machine remembers of a queue between commands. It may not
// exist yet.
func (s *Store) QueueDir(b Broker, queue string) string {
	name := b.Cluster
	if len(b.URLs) > 1 {
		name = slices.Min(b.URLs) // Each node may report a name of its own.
	}
	return filepath.Join(s.dir, "queues", queueKey(name, b.Vhost, queue))
}

// Writable checks that a journal could be started now.
func (s *Store) Writable() error {
	probe, err := s.pathIn(runFolder, "."+rand.Text())
	if err == nil {
		err = disk.WriteFile(s.disk, probe, []byte(format))
		_ = s.disk.Remove(probe)
	}
	if err != nil {
		return writeError(err)
	}
	return nil
}

// RescuePath is where messages are kept that a release would destroy. Prune leaves these alone.
func (s *Store) RescuePath(name string) (string, error) { return s.pathIn("rescued", name+extension) }

// PlanPath is where a plan is kept that the UI saves for a copied command.
func (s *Store) PlanPath(name string) (string, error) { return s.pathIn(planFolder, name+".json") }

func (s *Store) pathIn(folder, name string) (string, error) {
	dir := filepath.Join(s.dir, folder)
	return filepath.Join(dir, name), s.disk.MkdirAll(dir)
}

// VerificationPath is where the latest verification of a run is kept. It goes with the run's journal.
func (s *Store) VerificationPath(run string) string {
	return s.pathOf("verified", run+".json")
}

// RecordDir is the folder for what this machine has read of a vhost's record. It needs no broker to be found.
func (s *Store) RecordDir(addresses []string, vhost string) string {
	return filepath.Join(s.dir, "team", queueKey(slices.Min(addresses), vhost, ""))
}

// CachePath is the place of something that only saves typing, about a vhost or a source in it. It needs no broker to be
// found, and Prune removes it once it is old.
func (s *Store) CachePath(addresses []string, vhost, about string) string {
	return s.pathOf(cacheFolder, queueKey(slices.Min(addresses), vhost, about)+".json")
}

const cacheFolder = "cache"

// SetShared notes whether a run may have reached a team's record. The note goes with the run's journal.
func (s *Store) SetShared(run string, isShared bool) error {
	path, err := s.pathIn(sharedFolder, run)
	if err != nil || isShared {
		return cmp.Or(err, disk.WriteFile(s.disk, path, nil))
	}
	return s.disk.Remove(path)
}

// IsShared reports what SetShared was last told.
func (s *Store) IsShared(run string) bool {
	_, err := s.disk.Stat(s.pathOf(sharedFolder, run))
	return err == nil
}

const sharedFolder = "shared"
