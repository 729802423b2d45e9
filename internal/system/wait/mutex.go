package wait

import "sync"

// Mutex is for a lock that is held across a request or a pause. It differs from sync.Mutex only under
// testing/synctest, whose clock stands still for as long as any goroutine waits for one of those.
type Mutex struct {
	mu       sync.Mutex
	unlocked sync.Cond
	locked   bool
}

func (m *Mutex) Lock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unlocked.L == nil {
		m.unlocked.L = &m.mu
	}
	for m.locked {
		m.unlocked.Wait()
	}
	m.locked = true
}

// TryLock reports whether it has locked.
func (m *Mutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasFree := !m.locked
	m.locked = true
	return wasFree
}

// Unlock may be called from another goroutine.
func (m *Mutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.locked = false
	m.unlocked.Signal()
}

// Once is to sync.Once what Mutex is to sync.Mutex.
type Once struct {
	mu   Mutex
	done bool
}

// Do calls do the first time. Later calls return once that one has.
func (o *Once) Do(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done {
		o.done = true
		do()
	}
}
