package journal

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

func queueKey(b Broker, queue string) string {
	return fmt.Sprintf("queue-%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.Cluster, b.Vhost, queue)))
}

// LockQueue keeps this machine's other runs off a queue until the result is closed. It returns
// ErrRunning if one is at work there.
func (s *Store) LockQueue(b Broker, queue string) (io.Closer, error) {
	return s.lock(queueKey(b, queue))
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
	return s.lockPath(queueKey(b, queue) + ".visit")
}

// Writable checks that a journal could be started now.
func (s *Store) Writable() error {
	w, err := s.Create(Header{Action: "probe"}, json.RawMessage("{}"))
	if err != nil {
		return err
	}
	w.Abandon()
	s.remove(w.state.Run)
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
