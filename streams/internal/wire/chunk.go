package wire

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	chunkHeader = 48
	batchHeader = 11
	batchFlag   = 0x80
	// maxBatch bounds a batch once it is decompressed.
	maxBatch = 256 << 20
)

// Chunk is messages that the broker wrote together, at consecutive offsets.
type Chunk struct {
	First, Count int64
	WrittenAt    time.Time

	kind          byte
	data, trailer []byte
	checksum      uint32
}

// Last is the offset of the last message.
func (c Chunk) Last() int64 { return c.First + c.Count - 1 }

func parseChunk(b []byte) (Chunk, error) {
	if len(b) < chunkHeader {
		return Chunk{}, errMalformed
	}
	c := Chunk{
		kind:      b[1],
		Count:     int64(be.Uint32(b[4:])),
		WrittenAt: time.UnixMilli(int64(be.Uint64(b[8:]))),
		First:     int64(be.Uint64(b[24:])),
		checksum:  be.Uint32(b[32:]),
	}
	size := int64(be.Uint32(b[36:]))
	if c.Count == 0 || size > int64(len(b)-chunkHeader) {
		return Chunk{}, errMalformed
	}
	// A subscription to every chunk is also sent the filter before the data, and the trailer after it.
	rest := b[chunkHeader:]
	if filter, trailer := int64(b[44]), int64(be.Uint32(b[40:])); int64(len(rest)) == filter+size+trailer {
		rest = rest[filter:]
	}
	c.data, c.trailer = rest[:size], rest[size:]
	return c, nil
}

// Entry is one stored message, or the reason why its bytes cannot be had.
type Entry struct {
	Offset int64
	Data   []byte
	Err    error
}

var (
	errChecksum = errors.New("its chunk fails the checksum")
	errShort    = errors.New("its chunk or batch ends before it")
)

// Entries yields every offset of the chunk from one on, in order.
func (c Chunk) Entries(from int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		rest, fault := c.data, error(nil)
		if crc32.ChecksumIEEE(rest) != c.checksum {
			fault = errChecksum
		}
		for offset := c.First; offset <= c.Last(); {
			// A run is a lone message or a batch, as messages that each follow their length.
			count := int64(1)
			var run []byte
			err := fault
			switch {
			case fault != nil:
			case len(rest) >= batchHeader && rest[0]&batchFlag != 0:
				head := rest[:batchHeader]
				count = int64(be.Uint16(head[1:]))
				run, rest, err = sized(rest[batchHeader-4:])
				if err == nil && offset+count > from {
					run, err = decompress(head[0]>>4&7, run, be.Uint32(head[3:]))
				}
			default:
				run = rest
				_, rest, _ = sized(rest)
			}
			for end := min(offset+count, c.Last()+1); offset < end; offset++ {
				var data []byte
				if err == nil {
					data, run, err = sized(run)
				}
				if offset >= from && !yield(Entry{offset, data, err}) {
					return
				}
			}
		}
	}
}

// sized splits off the bytes that a length announces.
func sized(b []byte) (item, rest []byte, err error) {
	if len(b) < 4 || int64(be.Uint32(b)) > int64(len(b)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(be.Uint32(b))
	return b[4:end], b[end:], nil
}

func decompress(codec byte, packed []byte, size uint32) (_ []byte, err error) {
	if codec == 0 {
		return packed, nil
	}
	if size > maxBatch {
		return nil, fmt.Errorf("its batch unpacks to more than %d MiB", maxBatch>>20)
	}
	var r io.Reader = bytes.NewReader(packed)
	switch codec {
	case 1:
		r, err = gzip.NewReader(r)
	case 2:
		r = snappy.NewReader(r)
	case 3:
		r = lz4.NewReader(r)
	case 4:
		var d *zstd.Decoder
		if d, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBatch)); err == nil {
			defer d.Close()
			r = d
		}
	default:
		err = fmt.Errorf("compression %d is not known", codec)
	}
	plain := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(r, plain)
	}
	if err != nil {
		return nil, fmt.Errorf("its batch does not decompress: %s", err.Error()) // Not wrapped: io.EOF here is no end of stream.
	}
	return plain, nil
}
