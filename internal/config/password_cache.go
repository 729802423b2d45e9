package config

import (
	"context"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/format/token"
)

// leastTokenAge keeps a source that gives a stale token from being asked without a pause.
const leastTokenAge = 2 * time.Second

// passwordCache keeps a password for good. A token is fetched again each time that half of its
// remaining life has passed, which leaves room for an issuer that is down, a command that gives the same
// token from its cache, and a clock that is wrong.
type passwordCache struct {
	fetch func(context.Context) (string, error)

	// fetching is held during a fetch, and mu only for a moment, so that a slow issuer does not hold
	// up those for whom the old token is still good.
	fetching sync.Mutex
	mu       sync.Mutex
	kept     keptPassword
}

type keptPassword struct {
	text string
	// expires and due are zero unless the password is a token.
	expires, due time.Time
}

func keep(password string) keptPassword {
	kept := keptPassword{text: password}
	if expires, ok := token.Expiry(password); ok {
		// A token ages while the machine sleeps, so due goes by the wall clock alone.
		now := time.Now().Round(0)
		kept.expires, kept.due = expires, now.Add(max(expires.Sub(now)/2, leastTokenAge))
	}
	return kept
}

func (p keptPassword) fresh() bool {
	return p.text != "" && (p.due.IsZero() || time.Now().Before(p.due))
}
func (p keptPassword) usable() bool { return p.fresh() || time.Now().Before(p.expires) }

func (k *passwordCache) current() keptPassword {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.kept
}

func (k *passwordCache) get(ctx context.Context) (string, error) {
	switch kept := k.current(); {
	case kept.fresh():
		return kept.text, nil
	case !kept.usable():
		k.fetching.Lock()
	case !k.fetching.TryLock():
		return kept.text, nil
	}
	defer k.fetching.Unlock()

	kept := k.current()
	if kept.fresh() { // Another caller has fetched it meanwhile.
		return kept.text, nil
	}
	password, err := k.fetch(ctx)
	if err != nil && (!kept.usable() || ctx.Err() != nil) {
		return "", err
	}
	if err != nil {
		password = kept.text
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kept = keep(password)
	return password, nil
}
