package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// errDeleted stops a run whose files were deleted under it. They have been written again.
var errDeleted = errors.New("the state folder was deleted or moved during the run, so the run has written its journal there again, and has stopped")

// appendFile is one of a run's files. It is safe for concurrent use.
//
// A file that is deleted while it is open still takes writes and syncs, and is gone with the process. A run
// would go on removing messages whose only copy nobody can open. So a sync also checks that the file still has
// its name.
type appendFile struct {
	disk disk.Disk
	path string

	mu   sync.RWMutex
	file disk.File
}

// openAppendFile opens or creates a file, and its folder.
func openAppendFile(d disk.Disk, path string, flags int) (*appendFile, error) {
	if err := d.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := d.OpenFile(path, os.O_RDWR|os.O_APPEND|flags)
	return &appendFile{disk: d, path: path, file: file}, err
}

// syncName makes a new file's name outlast a power cut.
func (f *appendFile) syncName() error { return f.disk.SyncDir(filepath.Dir(f.path)) }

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
	named, err := f.disk.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return errDeleted
	}
	open, openErr := f.file.Stat()
	if err = errors.Join(err, openErr); err == nil && !f.disk.SameFile(named, open) {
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
	restored, err := openAppendFile(f.disk, f.path, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	if _, err = io.Copy(restored.file, io.NewSectionReader(f.file, 0, info.Size())); err == nil {
		err = errors.Join(restored.file.Sync(), f.syncName())
	}
	_ = f.file.Close()
	f.file = restored.file
	return err
}

func (f *appendFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.file.Close() // All that matters has been synced.
}
