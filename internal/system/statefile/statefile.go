// Package statefile keeps a value as JSON in the state folder, for processes that may be killed at any
// moment and that may share the folder.
package statefile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process has kept a file to itself for longer than the caller would wait.
var ErrLocked = errors.New("another watcher on this machine is at work there")

// ErrDamaged means that a file is not what Write left.
var ErrDamaged = errors.New("it is damaged")

// File is the path of one value.
type File[T any] string

// Exists reports whether the file has been written.
func (f File[T]) Exists() bool {
	_, err := os.Stat(string(f))
	return err == nil
}

// Lock keeps other processes from writing until the result is closed, or this process ends.
func (f File[T]) Lock(patience time.Duration) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return nil, unwritable(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(string(f)+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, unwritable(err)
	}
	return lock, nil
}

// Read returns the zero value for a file that is missing, and along with any error.
func (f File[T]) Read() (T, error) {
	var value, nothing T
	data, err := os.ReadFile(string(f))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nothing, nil
	case err != nil:
		return nothing, err
	case json.Unmarshal(data, &value) != nil:
		return nothing, fmt.Errorf("%s: %w", f, ErrDamaged)
	}
	return value, nil
}

// Write replaces the file in one step, so that a kill or a power cut leaves the old value or the new.
// The caller has the lock, so the draft can have a fixed name, and kills leave no litter.
func (f File[T]) Write(value T) error {
	draft, err := os.OpenFile(string(f)+".draft", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return unwritable(err)
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(value), draft.Sync(), draft.Close()); err != nil {
		return unwritable(err)
	}
	if err := os.Rename(draft.Name(), string(f)); err != nil {
		return unwritable(err)
	}
	return nil
}

func unwritable(err error) error {
	return fmt.Errorf("the state folder cannot be written: %w; make room, or set XDG_STATE_HOME to a folder that can", err)
}
