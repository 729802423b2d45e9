package simdisk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// ErrKilled is the cause of every failure of a process that has been killed.
var ErrKilled = errors.New("the process has been killed")

// Kind is the kind of an Op.
type Kind string

// The kinds. Create is an open that may make the file, and List reads a folder.
const (
	Open     Kind = "open"
	Create   Kind = "create"
	Stat     Kind = "stat"
	List     Kind = "list"
	Mkdir    Kind = "mkdir"
	Rename   Kind = "rename"
	Remove   Kind = "remove"
	SyncDir  Kind = "syncdir"
	Lock     Kind = "lock"
	Read     Kind = "read"
	Write    Kind = "write"
	Truncate Kind = "truncate"
	Sync     Kind = "sync"
)

// Op is an operation that is about to be done. The Path of a Rename is the new one.
type Op struct {
	Kind Kind
	Path string
}

// Process is one process's disk.Disk.
type Process struct {
	machine *Machine
	// The machine's mutex guards these.
	killed bool
	before func(Op) error
}

// Before sets a hook that is called before each operation of the process while it lives, on the goroutine
// that asks for it and with nothing locked. It may sleep, kill the process or cut the power. If it
// returns an error, the operation fails with that and has no effect.
func (p *Process) Before(hook func(Op) error) {
	p.machine.mu.Lock()
	defer p.machine.mu.Unlock()
	p.before = hook
}

// Kill releases the process's locks, and makes all its later operations fail. What it has written stays.
func (p *Process) Kill() {
	p.machine.mu.Lock()
	defer p.machine.mu.Unlock()
	p.killed = true
}

// Killed reports whether Kill or a power cut has ended the process.
func (p *Process) Killed() bool {
	p.machine.mu.Lock()
	defer p.machine.mu.Unlock()
	return p.killed
}

// do asks the hook, and then does an operation with the machine locked.
func (p *Process) do(kind Kind, path string, operation func() error) (err error) {
	p.machine.mu.Lock()
	defer p.machine.mu.Unlock()
	if hook := p.before; hook != nil && !p.killed {
		func() {
			p.machine.mu.Unlock()
			defer p.machine.mu.Lock() // The hook may end its test.
			err = hook(Op{kind, path})
		}()
	}
	if p.killed {
		err = ErrKilled
	}
	if err == nil {
		err = operation()
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &fs.PathError{Op: string(kind), Path: path, Err: err}
}

// find returns the folder that a path is in, and its file. Either can be nil.
func (m *Machine) find(path string) (*folder, *inode) {
	dir := m.folders[filepath.Dir(absolute(path))]
	if dir == nil {
		return nil, nil
	}
	return dir, dir.files[filepath.Base(path)]
}

func (m *Machine) open(path string, flags int) (*inode, error) {
	dir, node := m.find(path)
	switch {
	case m.folders[absolute(path)] != nil:
		return nil, syscall.EISDIR
	case dir == nil, node == nil && flags&os.O_CREATE == 0:
		return nil, syscall.ENOENT
	case node == nil:
		node = &inode{modified: time.Now()}
		dir.change(naming{filepath.Base(path): node})
	case flags&os.O_EXCL != 0:
		return nil, syscall.EEXIST
	case flags&os.O_TRUNC != 0:
		node.edit(edit{truncate: true})
	}
	return node, nil
}

func (p *Process) OpenFile(path string, flags int) (disk.File, error) {
	kind := Open
	if flags&os.O_CREATE != 0 {
		kind = Create
	}
	f := &file{process: p, path: path, flags: flags}
	err := p.do(kind, path, func() (err error) {
		f.inode, err = p.machine.open(path, flags)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (p *Process) Stat(path string) (found fs.FileInfo, err error) {
	err = p.do(Stat, path, func() error {
		if _, node := p.machine.find(path); node != nil {
			found = node.info(path)
		} else if p.machine.folders[absolute(path)] != nil {
			found = info{name: filepath.Base(path)}
		} else {
			return syscall.ENOENT
		}
		return nil
	})
	return found, err
}

// Lstat is Stat, since there are no links.
func (p *Process) Lstat(path string) (fs.FileInfo, error) { return p.Stat(path) }

func (p *Process) SameFile(a, b fs.FileInfo) bool { return a.(info).inode == b.(info).inode }

func (p *Process) ReadDir(dir string) (entries []fs.DirEntry, err error) {
	err = p.do(List, dir, func() error {
		dir := absolute(dir)
		if p.machine.folders[dir] == nil {
			return syscall.ENOENT
		}
		for name, node := range p.machine.folders[dir].files {
			entries = append(entries, fs.FileInfoToDirEntry(node.info(name)))
		}
		for path := range p.machine.folders {
			if path != dir && strings.HasPrefix(path, dir) && filepath.Dir(path) == dir {
				entries = append(entries, fs.FileInfoToDirEntry(info{name: filepath.Base(path)}))
			}
		}
		return nil
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (p *Process) MkdirAll(dir string) error {
	return p.do(Mkdir, dir, func() error {
		for path := absolute(dir); p.machine.folders[path] == nil; path = filepath.Dir(path) {
			if _, node := p.machine.find(path); node != nil {
				return syscall.ENOTDIR
			}
		}
		p.machine.makeFolders(absolute(dir))
		return nil
	})
}

// Rename moves only files.
func (p *Process) Rename(from, to string) error {
	return p.do(Rename, to, func() error {
		source, node := p.machine.find(from)
		target, _ := p.machine.find(to)
		switch {
		case node == nil || target == nil:
			return syscall.ENOENT
		case source == target:
			source.change(naming{filepath.Base(from): nil, filepath.Base(to): node})
		default:
			target.change(naming{filepath.Base(to): node})
			source.change(naming{filepath.Base(from): nil})
		}
		return nil
	})
}

// Remove removes only files.
func (p *Process) Remove(path string) error {
	return p.do(Remove, path, func() error {
		dir, node := p.machine.find(path)
		if node == nil {
			return syscall.ENOENT
		}
		dir.change(naming{filepath.Base(path): nil})
		return nil
	})
}

func (p *Process) SyncDir(dir string) error {
	return p.do(SyncDir, dir, func() error {
		if f := p.machine.folders[absolute(dir)]; f != nil {
			f.sync()
		}
		return nil
	})
}

// lock belongs to a file and not to its name, as a real one does.
type lock struct {
	holder   *Process
	released bool
}

func (l *lock) isHeld() bool { return l != nil && !l.released && !l.holder.killed }

func (l *lock) Close() error {
	l.holder.machine.mu.Lock()
	defer l.holder.machine.mu.Unlock()
	l.released = true
	return nil
}

func (p *Process) TryLock(path string) (io.Closer, error) {
	taken := &lock{holder: p}
	err := p.do(Lock, path, func() error {
		node, err := p.machine.open(path, os.O_CREATE)
		if err != nil {
			return err
		}
		if node.lock.isHeld() {
			return disk.ErrLocked
		}
		node.lock = taken
		return nil
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}

func (p *Process) IsLocked(path string) (locked bool) {
	_ = p.do(Stat, path, func() error {
		_, node := p.machine.find(path)
		locked = node != nil && node.lock.isHeld()
		return nil
	})
	return locked
}
