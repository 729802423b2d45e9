package simdisk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// file is an open file. The machine's mutex guards it.
type file struct {
	process *Process
	inode   *inode
	path    string
	flags   int
	offset  int64
	closed  bool
}

func (f *file) do(kind Kind, operation func() error) error {
	return f.process.do(kind, f.path, func() error {
		writes := kind == Write || kind == Truncate
		switch {
		case f.closed:
			return fs.ErrClosed
		case writes && f.flags&(os.O_WRONLY|os.O_RDWR) == 0, kind == Read && f.flags&os.O_WRONLY != 0:
			return syscall.EBADF
		}
		return operation()
	})
}

func (f *file) Name() string { return f.path }

func (f *file) copyTo(p []byte, at int64) int {
	return copy(p, f.inode.data[min(at, int64(len(f.inode.data))):])
}

func (f *file) Read(p []byte) (n int, err error) {
	err = f.do(Read, func() error {
		n = f.copyTo(p, f.offset)
		f.offset += int64(n)
		if n == 0 && len(p) > 0 {
			return io.EOF
		}
		return nil
	})
	return n, err
}

func (f *file) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.do(Read, func() error {
		n = f.copyTo(p, at)
		if n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

// write writes as much as there is space for.
func (f *file) write(p []byte, at int64) (n int, err error) {
	m := f.process.machine
	if growth := at + int64(len(p)) - int64(len(f.inode.data)); m.free != Unlimited && growth > 0 {
		if growth > m.free {
			p, err = p[:max(0, int64(len(p))-(growth-m.free))], syscall.ENOSPC
		}
		m.free = max(0, m.free-growth)
	}
	if len(p) > 0 {
		f.inode.edit(edit{at: at, data: slices.Clone(p)})
	}
	return len(p), err
}

func (f *file) Write(p []byte) (n int, err error) {
	err = f.do(Write, func() (err error) {
		if f.flags&os.O_APPEND != 0 {
			f.offset = int64(len(f.inode.data))
		}
		n, err = f.write(p, f.offset)
		f.offset += int64(n)
		return err
	})
	return n, err
}

func (f *file) WriteAt(p []byte, at int64) (n int, err error) {
	err = f.do(Write, func() (err error) {
		if f.flags&os.O_APPEND != 0 {
			return errors.New("the file is open for appending")
		}
		n, err = f.write(p, at)
		return err
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func() error {
		f.inode.edit(edit{at: size, truncate: true})
		return nil
	})
}

func (f *file) Sync() error {
	return f.do(Sync, func() error {
		f.inode.sync()
		return nil
	})
}

func (f *file) Stat() (found fs.FileInfo, err error) {
	err = f.do(Stat, func() error {
		found = f.inode.info(f.path)
		return nil
	})
	return found, err
}

// Close changes nothing on the disk, so the hook does not hear of it.
func (f *file) Close() error {
	f.process.machine.mu.Lock()
	defer f.process.machine.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.path, Err: fs.ErrClosed}
	}
	f.closed = true
	return nil
}
