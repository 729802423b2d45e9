package hold

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

// reminderEnding marks, in a queue's folder, a rescue file that is yet to be imported. It holds the
// number of messages in that file.
const reminderEnding = ".rescued"

// CopyContents is what one safety copy has, by id: the messages saved, and those then moved out on purpose.
type CopyContents struct{ Saved, Moved map[message.ID]int }

// Missing returns the messages of some safety copies, oldest copy first, that are neither in the
// queue nor were moved on purpose. A message that several looks have saved is still one message.
func Missing(copies []CopyContents, present map[message.ID]int) map[message.ID]int {
	due := map[message.ID]int{}
	for _, c := range copies {
		for id, saved := range c.Saved {
			due[id] = max(due[id], saved)
		}
		for id, moved := range c.Moved {
			due[id] = max(due[id]-moved, 0)
		}
	}
	missing := map[message.ID]int{}
	for id, n := range due {
		if n > present[id] {
			missing[id] = n - present[id]
		}
	}
	return missing
}

// leftovers are the safety copies of leases that ended without showing their messages to be back.
type leftovers struct {
	disk   disk.Disk
	stems  []string
	locks  []io.Closer
	copies []CopyContents
	// deliveries has the highest delivery count with which each message was saved.
	deliveries map[message.ID]int
}

// claimLeftovers reads and locks them. A copy that is locked belongs to a lease that is still at work.
func claimLeftovers(dir memory) (*leftovers, error) {
	left := &leftovers{disk: dir.disk, deliveries: map[message.ID]int{}}
	for _, name := range dir.list(copyEnding) {
		stem := dir.path(name)
		lock, err := dir.disk.TryLock(stem + lockEnding)
		if err != nil {
			continue
		}
		left.locks = append(left.locks, lock)
		copied, err := readCopy(dir.disk, stem, left.deliveries)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Its lease has just deleted it.
		}
		if err != nil {
			left.leave()
			return nil, fmt.Errorf("the safety copy %s cannot be read: %w; move it elsewhere to go on without it", stem+copyEnding, err)
		}
		left.stems = append(left.stems, stem)
		left.copies = append(left.copies, copied)
	}
	return left, nil
}

// list returns, in order and without that ending, the names in the folder that have it.
func (m memory) list(ending string) (names []string) {
	entries, _ := m.disk.ReadDir(m.dir) // No folder, no files.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ending); ok {
			names = append(names, name)
		}
	}
	return names
}

func readCopy(d disk.Disk, stem string, deliveries map[message.ID]int) (CopyContents, error) {
	c := CopyContents{Saved: map[message.ID]int{}, Moved: map[message.ID]int{}}
	err := eachSaved(d, stem, func(m *message.Message) error {
		id := m.ID()
		c.Saved[id]++
		deliveries[id] = max(deliveries[id], m.DeliveryCount())
		return nil
	})
	if err != nil {
		return c, err
	}
	return c, eachLine(d, stem+movedEnding, func(line []byte) error {
		var id message.ID
		err := id.UnmarshalText(line)
		c.Moved[id]++
		return err
	})
}

func eachSaved(d disk.Disk, stem string, visit func(*message.Message) error) error {
	return eachLine(d, stem+copyEnding, func(line []byte) error {
		m, err := archive.ParseRecord(line)
		if err != nil {
			return err
		}
		return visit(m)
	})
}

// eachLine passes over a last line that a kill has torn.
func eachLine(d disk.Disk, path string, visit func(line []byte) error) error {
	file, err := disk.Open(d, path)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(line[:len(line)-1])
		}
		if err != nil {
			return err
		}
	}
}

func (l *leftovers) exist() bool { return len(l.stems) > 0 }

// spent counts those of the given messages that had no delivery left when they were saved.
func (l *leftovers) spent(ids map[message.ID]int, limit topology.Fact[int]) (count int) {
	for id, n := range ids {
		if Spent(limit, l.deliveries[id]) {
			count += n
		}
	}
	return count
}

// each visits the saved messages that are wanted, each as often as it is wanted. It uses wanted up.
func (l *leftovers) each(wanted map[message.ID]int, visit func(*message.Message) error) error {
	for _, stem := range l.stems {
		err := eachSaved(l.disk, stem, func(m *message.Message) error {
			id := m.ID()
			if wanted[id] == 0 {
				return nil
			}
			wanted[id]--
			return visit(m)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *leftovers) leave() {
	for _, lock := range l.locks {
		_ = lock.Close()
	}
}

func (l *leftovers) discard() {
	l.leave()
	for _, stem := range l.stems {
		removeCopy(l.disk, stem)
	}
	*l = leftovers{}
}

// rescue writes the messages that fill visits to a file for the operator to import, and leaves a
// reminder of it with the queue.
func rescue(store *journal.Store, dir memory, fill func(write func(*message.Message) error) error) (path string, err error) {
	name := disk.RandomName()
	if path, err = store.RescuePath(name); err != nil {
		return "", err
	}
	w, err := archive.Create(dir.disk, path, false)
	if err != nil {
		return "", err
	}
	defer w.Abort()
	count := 0
	err = fill(func(m *message.Message) error {
		count++
		return w.Write(m)
	})
	if err != nil {
		return "", err
	}
	if err := w.Close(); err != nil {
		return "", err
	}
	_ = disk.Replace(dir.disk, dir.path(name+reminderEnding), []byte(strconv.Itoa(count)), disk.Synced) // The file is safe without its reminder.
	return path, nil
}

// unrestored returns the queue's rescue files that have been neither imported whole nor deleted.
func unrestored(store *journal.Store, dir memory) (paths []string) {
	for _, name := range dir.list(reminderEnding) {
		path, _ := store.RescuePath(name)
		_, err := dir.disk.Stat(path)
		reminder, _ := disk.ReadFile(dir.disk, dir.path(name+reminderEnding))
		count, _ := strconv.Atoi(string(reminder))
		if err != nil || importedFrom(store, path) >= max(count, 1) {
			_ = dir.disk.Remove(dir.path(name + reminderEnding))
			continue
		}
		paths = append(paths, path)
	}
	return paths
}

// importedFrom leaves out an import whose journal cannot be read, so that the reminder stays.
func importedFrom(store *journal.Store, path string) (count int) {
	runs, _ := store.Runs(journal.CopiesOf(path))
	for _, s := range runs {
		if s.Action == string(plan.Import) {
			count += s.End.Moved
		}
	}
	return count
}

func total(counts map[message.ID]int) (n int) {
	for _, count := range counts {
		n += count
	}
	return n
}
