package topology

import (
	"errors"
	"sync"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// lazy keeps a value, or the news that there is none. Any other failure is tried again.
type lazy[T any] struct {
	mu    wait.Mutex
	known bool
	value T
	err   error
}

func (l *lazy[T]) get(fetch func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known {
		l.value, l.err = fetch()
		l.known = l.err == nil || errors.Is(l.err, management.ErrNotFound)
	}
	return l.value, l.err
}

func (l *lazy[T]) set(value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known, l.value, l.err = true, value, nil
}

func (l *lazy[T]) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known = false
}

type lazyMap[T any] struct {
	mu     sync.Mutex
	byName map[string]*lazy[T]
}

func (l *lazyMap[T]) at(name string) *lazy[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[string]*lazy[T]{}
	}
	if l.byName[name] == nil {
		l.byName[name] = new(lazy[T])
	}
	return l.byName[name]
}
