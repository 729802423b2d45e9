package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// errDeleted stops a run whose files were deleted under it. They have been written again.
var errDeleted = errors.New("the state folder was deleted or moved during the run, so the run has written its journal there again, and has stopped")

// appendFile is one of a run's files. It is safe for concurrent use.
//
// A file that is deleted while it is open still takes writes and syncs, and is gone with the process. A run
// would go on removing messages whose only copy nobody can open. So a sync also checks that the file still has
// its name.
type appendFile struct {
	path string

	mu   sync.RWMutex
	file *os.File
}

// openAppendFile opens or creates a file that only its owner can read.
func openAppendFile(path string, flags int) (*appendFile, error) {
	file, err := openPrivate(path, flags)
	return &appendFile{path: path, file: file}, err
}

func openPrivate(path string, flags int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o600)
}

// syncName makes a new file's name last. Windows has no such call.
func syncName(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func (f *appendFile) write(data []byte) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	_, err := f.file.Write(data)
	return err
}

// sync returns errDeleted if the file has lost its name. Call restore then.
func (f *appendFile) sync() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if err := f.file.Sync(); err != nil {
		return err
	}
	return f.checkName()
}

func (f *appendFile) checkName() error {
	named, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return errDeleted
	}
	open, openErr := f.file.Stat()
	if err = errors.Join(err, openErr); err == nil && !os.SameFile(named, open) {
		return fmt.Errorf("%s has been replaced by another file", f.path)
	}
	return err
}

// restore writes the file again from its open handle, if it has been deleted.
func (f *appendFile) restore() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.checkName(); !errors.Is(err, errDeleted) {
		return err
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	restored, err := openPrivate(f.path, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	if _, err = io.Copy(restored, io.NewSectionReader(f.file, 0, info.Size())); err == nil {
		err = restored.Sync()
	}
	syncName(f.path)
	_ = f.file.Close()
	f.file = restored
	return err
}

func (f *appendFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.file.Close() // All that matters has been synced.
}
