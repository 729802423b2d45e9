package hold

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

// A safety copy is three files in the queue's folder, which differ only in their endings.
const (
	copyPrefix = "held-"
	// copyEnding is an ordinary archive, to which messages are added as they arrive.
	copyEnding = ".jsonl"
	// movedEnding has one id a line, for each message that was then moved out on purpose.
	movedEnding = ".moved"
	// lockEnding is locked for as long as the lease lasts.
	lockEnding = ".lock"
)

// safetyCopy keeps on disk the held messages that the queue could drop. It makes no file until it is
// given something. It is not safe for concurrent use.
type safetyCopy struct {
	dir memory
	// stem is the path without an ending, or "" while there are no files.
	stem           string
	lock           io.Closer
	messages, gone disk.File
	out            *bufio.Writer
	line           []byte
}

func (c *safetyCopy) path() string { return c.stem + copyEnding }

func (c *safetyCopy) open() error {
	if c.stem != "" {
		return nil
	}
	// The names sort by time, which is the order in which copies must be compared.
	stem := c.dir.path(copyPrefix + time.Now().UTC().Format("20060102T150405.000") + "-" + disk.RandomName()[:4])
	lock, err := c.dir.lockNew(stem)
	if err != nil {
		return err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | os.O_APPEND
	if c.gone, err = c.dir.disk.OpenFile(stem+movedEnding, flags); err == nil {
		if c.messages, err = c.dir.disk.OpenFile(stem+copyEnding, flags); err != nil {
			_ = c.gone.Close()
		}
	}
	if err != nil {
		_ = lock.Close()
		removeCopy(c.dir.disk, stem)
		return err
	}
	c.stem = stem
	c.lock = lock
	c.out = bufio.NewWriterSize(c.messages, 256<<10)
	return c.dir.disk.SyncDir(c.dir.dir)
}

// add writes a message. It is safe only after sync.
func (c *safetyCopy) add(m *message.Message) error {
	if err := c.open(); err != nil {
		return err
	}
	c.line = append(archive.AppendRecord(c.line[:0], m), '\n')
	_, err := c.out.Write(c.line)
	return err
}

func (c *safetyCopy) sync() error {
	if err := c.out.Flush(); err != nil {
		return err
	}
	return c.messages.Sync()
}

// noteMoved records that messages are about to be removed on purpose, so that no comparison will
// offer to restore them.
func (c *safetyCopy) noteMoved(ids []message.ID) error {
	if err := c.open(); err != nil {
		return err
	}
	var lines bytes.Buffer
	for _, id := range ids {
		fmt.Fprintln(&lines, id)
	}
	_, err := c.gone.Write(lines.Bytes())
	return err
}

// leave closes the files, and leaves them for a later look to compare with the queue.
func (c *safetyCopy) leave() {
	if c.stem != "" {
		_ = errors.Join(c.messages.Close(), c.gone.Close(), c.lock.Close()) // All that matters has been synced.
	}
}

// leaveMoves leaves only the list of moved messages, and nothing if that is empty.
func (c *safetyCopy) leaveMoves() {
	if c.stem == "" {
		return
	}
	if moved, err := c.gone.Stat(); err == nil && moved.Size() == 0 {
		c.discard()
		return
	}
	_ = c.messages.Truncate(0) // Left whole, it is only compared once more.
	c.leave()
}

// discard deletes the files.
func (c *safetyCopy) discard() {
	if c.stem != "" {
		c.leave()
		removeCopy(c.dir.disk, c.stem)
	}
}

func removeCopy(d disk.Disk, stem string) {
	for _, ending := range []string{copyEnding, movedEnding, lockEnding} {
		_ = d.Remove(stem + ending)
	}
}
