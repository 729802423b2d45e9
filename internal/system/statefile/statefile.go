// Package statefile keeps a value as JSON in the state folder, for processes that may be killed at any
// moment and that may share the folder.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// ErrLocked means that another process has kept a file to itself for longer than the caller would wait.
var ErrLocked = errors.New("another watcher on this machine is at work there")

// ErrDamaged means that a file is not what Write left.
var ErrDamaged = errors.New("it is damaged")

// File is the place of one value.
type File[T any] struct {
	Disk disk.Disk
	Path string
}

// Exists reports whether the file has been written.
func (f File[T]) Exists() bool {
	_, err := f.Disk.Stat(f.Path)
	return err == nil
}

// Lock keeps other processes from writing until the result is closed, or this process ends.
func (f File[T]) Lock(patience time.Duration) (io.Closer, error) {
	lock, err := disk.Lock(f.Disk, f.Path+".lock", patience)
	if errors.Is(err, disk.ErrLocked) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, unwritable(err)
	}
	return lock, nil
}

// Read returns the zero value for a file that is missing, and along with any error.
func (f File[T]) Read() (T, error) {
	var value, nothing T
	data, err := disk.ReadFile(f.Disk, f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nothing, nil
	case err != nil:
		return nothing, err
	case json.Unmarshal(data, &value) != nil:
		return nothing, fmt.Errorf("%s: %w", f.Path, ErrDamaged)
	}
	return value, nil
}

// Write replaces the file in one step, so that a kill or a power cut leaves the old value or the new.
// The caller has the lock.
func (f File[T]) Write(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := disk.Replace(f.Disk, f.Path, data, disk.SyncedUnderLock); err != nil {
		return unwritable(err)
	}
	return nil
}

func unwritable(err error) error {
	return fmt.Errorf("the state folder cannot be written: %w; make room, or set XDG_STATE_HOME to a folder that can", err)
}
