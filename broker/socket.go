package broker

import (
	"bufio"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const socketBuffer = 64 << 10

// socket saves the system calls that the AMQP library would make for every message: it reads in
// large blocks, and while corked it writes in them too.
type socket struct {
	raw    net.Conn
	frames frameReader
	// received counts bytes, which shows that a large message is still arriving.
	received atomic.Int64
	// failed means that the socket broke, or was cut from here, before the library closed it.
	failed, closed atomic.Bool
	// reading is locked by pause.
	reading sync.RWMutex

	mu    sync.Mutex
	out   *bufio.Writer
	corks int
}

// frameReader is what a library reads the broker's frames through.
type frameReader interface {
	io.Reader
	// mayWait reports whether the next Read can have to wait for the network.
	mayWait() bool
}

// newSocket writes to stream, which is raw or TLS over it. frames reads from that.
func newSocket(raw, stream net.Conn, frames frameReader) *socket {
	return &socket{raw: raw, frames: frames, out: bufio.NewWriterSize(stream, socketBuffer)}
}

// Read gives up on a peer that has missed its heartbeats. The library would do that itself, given
// SetReadDeadline, but by waking a goroutine for every frame.
func (s *socket) Read(p []byte) (int, error) {
	if s.frames.mayWait() {
		s.awaitResume()
		_ = s.raw.SetReadDeadline(time.Now().Add(silence)) // It fails only where the read will.
	}
	n, err := s.frames.Read(p)
	s.received.Add(int64(n))
	if err != nil {
		s.noteFailure()
	}
	return n, err
}

// pause keeps any more from being read off the network until resume is called, which must not wait for an answer.
func (s *socket) pause() (resume func()) {
	s.reading.Lock()
	return s.reading.Unlock
}

func (s *socket) awaitResume() {
	s.reading.RLock()
	defer s.reading.RUnlock()
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.out.Write(p)
	if err == nil && s.corks == 0 {
		err = s.out.Flush()
	}
	if err != nil {
		s.noteFailure()
	}
	return n, err
}

func (s *socket) noteFailure() {
	if !s.closed.Load() {
		s.failed.Store(true)
	}
}

// cork holds back what write writes, and sends it in as few packets as possible. write must not
// wait for an answer.
func (s *socket) cork(write func() error) error {
	s.mu.Lock()
	s.corks++
	s.mu.Unlock()

	err := write()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.corks--
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

// Close closes below any TLS, whose goodbye could block.
func (s *socket) Close() error {
	s.closed.Store(true)
	return s.raw.Close()
}
