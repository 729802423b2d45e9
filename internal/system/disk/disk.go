// Package disk declares what the engine needs of this machine's files, and has the real implementation.
// The simulator's is in internal/testing/simdisk, and its tests hold both to the same behaviour.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// Disk is one process's access to files. The methods that package os also has behave as they do there,
// and whatever they create is for its owner alone. It is safe for concurrent use.
//
// A kill loses nothing that has been written. A power cut can lose or tear what was written to a file
// since its last Sync, and can undo any creation, renaming or removal in a folder since its last SyncDir.
type Disk interface {
	OpenFile(path string, flags int) (File, error)
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
	SameFile(a, b fs.FileInfo) bool
	ReadDir(dir string) ([]fs.DirEntry, error)
	MkdirAll(dir string) error
	Rename(from, to string) error
	Remove(path string) error
	// SyncDir makes the names in a folder outlast a power cut, as far as the system can: Windows and some
	// network file systems have no such call, so only a failure of the disk itself is reported.
	SyncDir(dir string) error

	// TryLock creates the file if need be and locks it, until the result is closed or the process ends.
	// It returns ErrLocked if the lock is held, even by this process.
	TryLock(path string) (io.Closer, error)
	// IsLocked creates nothing. It may itself hold the lock for an instant.
	IsLocked(path string) bool
}

// File is an open file. It stays usable after its name has been removed.
type File interface {
	io.ReadWriteCloser
	io.ReaderAt
	io.WriterAt
	Name() string
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

// ErrLocked means that a lock is held.
var ErrLocked = errors.New("it is locked")

// OS is the real Disk.
type OS struct{}

func (OS) OpenFile(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (OS) Stat(path string) (fs.FileInfo, error)     { return os.Stat(path) }
func (OS) Lstat(path string) (fs.FileInfo, error)    { return os.Lstat(path) }
func (OS) SameFile(a, b fs.FileInfo) bool            { return os.SameFile(a, b) }
func (OS) ReadDir(dir string) ([]fs.DirEntry, error) { return os.ReadDir(dir) }
func (OS) MkdirAll(dir string) error                 { return os.MkdirAll(dir, 0o700) }
func (OS) Rename(from, to string) error              { return os.Rename(from, to) }
func (OS) Remove(path string) error                  { return os.Remove(path) }

func (OS) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC) {
		return err
	}
	return nil
}

func (OS) TryLock(path string) (io.Closer, error) {
	lock := flock.New(path, flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	return lock, nil
}

func (OS) IsLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
