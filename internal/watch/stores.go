package watch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/system/statefile"
	"github.com/acemq/acemq-tui/internal/watch/alert"
)

const alertsPatience = 5 * time.Second

// alertStore keeps a vhost's alerts. It names the broker by an address, which is known even while the broker is away.
type alertStore struct{ *vhostState }

func (s alertStore) file() statefile.File[alert.State] {
	settings := s.app.Settings
	name := digest(slices.Min(settings.Addresses), s.vhost, nil) + ".json"
	return statefile.File[alert.State]{Disk: s.app.Journals().Disk(), Path: filepath.Join(settings.StateDir, "alerts", name)}
}

func (s alertStore) Read(context.Context) (alert.State, error) {
	file := s.file()
	if !file.Exists() {
		return alert.Inherited(file.Disk, s.app.Settings.StateDir, slices.Min(s.app.Settings.Addresses), s.vhost), nil
	}
	state, err := file.Read()
	if errors.Is(err, statefile.ErrDamaged) {
		s.watcher.notices.warn("the record of alerts starts afresh, so some may be sent again", "error", err.Error())
		err = nil
	}
	return state, err
}

func (s alertStore) Update(ctx context.Context, change func(*alert.State)) (alert.State, error) {
	lock, err := s.file().Lock(alertsPatience)
	if err != nil {
		return alert.State{}, err
	}
	defer lock.Close()
	state, err := s.Read(ctx)
	if err != nil {
		return state, err
	}
	change(&state)
	return state, s.file().Write(state)
}
