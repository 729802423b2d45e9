package disk

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// Open opens a file for reading.
func Open(d Disk, path string) (File, error) { return d.OpenFile(path, os.O_RDONLY) }

// ReadFile is os.ReadFile on a Disk.
func ReadFile(d Disk, path string) ([]byte, error) {
	file, err := Open(d, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// WriteFile is os.WriteFile on a Disk. A kill can leave the file empty; Replace does not.
func WriteFile(d Disk, path string, data []byte) error {
	file, err := d.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Truncate opens the file anew, because Windows cannot truncate one that is open for appending.
func Truncate(d Disk, path string, size int64) error {
	file, err := d.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Close())
}

// Lock makes the lock's folder, and tries the lock for so long. It returns ErrLocked if that is still held.
func Lock(d Disk, path string, patience time.Duration) (io.Closer, error) {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	for range wait.Poll(context.Background(), 10*time.Millisecond, patience) {
		if lock, err := d.TryLock(path); !errors.Is(err, ErrLocked) {
			return lock, err
		}
	}
	return nil, ErrLocked
}

// RandomName returns eight random letters and digits.
func RandomName() string { return strings.ToLower(rand.Text()[:8]) }

// Draft is a file that takes another's place in one step, so that a kill or a power cut leaves the old
// content or the new. It is written beside that file, under a hidden name.
type Draft struct {
	File
	disk Disk
	path string
	mode Mode
	done bool
}

// Mode says how a Draft is written.
type Mode uint8

const (
	// Synced content outlasts a power cut.
	Synced Mode = iota
	// Unsynced is for content that is not worth a wait for the disk. A power cut can leave the file torn.
	Unsynced
	// SyncedUnderLock is for a caller whose lock keeps other writers away. Its draft then always has the
	// same name, so that those left by kills do not pile up.
	SyncedUnderLock
)

// NewDraft starts a draft of path, whose folder must exist. Commit it or Abort it.
func NewDraft(d Disk, path string, mode Mode) (*Draft, error) {
	name, flags := RandomName()+".partial", os.O_EXCL
	if mode == SyncedUnderLock {
		name, flags = "partial", os.O_TRUNC
	}
	file, err := d.OpenFile(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+name), os.O_WRONLY|os.O_CREATE|flags)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &fs.PathError{Op: "create", Path: path, Err: failure.Err} // The draft's name would tell nobody anything.
	}
	return &Draft{File: file, disk: d, path: path, mode: mode}, err
}

// Commit gives the draft its name, or removes it if that fails.
func (d *Draft) Commit() (err error) {
	defer d.Abort()
	if d.mode != Unsynced {
		err = d.Sync()
	}
	if err := errors.Join(err, d.Close()); err != nil {
		return err
	}
	if err := d.disk.Rename(d.Name(), d.path); err != nil {
		return err
	}
	d.done = true
	if d.mode != Unsynced {
		return d.disk.SyncDir(filepath.Dir(d.path))
	}
	return nil
}

// Abort removes the draft. After Commit it does nothing, so it can be deferred.
func (d *Draft) Abort() {
	if !d.done {
		d.done = true
		_ = d.Close()
		_ = d.disk.Remove(d.Name())
	}
}

// Replace gives a file new content through a Draft, and makes its folder if need be.
func Replace(d Disk, path string, data []byte, mode Mode) error {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := NewDraft(d, path, mode)
	if err != nil {
		return err
	}
	defer draft.Abort()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.Commit()
}
