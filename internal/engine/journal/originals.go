package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

// No guard can foresee every queue that is deleted, or every consumer that swallows a message. So a run keeps
// the whole of each message that it takes. They lie beside the journal, in compressed archives that grow by
// frames, and the journal says which frame has which entry.

// Shelf says how long an original is kept.
type Shelf uint8

const (
	// Evictable originals have a copy in some queue. They go when they are old, or to make room.
	Evictable Shelf = iota
	// Lasting originals may be the only copy, as after a discard or an edit. They stay as long as the journal.
	Lasting
	shelves
)

// Original is the message of an entry, as it was taken from its source.
type Original struct {
	Entry   int
	Message *message.Message
	Shelf   Shelf
}

// Frame is a part of an archive that can be decompressed by itself. It has a record for each of the Entries.
type Frame struct {
	Shelf   Shelf `json:"shelf"`
	At      int64 `json:"at"`
	Size    int64 `json:"size"`
	Entries []int `json:"entries"`
	// Sum is its CRC-32, or 0 if that was not recorded. A machine that dies can leave a frame in the team's record
	// that no journal names, and whoever resumes the run may write another of the same size in the same place.
	Sum uint32 `json:"sum,omitempty"`
}

func (f Frame) isDamaged() bool {
	const farthest = 1 << 44
	return f.Shelf >= shelves || f.At < 0 || f.At > farthest || f.Size < 0 || f.Size > largestFrame || slices.ContainsFunc(f.Entries, func(n int) bool { return n < 0 })
}

// frameText is how much text a frame gets before the next begins, which bounds the memory of a writer and a reader.
const frameText = 1 << 20

// largestFrame is above the text of the largest message that a broker takes.
const largestFrame = 1 << 30

// newCompressor and newDecompressor can fail only for an option.
func newCompressor() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(frameText), zstd.WithEncoderConcurrency(2))
	return e
}

func newDecompressor() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestFrame))
	return d
}

const (
	evictableFolder = "originals"
	archiveEnding   = ".jsonl.zst"
)

func (s *Store) originalsPath(run string, shelf Shelf) string {
	if shelf == Lasting {
		return s.pathOf(runFolder, run+archiveEnding)
	}
	return s.pathOf(evictableFolder, run+archiveEnding)
}

// keeper writes one run's originals. Its Writer calls it from one goroutine at a time.
type keeper struct {
	store *Store
	run   string
	// files are nil until they are needed, and ends are their lengths.
	files [shelves]*appendFile
	ends  [shelves]int64
	// overCap means that no more evictable originals fit.
	overCap bool
}

// frameBuffer is where a frame is made. A run over many queues has a keeper for each, and they share a few of these.
type frameBuffer struct{ text, frame []byte }

var frameBuffers = sync.Pool{New: func() any { return new(frameBuffer) }}

// keep puts originals on disk, and returns the frames that have them.
func (k *keeper) keep(originals []Original) (frames []Frame, err error) {
	buffer, _ := frameBuffers.Get().(*frameBuffer)
	defer frameBuffers.Put(buffer)
	for shelf := range shelves {
		before := len(frames)
		var entries []int
		for i, o := range originals {
			if o.Shelf == shelf && k.keeps(shelf) {
				buffer.text = append(archive.AppendRecord(buffer.text, o.Message), '\n')
				entries = append(entries, o.Entry)
			}
			if len(entries) > 0 && (len(buffer.text) >= frameText || i == len(originals)-1) {
				if frames, err = k.writeFrame(buffer, frames, shelf, entries); err != nil {
					return nil, err
				}
				entries = nil
			}
		}
		if len(frames) > before {
			if err := k.files[shelf].sync(); err != nil {
				return nil, err
			}
		}
	}
	return frames, nil
}

func (k *keeper) keeps(shelf Shelf) bool {
	return shelf == Lasting || k.store.keeping.Originals > 0 && !k.overCap
}

// writeFrame compresses the text so far, and adds its frame to the list unless it is past the cap.
func (k *keeper) writeFrame(buffer *frameBuffer, frames []Frame, shelf Shelf, entries []int) ([]Frame, error) {
	buffer.frame = k.store.compressor().EncodeAll(buffer.text, buffer.frame[:0])
	buffer.text = buffer.text[:0]
	size := int64(len(buffer.frame))
	if shelf == Evictable && !k.store.makeRoom(size) {
		k.overCap = true
		return frames, nil
	}
	if err := k.open(shelf); err != nil {
		return nil, err
	}
	if err := k.files[shelf].write(buffer.frame); err != nil {
		return nil, err
	}
	frames = append(frames, Frame{Shelf: shelf, At: k.ends[shelf], Size: size, Entries: entries, Sum: crc32.ChecksumIEEE(buffer.frame)})
	k.ends[shelf] += size
	return frames, nil
}

// open gives the file the length that the journal knows of. A kill can leave a frame more, or half of one.
func (k *keeper) open(shelf Shelf) error {
	if k.files[shelf] != nil {
		return nil
	}
	path := k.store.originalsPath(k.run, shelf)
	file, err := openAppendFile(k.store.disk, path, os.O_CREATE)
	if err != nil {
		return err
	}
	k.files[shelf] = file
	return errors.Join(file.syncName(), disk.Truncate(k.store.disk, path, k.ends[shelf]))
}

func (k *keeper) openFiles() []*appendFile {
	return slices.DeleteFunc(slices.Clone(k.files[:]), func(f *appendFile) bool { return f == nil })
}

// frameReader finds originals by their entries' numbers.
type frameReader struct {
	store  *Store
	run    string
	frames []Frame
	// frameOf has, for each entry, the place of its frame in frames, counted from 1.
	frameOf []int32
	// isShared means that the run is in a team's record, so that another machine may have written some of its frames.
	isShared bool

	files [shelves]disk.File
	// open has the records of the frame that was last read from each file.
	open [shelves]struct {
		number  int32
		records [][]byte
	}
}

// add takes in a frame of a journal that has so many entries by then.
func (r *frameReader) add(f Frame, entries int) {
	r.frames = append(r.frames, f)
	r.frameOf = append(r.frameOf, make([]int32, entries-len(r.frameOf))...)
	for _, entry := range f.Entries {
		if entry < entries {
			r.frameOf[entry] = int32(len(r.frames))
		}
	}
}

// openFiles opens the archives now, so that an eviction cannot take one away part-way. A missing one is no error.
func (r *frameReader) openFiles() error {
	for shelf := range shelves {
		file, err := disk.Open(r.store.disk, r.store.originalsPath(r.run, shelf))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		r.files[shelf] = file
	}
	return nil
}

func (r *frameReader) isLasting(entry int) bool {
	return r.has(entry) && r.frames[r.frameOf[entry]-1].Shelf == Lasting
}

func (r *frameReader) has(entry int) bool { return entry < len(r.frameOf) && r.frameOf[entry] > 0 }

// record returns an entry's original as an archive record, or nil if it was not kept or has been evicted.
func (r *frameReader) record(entry int) ([]byte, error) {
	if !r.has(entry) {
		return nil, nil
	}
	number := r.frameOf[entry]
	f := r.frames[number-1]
	file, open := r.files[f.Shelf], &r.open[f.Shelf]
	if file == nil && f.Shelf == Evictable {
		return nil, nil
	}
	if open.number != number {
		if r.isShared && !hasFrame(file, f) {
			return nil, nil
		}
		records, err := r.store.readFrame(file, f)
		if err != nil {
			return nil, fmt.Errorf("the originals in %s cannot be read: %w", r.store.originalsPath(r.run, f.Shelf), err)
		}
		open.number, open.records = number, records
	}
	return open.records[slices.Index(f.Entries, entry)], nil
}

func (s *Store) readFrame(file disk.File, f Frame) (records [][]byte, err error) {
	if file == nil {
		return nil, fs.ErrNotExist
	}
	frame := make([]byte, f.Size)
	if _, err := file.ReadAt(frame, f.At); err != nil {
		return nil, err
	}
	return s.decodeFrame(frame, f)
}

func (s *Store) decodeFrame(frame []byte, f Frame) (records [][]byte, err error) {
	if int64(len(frame)) != f.Size || !bytes.HasPrefix(frame, []byte(frameMagic)) {
		return nil, fmt.Errorf("there is no frame of %d bytes at byte %d", f.Size, f.At)
	}
	if f.Sum != 0 && crc32.ChecksumIEEE(frame) != f.Sum {
		return nil, fmt.Errorf("the frame at byte %d has another checksum", f.At)
	}
	text, err := s.decompressor().DecodeAll(frame, nil)
	records = slices.Collect(bytes.Lines(text))
	if err == nil && len(records) != len(f.Entries) {
		err = fmt.Errorf("the frame at byte %d has %d of its %d records", f.At, len(records), len(f.Entries))
	}
	return records, err
}

func (r *frameReader) close() {
	for _, file := range r.files {
		if file != nil {
			_ = file.Close()
		}
	}
}
