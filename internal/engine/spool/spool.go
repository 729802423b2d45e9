// Package spool keeps packed messages for one process to read back, so that holding 100,000 of them
// does not take memory in proportion.
package spool

import (
	"fmt"
	"os"
	"sync"

	"github.com/acemq/acemq-tui/message"
)

const (
	// inMemory is as much as most queues ever need, so that their contents never touch the disk.
	inMemory  = 8 << 20
	writeSize = 256 << 10
)

// Ref finds a message in its Spool.
type Ref struct {
	at   int64
	size int
}

// Spool is safe for concurrent use. Its zero value is ready.
type Spool struct {
	mu sync.RWMutex
	// tail is what follows the written bytes of file.
	tail    []byte
	file    *os.File
	written int64
	// stuck means that the disk refused. Messages must not be dropped for that, so they stay in memory.
	stuck bool
}

// Add stores a message.
func (s *Spool) Add(m *message.Message) Ref {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil && cap(s.tail)-len(s.tail) < len(s.tail)/8 && cap(s.tail) < inMemory {
		// Append's small steps would take several times as much.
		s.tail = append(make([]byte, 0, min(4*len(s.tail), inMemory+writeSize)), s.tail...)
	}
	start := len(s.tail)
	s.tail, _ = m.AppendBinary(s.tail) // It cannot fail.
	ref := Ref{at: s.written + int64(start), size: len(s.tail) - start}
	if !s.stuck && (len(s.tail) > inMemory || s.file != nil && len(s.tail) > writeSize) {
		s.stuck = s.spill() != nil
	}
	return ref
}

// Shelve moves everything to disk, for a spool that is complete and is one of many.
func (s *Spool) Shelve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stuck = s.spill() != nil
	if !s.stuck {
		s.tail = nil
	}
}

func (s *Spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "acemq-tui-spool-"); err != nil {
			return err
		}
		// Without a name the file goes with the process, however that ends. Windows refuses; see Close.
		_ = os.Remove(s.file.Name())
	}
	if _, err := s.file.WriteAt(s.tail, s.written); err != nil {
		return err
	}
	s.written += int64(len(s.tail))
	s.tail = s.tail[:0]
	if cap(s.tail) > 4*writeSize {
		s.tail = make([]byte, 0, 2*writeSize)
	}
	return nil
}

// Get reads a message back.
func (s *Spool) Get(ref Ref) (*message.Message, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	m := new(message.Message)
	if ref.at >= s.written {
		return m, m.UnmarshalBinary(s.tail[ref.at-s.written:][:ref.size])
	}
	packed := make([]byte, ref.size)
	if _, err := s.file.ReadAt(packed, ref.at); err != nil {
		return nil, fmt.Errorf("read a held message back: %w", err)
	}
	return m, m.UnmarshalBinary(packed)
}

// Close frees the disk space.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
