package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

// The index says which journals a question has to read. It is an append-only file that gets a line when a run
// starts and another when it has finished. Every process keeps it in memory, and reads the new lines before each question.
//
// The journals remain the only truth, so the index is neither synced nor locked, and can be deleted at any time.
// A process also lists the folder of journals: when it starts, when the index has been replaced, and again after
// each listInterval. That finds the journals for which there is no line, because an earlier release wrote them,
// or a kill or a power cut came before the line. It adds those to the index.

const (
	indexName    = "index-1"
	listInterval = time.Second
)

// indexEntry is what is known of a run without opening its journal.
type indexEntry struct {
	run string
	// topics is empty if the header cannot be read. Such an entry is never written to the index.
	topics []topicKey
	// finalSize is the journal's size once nothing more will be written to it, and until then 0.
	// originals is then the size of the run's evictable originals.
	finalSize, originals int64
	// absent means that the journal is not in the folder.
	absent bool
	// read is the journal as this process last read it, if it has.
	read *summaryAt
}

// index is the file as this process knows it. The Store's mutex guards it.
type index struct {
	disk disk.Disk
	path string

	entries map[string]*indexEntry
	// byTopic has the entries in the order of their first lines. The list of everything has them all.
	byTopic map[topicKey][]*indexEntry
	// unknown are the entries that had no topics when they were added.
	unknown []*indexEntry

	// file is the one that has been read, up to offset, in which there were so many lines.
	file   fs.FileInfo
	offset int64
	lines  int
	// listed is when the folder was last listed, and had so many journals. The zero time has it listed before the next question.
	listed   time.Time
	journals int
}

// appendLine adds an entry as "run finalSize originals topic... checksum". The line starts with a newline too,
// which ends whatever a full disk or a power cut has torn.
func (e *indexEntry) appendLine(text []byte) []byte {
	line := fmt.Appendf(nil, "%s %x %x", e.run, e.finalSize, e.originals)
	for _, key := range e.topics {
		line = fmt.Appendf(line, " %x", key)
	}
	return fmt.Appendf(text, "\n%s %08x\n", line, crc32.ChecksumIEEE(line))
}

// parseLine returns nil for a line that is not whole.
func parseLine(line []byte) *indexEntry {
	end := bytes.LastIndexByte(line, ' ')
	sum, err := strconv.ParseUint(string(line[end+1:]), 16, 32)
	if end < 0 || err != nil || uint32(sum) != crc32.ChecksumIEEE(line[:end]) {
		return nil
	}
	run, rest, _ := bytes.Cut(line[:end], []byte(" "))
	numbers := make([]topicKey, 0, 4)
	for field := range bytes.SplitSeq(rest, []byte(" ")) {
		n, _ := strconv.ParseUint(string(field), 16, 64) // The checksum vouches for it.
		numbers = append(numbers, topicKey(n))
	}
	if len(numbers) < 3 {
		return nil
	}
	return &indexEntry{run: string(run), finalSize: int64(numbers[0]), originals: int64(numbers[1]), topics: numbers[2:]}
}

// put takes in the latest word on a run, and returns the run's entry.
func (x *index) put(latest *indexEntry) *indexEntry {
	e, isKnown := x.entries[latest.run]
	for _, key := range latest.topics {
		if !isKnown || !slices.Contains(e.topics, key) {
			x.byTopic[key] = append(x.byTopic[key], cmp.Or(e, latest))
		}
	}
	if isKnown {
		e.topics, e.finalSize, e.originals, e.absent = latest.topics, latest.finalSize, latest.originals, false
		return e
	}
	x.entries[latest.run] = latest
	x.byTopic[everything] = append(x.byTopic[everything], latest)
	if len(latest.topics) == 0 {
		x.unknown = append(x.unknown, latest)
	}
	return latest
}

// catchUp reads the lines that are new. An index that cannot be read is as good as none: the folder is listed instead.
func (x *index) catchUp() {
	info, err := x.disk.Stat(x.path)
	replaced := x.file != nil && (err != nil || !x.disk.SameFile(x.file, info) || info.Size() < x.offset)
	if replaced || x.entries == nil {
		*x = index{disk: x.disk, path: x.path, entries: map[string]*indexEntry{}, byTopic: map[topicKey][]*indexEntry{}}
	}
	if err == nil && info.Size() > x.offset {
		err = x.readLines(info)
	}
	if err != nil && !isMissing(err) {
		x.listed = time.Time{}
	}
}

func (x *index) readLines(info fs.FileInfo) error {
	file, err := disk.Open(x.disk, x.path)
	if err != nil {
		return err
	}
	defer file.Close()
	text := make([]byte, info.Size()-x.offset)
	if _, err := file.ReadAt(text, x.offset); err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1] // Another process may be writing the rest.
	if len(x.entries) == 0 {
		x.entries = make(map[string]*indexEntry, bytes.Count(text, []byte("\n"))/2)
	}
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		if e := parseLine(line); e != nil {
			x.lines++
			x.put(e)
		}
	}
	x.file, x.offset = info, x.offset+int64(len(text))
	return nil
}

// append writes the lines of some entries. It needs no lock. If another process replaces the file meanwhile,
// the lines are lost with it, but then every process lists the folder, where their journals already are.
func (x *index) append(entries ...*indexEntry) error {
	file, err := x.disk.OpenFile(x.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	return errors.Join(writeLines(file, entries), file.Close())
}

func writeLines(w io.Writer, entries []*indexEntry) error {
	var text []byte
	for _, e := range entries {
		if len(e.topics) > 0 && !e.absent {
			text = e.appendLine(text)
		}
	}
	_, err := w.Write(text)
	return err
}

// compact rewrites the file once many of its lines are of no more use.
func (x *index) compact() {
	if x.lines < x.journals+x.journals/4+1000 {
		return
	}
	if draft, err := disk.NewDraft(x.disk, x.path, disk.Unsynced); err == nil {
		defer draft.Abort()
		if writeLines(draft, x.byTopic[everything]) == nil {
			_ = draft.Commit() // The old file serves as well.
		}
	}
}

// isMissing is also true of a path that leads through a file.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// refresh brings the index up to date. The caller has s.mu.
func (s *Store) refresh() error {
	x := &s.index
	x.catchUp()
	if time.Since(x.listed) < listInterval {
		return nil
	}
	began := time.Now()
	files, err := s.disk.ReadDir(filepath.Join(s.dir, runFolder))
	if err != nil && !isMissing(err) {
		return fmt.Errorf("the history cannot be read: %w; mend that folder, or point XDG_STATE_HOME elsewhere to go on without it", err)
	}
	for _, e := range x.byTopic[everything] {
		e.absent = true
	}
	var unindexed []string
	x.journals = 0
	for _, file := range files {
		run, isJournal := strings.CutSuffix(file.Name(), extension)
		if e := x.entries[run]; isJournal && e != nil && len(e.topics) > 0 {
			e.absent = false
			x.journals++
		} else if isJournal && !strings.HasPrefix(run, ".") {
			unindexed = append(unindexed, run)
		}
	}
	s.addToIndex(unindexed)
	x.journals += len(unindexed)
	x.listed = began
	return nil
}

// addToIndex reads journals that have no line, and adds them oldest first.
func (s *Store) addToIndex(runs []string) {
	var found []*summaryAt
	for _, run := range runs {
		if read := s.readSummary(run, nil); read != nil {
			found = append(found, read)
		}
	}
	slices.SortStableFunc(found, func(a, b *summaryAt) int { return a.Started.Compare(b.Started) })
	var added []*indexEntry
	for _, read := range found {
		e := s.index.put(s.entryOf(read))
		e.read = read
		if len(e.topics) > 0 {
			added = append(added, e)
		}
	}
	if len(added) > 0 {
		_ = s.index.append(added...) // The next process reads them again.
	}
}

func (s *Store) entryOf(read *summaryAt) *indexEntry {
	e := &indexEntry{run: read.Run}
	if read.Format == format {
		e.topics = topicsOf(read.Header)
	}
	if read.err == nil && read.End.isFinal() {
		e.finalSize, e.originals = read.size, s.evictableSize(read.Run)
		e.topics = append(e.topics, causeTopicsOf(read.Summary)...)
	}
	return e
}

// announce tells the other processes of a journal that has been created or closed. If it cannot write the line, it
// deletes the index, which sends them to the folder.
func (s *Store) announce(h Header, end *End) error {
	read := &summaryAt{Summary: Summary{Header: h}}
	if end != nil && end.isFinal() {
		if info, err := s.disk.Stat(s.Path(h.Run)); err == nil {
			read.End, read.size = *end, info.Size()
		}
	}
	e := s.entryOf(read)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.index.append(e); err != nil && s.disk.Remove(s.index.path) != nil {
		return writeError(err)
	} else if err != nil {
		s.index.listed = time.Time{}
	}
	return nil
}
