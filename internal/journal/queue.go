package journal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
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

// Visit is how this machine last found and left a queue. The broker's statistics lag, and for a few
// seconds would pass that visit off as another client's.
type Visit struct {
	At    time.Time `json:"at"`
	Found int       `json:"found"`
	Left  int       `json:"left"`
}

// NoteVisit keeps a visit if it can. Without it the next command only waits longer.
func (s *Store) NoteVisit(b Broker, queue string, v Visit) {
	path := s.visitPath(b, queue)
	if data, err := json.Marshal(v); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}

// LastVisit returns the zero Visit if there is none.
func (s *Store) LastVisit(b Broker, queue string) Visit {
	var v Visit
	if data, err := os.ReadFile(s.visitPath(b, queue)); err != nil || json.Unmarshal(data, &v) != nil {
		return Visit{}
	}
	return v
}

func (s *Store) visitPath(b Broker, queue string) string {
	return s.lockPath(queueKey(b.Cluster, b.Vhost, queue) + ".visit")
}

// Writable checks that a journal could be started now.
func (s *Store) Writable() error {
	probe, err := s.pathIn("runs", "probe-"+rand.Text())
	if err == nil {
		err = os.WriteFile(probe, []byte(format), 0o600)
		_ = os.Remove(probe)
	}
	if err != nil {
		return writeError(err)
	}
	return nil
}

// RescuePath is where messages are kept that a release would destroy. Prune leaves these alone.
func (s *Store) RescuePath(name string) (string, error) { return s.pathIn("rescued", name+extension) }

// PlanPath is where a plan is kept that the UI saves for a copied command.
func (s *Store) PlanPath(name string) (string, error) { return s.pathIn("plans", name+".json") }

func (s *Store) pathIn(folder, name string) (string, error) {
	dir := filepath.Join(s.dir, folder)
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o700)
}
