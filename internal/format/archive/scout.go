package archive

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxRecord leaves room for the largest body that RabbitMQ 3.13 accepts by default, fully escaped.
const maxRecord = 1 << 30

var errRecordTooLong = errors.New("the record is larger than 1 GiB, which no message is: look for a missing quote or brace there, or take the line out")

// A scout reads a file a second time, ahead of its reader, to learn how long a record is without
// keeping any of it. It only moves forwards, so a file is read twice at most.
type scout struct {
	text *bufio.Reader
	// offset is how much of the text has been passed.
	offset int64
}

// measure returns the length of the record that starts at an offset, or of what the file has of it.
func (s *scout) measure(start int64) (int, error) {
	if start < s.offset {
		return 0, errors.New("the file changed while it was being read")
	}
	if _, err := io.CopyN(io.Discard, s.text, start-s.offset); err != nil {
		return 0, err
	}
	s.offset = start
	var record recordEnd
	for s.offset-start <= maxRecord {
		if record.found {
			return int(s.offset - start), nil
		}
		chunk, err := s.text.Peek(s.text.Size())
		if len(chunk) == 0 && errors.Is(err, io.EOF) {
			return int(s.offset - start), nil
		} else if len(chunk) == 0 {
			return 0, err
		}
		passed, _ := s.text.Discard(record.scan(chunk)) // They are in the buffer.
		s.offset += int64(passed)
	}
	return 0, errRecordTooLong
}

// recordEnd looks for the brace that closes a JSON object, in text that comes in pieces.
type recordEnd struct {
	depth             int
	inString, escaped bool
	found             bool
}

// scan returns how many bytes of chunk belong to the object.
func (e *recordEnd) scan(chunk []byte) int {
	if e.inString && !e.escaped && bytes.IndexByte(chunk, '"') < 0 && chunk[len(chunk)-1] != '\\' {
		return len(chunk)
	}
	for i, b := range chunk {
		switch {
		case e.escaped:
			e.escaped = false
		case b == '"':
			e.inString = !e.inString
		case e.inString:
			e.escaped = b == '\\'
		case b == '{':
			e.depth++
		case b == '}':
			e.depth--
			if e.depth == 0 {
				e.found = true
				return i + 1
			}
		}
	}
	return len(chunk)
}
