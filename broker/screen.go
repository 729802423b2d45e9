package broker

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/acemq/acemq-tui/message"
)

// The AMQP library closes its connection at a message whose headers it cannot read. That message is then at the head
// of its queue again, and nothing behind it can ever be reached. A screen lies between the socket and the library,
// and replaces the properties of such a message with a mark. The stand-in can be held like any other message.

// The library's limits.
const (
	deepestField = 32
	mostFields   = 8192
)

const (
	frameHead          = 7
	contentHeaderFrame = 2
	frameEnd           = 0xCE
	// contentHead is the class, the weight and the size of the body, with which a content header begins.
	contentHead = 12

	hasContentType, hasEncoding, hasHeaders = 1 << 15, 1 << 14, 1 << 13

	standInHeader = "acemq-unreadable"
)

// standInMark differs in each process, so that no publisher can make a message pass for a stand-in.
var standInMark = rand.Text()

// PassUnreadable has the hold give a stand-in for a message whose headers cannot be read, and go on. Call it before
// Next. A stand-in lacks the message's properties, so it must never be published or settled.
func (h *Hold) PassUnreadable() { h.conn.screen.mostFrame.Store(int64(h.conn.Config.FrameSize)) }

// IsStandIn reports whether a message only stands in for one that could not be read.
func IsStandIn(m *message.Message) bool { return m.Headers.Text(standInHeader) == standInMark }

func newStandIn() *message.Message {
	return &message.Message{Headers: message.Table{standInHeader: message.String(standInMark)}}
}

// screen passes frames on. Until it has a mostFrame, it only keeps track of where they begin.
type screen struct {
	in        *bufio.Reader
	mostFrame atomic.Int64
	// rest is how much of the current frame is still in the input, and ready what has been read of it already.
	rest   int64
	ready  []byte
	buffer []byte
}

func (s *screen) Read(p []byte) (int, error) {
	if s.rest == 0 && len(s.ready) == 0 {
		if err := s.begin(); err != nil {
			return 0, err
		}
	}
	if len(s.ready) > 0 {
		n := copy(p, s.ready)
		s.ready = s.ready[n:]
		return n, nil
	}
	n, err := s.in.Read(p[:min(int64(len(p)), s.rest)])
	s.rest -= int64(n)
	return n, err
}

// mayWait reports whether the next Read can have to wait for the network.
func (s *screen) mayWait() bool {
	switch buffered := s.in.Buffered(); {
	case len(s.ready) > 0:
		return false
	case s.rest > 0 || buffered < frameHead:
		return s.rest == 0 || buffered == 0
	default:
		head, _ := s.in.Peek(frameHead)
		return head[0] == contentHeaderFrame && frameSize(head) > int64(buffered)
	}
}

func frameSize(head []byte) int64 { return frameHead + int64(binary.BigEndian.Uint32(head[3:])) + 1 }

// begin starts on the next frame.
func (s *screen) begin() error {
	head, err := s.in.Peek(frameHead)
	if err != nil {
		return err
	}
	size, most := frameSize(head), s.mostFrame.Load()
	if head[0] != contentHeaderFrame || most == 0 || size < frameHead+contentHead+1 {
		s.rest = size
		return nil
	}
	kept := min(size, most)
	if int64(cap(s.buffer)) < kept {
		s.buffer = make([]byte, kept)
	}
	frame := s.buffer[:kept]
	if _, err := io.ReadFull(s.in, frame); err != nil {
		return err
	}
	if _, err := s.in.Discard(int(size - kept)); err != nil {
		return err
	}
	s.ready = frame
	if size > most || !hasReadableHeaders(frame[frameHead+contentHead:size-1]) {
		s.ready = standIn(frame)
	}
	return nil
}

// standIn returns a content header for the same channel and body, with the mark as its only property.
func standIn(frame []byte) []byte {
	table := append([]byte{byte(len(standInHeader))}, standInHeader...)
	table = binary.BigEndian.AppendUint32(append(table, 'S'), uint32(len(standInMark)))
	table = append(table, standInMark...)

	out := append([]byte(nil), frame[:frameHead+contentHead]...)
	out = binary.BigEndian.AppendUint16(out, hasHeaders)
	out = append(binary.BigEndian.AppendUint32(out, uint32(len(table))), table...)
	binary.BigEndian.PutUint32(out[3:], uint32(len(out)-frameHead))
	return append(out, frameEnd)
}

func hasReadableHeaders(properties []byte) bool {
	if len(properties) < 2 {
		return false
	}
	flags, rest, ok := binary.BigEndian.Uint16(properties), properties[2:], true
	for _, flag := range [...]uint16{hasContentType, hasEncoding} {
		if flags&flag != 0 && ok {
			rest, ok = afterShortString(rest)
		}
	}
	if ok && flags&hasHeaders != 0 {
		_, ok = afterField('F', rest, 0)
	}
	return ok
}

func afterShortString(b []byte) (rest []byte, ok bool) {
	if len(b) == 0 || len(b) <= int(b[0]) {
		return nil, false
	}
	return b[1+int(b[0]):], true
}

// fixedSizes has one more than the size of each kind of field that has a fixed one.
var fixedSizes = [256]int{'V': 1, 't': 2, 'b': 2, 'B': 2, 's': 3, 'u': 3, 'I': 5, 'i': 5, 'f': 5, 'D': 6, 'l': 9, 'd': 9, 'T': 9}

// afterField skips one value, and reports whether the library could read it.
func afterField(kind byte, b []byte, depth int) (rest []byte, ok bool) {
	if size := fixedSizes[kind] - 1; size >= 0 {
		return b[min(size, len(b)):], size <= len(b)
	}
	if len(b) < 4 || int64(binary.BigEndian.Uint32(b)) > int64(len(b)-4) {
		return nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(b))
	switch kind {
	case 'S', 'x':
		return b[end:], true
	case 'F', 'A':
		return b[end:], depth <= deepestField && areReadable(b[4:end], kind == 'F', depth+1)
	}
	return nil, false
}

func areReadable(fields []byte, named bool, depth int) bool {
	ok := true
	for count := 1; len(fields) > 0 && ok; count++ {
		if named {
			fields, ok = afterShortString(fields)
		}
		if !ok || len(fields) == 0 || count > mostFields {
			return false
		}
		fields, ok = afterField(fields[0], fields[1:], depth)
	}
	return ok
}
