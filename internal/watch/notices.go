package watch

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	repeatAfter = time.Hour
	mostNotices = 10_000
)

// notices logs what holds in pass after pass, but only once an hour. It is safe for concurrent use.
type notices struct {
	log *slog.Logger

	mu   sync.Mutex
	said map[string]time.Time
}

func (n *notices) warn(message string, args ...any) { n.say(slog.LevelWarn, message, args) }

func (n *notices) fail(message string, args ...any) { n.say(slog.LevelError, message, args) }

func (n *notices) say(level slog.Level, message string, args []any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := message + fmt.Sprintln(args...)
	if time.Since(n.said[key]) < repeatAfter {
		return
	}
	if n.said == nil || len(n.said) == mostNotices {
		n.said = map[string]time.Time{}
	}
	n.said[key] = time.Now()
	n.log.Log(context.Background(), level, message, args...)
}

// forget has everything said again that still holds.
func (n *notices) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.said = nil
}
