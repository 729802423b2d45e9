package payload

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

type compression struct {
	name   string
	magic  []string
	reader func(io.Reader) (io.ReadCloser, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

var compressions = []compression{
	{
		name:   "gzip",
		magic:  []string{"\x1f\x8b\x08"},
		reader: newGzipReader,
		writer: func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	},
	{
		name:   "zlib",
		magic:  []string{"\x78\x01", "\x78\x9c", "\x78\xda"},
		reader: zlib.NewReader,
		writer: func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil },
	},
	{
		name:   "deflate",
		reader: func(r io.Reader) (io.ReadCloser, error) { return flate.NewReader(r), nil },
		writer: func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) },
	},
	{
		name:  "zstd",
		magic: []string{"\x28\xb5\x2f\xfd"},
		reader: func(r io.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxSize))
			return d.IOReadCloser(), err
		},
		writer: func(w io.Writer) (io.WriteCloser, error) {
			return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
		},
	},
	{
		name:   "bzip2",
		reader: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
		writer: func(io.Writer) (io.WriteCloser, error) { return nil, errors.New("bzip2 can be read but not written") },
	},
}

// gzipReaders are used again, as making one costs more than reading a small body with it.
var gzipReaders = sync.Pool{New: func() any { return new(gzipReader) }}

type gzipReader struct{ gzip.Reader }

func newGzipReader(r io.Reader) (io.ReadCloser, error) {
	reader := gzipReaders.Get().(*gzipReader)
	return reader, reader.Reset(r)
}

func (r *gzipReader) Close() error {
	gzipReaders.Put(r)
	return nil
}

// celeryCompressions are the values of Celery's compression header. Its "gzip" is zlib.
var celeryCompressions = map[string]string{"application/x-gzip": "zlib", "application/zstd": "zstd", "application/x-bz2": "bzip2"}

func isCompression(name string) bool {
	return slices.ContainsFunc(compressions, func(c compression) bool { return c.name == name })
}

func (s *source) decompress() (found bool, err error) {
	c := s.compressedWith()
	if c == nil {
		return false, nil
	}
	r, err := c.reader(bytes.NewReader(s.data))
	if err == nil {
		defer r.Close()
		err = s.peelReader(c.name, r, s.mostExpanded, c.compress)
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = budget.TooLarge(MaxSize)
	}
	if err != nil {
		return true, fmt.Errorf(CannotRead+"%s: %w", c.name, err)
	}
	s.compression = ""
	return true, nil
}

func (s *source) compressedWith() *compression {
	// zlib's two bytes are too few to outvote a binary content type: 78 01 is valid protobuf.
	binary := s.compression == "" && (s.declaresProtobuf() || s.declaresAvro() || s.declares("cbor"))
	for i, c := range compressions {
		if slices.ContainsFunc(c.magic, s.startsWith) && (c.name != "zlib" || !binary) {
			return &compressions[i]
		}
	}
	name := s.compression
	if name == "deflate" && s.startsWith("\x78\x5e") {
		// Most publishers mean zlib by "deflate". This header is no magic by itself, as it reads "x^".
		name = "zlib"
	}
	for i, c := range compressions {
		if c.name == name && len(s.data) > 0 {
			return &compressions[i]
		}
	}
	return nil
}

func (c *compression) compress(data []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := c.writer(&out)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}
