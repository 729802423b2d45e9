// Package simdisk is a disk in memory, on which processes can be killed, the power can be cut, and the
// space can run out. It starts no goroutine and blocks on nothing, so it works inside testing/synctest.
//
//	machine := simdisk.New()
//	process := machine.Start()
//	process.Before(func(op simdisk.Op) error { ... process.Kill() ... })
//	a, err := app.New(app.Options{Disk: process})
package simdisk

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Machine has the files that its processes share. It is safe for concurrent use.
type Machine struct {
	mu sync.Mutex
	// folders are by absolute path. Once made, a folder outlasts a power cut, as it does on a journaling
	// file system as soon as anything in it has been synced.
	folders   map[string]*folder
	processes []*Process
	// free is how many more bytes can be written, or Unlimited.
	free int64
}

// Unlimited is the free space of a new Machine.
const Unlimited = -1

type folder struct {
	files map[string]*inode
	// synced is files as of the last SyncDir, and changes are those made since.
	synced  map[string]*inode
	changes []naming
}

// naming is one atomic change to a folder: it gives each name its file, or nil to remove the name.
type naming map[string]*inode

func (n naming) applyTo(files map[string]*inode) {
	for name, file := range n {
		if file == nil {
			delete(files, name)
		} else {
			files[name] = file
		}
	}
}

func (f *folder) change(n naming) {
	n.applyTo(f.files)
	f.changes = append(f.changes, n)
}

func (f *folder) sync() {
	for _, n := range f.changes {
		n.applyTo(f.synced)
	}
	f.changes = nil
}

type inode struct {
	data     []byte
	modified time.Time
	// synced is data as of the last Sync, and edits are those made since.
	synced []byte
	edits  []edit
	lock   *lock
}

// edit writes data at an offset, or with truncate set makes that offset the file's size.
type edit struct {
	at       int64
	data     []byte
	truncate bool
}

func (e edit) applyTo(content []byte) []byte {
	if missing := int(e.at) + len(e.data) - len(content); missing > 0 {
		content = append(content, make([]byte, missing)...)
	}
	if e.truncate {
		return content[:e.at]
	}
	copy(content[e.at:], e.data)
	return content
}

func (n *inode) edit(e edit) {
	n.data, n.modified = e.applyTo(n.data), time.Now()
	n.edits = append(n.edits, e)
}

func (n *inode) sync() {
	for _, e := range n.edits {
		n.synced = e.applyTo(n.synced)
	}
	n.edits = nil
}

// New returns a machine with no files.
func New() *Machine {
	m := &Machine{folders: map[string]*folder{}, free: Unlimited}
	m.makeFolders(absolute("."))
	return m
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // It fails only without a working directory.
	return path
}

func (m *Machine) makeFolders(dir string) {
	for ; m.folders[dir] == nil; dir = filepath.Dir(dir) {
		m.folders[dir] = &folder{files: map[string]*inode{}, synced: map[string]*inode{}}
	}
}

// Start returns a new process's view of the files.
func (m *Machine) Start() *Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &Process{machine: m}
	m.processes = append(m.processes, p)
	return p
}

// SetFree says how many more bytes files can grow by. A write that needs more writes what fits and
// fails with ENOSPC. Removing a file frees nothing, as if another program took the space at once.
func (m *Machine) SetFree(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.free = bytes
}

// PowerCut kills every process, and loses part of what was not synced. A file keeps some of its first
// unsynced writes, the last of them perhaps torn. A folder keeps any of its unsynced changes, whether or
// not it has kept earlier ones. With a nil source of chance, all that was not synced is lost.
func (m *Machine) PowerCut(chance *rand.Rand) {
	m.mu.Lock()
	defer m.mu.Unlock()
	upTo := func(n int) int {
		if chance == nil {
			return 0
		}
		return chance.IntN(n + 1)
	}
	for _, p := range m.processes {
		p.killed = true
	}
	m.processes = nil
	for _, dir := range slices.Sorted(maps.Keys(m.folders)) {
		f := m.folders[dir]
		f.changes = slices.DeleteFunc(f.changes, func(naming) bool { return upTo(1) == 0 })
		f.sync()
		f.files = maps.Clone(f.synced)
		for _, name := range slices.Sorted(maps.Keys(f.files)) {
			file := f.files[name]
			file.edits = file.edits[:upTo(len(file.edits))]
			if last := len(file.edits) - 1; last >= 0 && upTo(1) == 1 {
				torn := &file.edits[last]
				torn.data = torn.data[:upTo(len(torn.data))]
			}
			file.sync()
			file.data = slices.Clone(file.synced)
		}
	}
}

// info describes a file as it was at one moment, or with no inode a folder.
type info struct {
	name     string
	size     int64
	modified time.Time
	inode    *inode
}

func (n *inode) info(path string) info {
	return info{filepath.Base(path), int64(len(n.data)), n.modified, n}
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.inode == nil }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o700
	}
	return 0o600
}
