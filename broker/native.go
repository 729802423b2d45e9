package broker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/system/wait"
)

// This file is the connection over AMQP 1.0, for the messages that only that protocol carries whole.
//
// go-amqp decodes each message, and encodes it anew: a symbol becomes a string, a null body is lost, and a map's order is
// random. So it is never shown one. Each payload is wrapped in a data section on its way from the socket, and a
// payload that is sent takes the place of what the library would have encoded.

// ErrNoNative means that the broker does not speak AMQP 1.0 on its AMQP port.
var ErrNoNative = errors.New("the broker does not speak AMQP 1.0")

// ErrNoRoomForNative is a limit on connections. It is no lost connection: the others still work, and connecting anew would not help.
var ErrNoRoomForNative = errors.New("the broker allows no further connection, and with AMQP 1.0 a change needs up to 6")

// linksPerSession is below the broker's default limit of 256.
const linksPerSession = 200

type nativeConnection struct {
	line
	conn *native.Conn

	mu       sync.Mutex
	sessions []*nativeSession
}

type nativeSession struct {
	*native.Session
	// links is guarded by the connection's mu.
	links int
}

// dialNative connects to the node that answered last, which is that of the hold or the publisher that asks. Like dial, it
// waits for room under a limit on connections.
//
// At that limit the broker may hang up before it has said why, which looks like a lost connection. Over AMQP 0-9-1 it
// always says why, so that is asked last.
func (c *Client) dialNative(ctx context.Context, role string) (*nativeConnection, error) {
	patience := limitPatience
	if c.foundNoRoom.Swap(false) {
		patience /= 8 // Otherwise each of many queues would wait in vain.
	}
	for late := range wait.Poll(ctx, limitPause, patience) {
		n, err := c.dialNativeOnce(ctx, role)
		if !isNotAllowed(err) && (c.IsUnrationed() || !errors.Is(err, ErrLost)) {
			return n, err
		}
		if c.makeRoom(); !late {
			continue
		}
		conn, plainErr := c.dialAny(ctx, role)
		if plainErr == nil {
			conn.close()
		} else if isNotAllowed(plainErr) {
			c.foundNoRoom.Store(true)
			err = fmt.Errorf("%w: close other clients, or raise max-connections for vhost %q or user %q", ErrNoRoomForNative, c.cfg.Vhost, c.cfg.User)
		}
		return nil, err
	}
	return nil, ctx.Err()
}

func (c *Client) dialNativeOnce(ctx context.Context, role string) (*nativeConnection, error) {
	login := native.SASLTypeExternal("")
	if !c.cfg.External {
		password, err := c.cfg.Password(ctx)
		if err != nil {
			return nil, err
		}
		login = native.SASLTypePlain(c.cfg.User, password)
	}
	address := c.cfg.Addresses[c.node.Load()]
	raw, stream, done, err := c.connect(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrLost, address, err)
	}
	defer done()
	frames := &wrappedFrames{in: bufio.NewReaderSize(stream, socketBuffer)}
	n := &nativeConnection{line: line{socket: newSocket(raw, stream, frames), timeout: c.cfg.Timeout, waits: c.cfg.Waits}}
	name := c.cfg.Name + ": " + role
	n.conn, err = native.NewConn(context.WithoutCancel(ctx), nativeSocket{raw, n.socket}, &native.ConnOptions{
		SASLType: login, HostName: "vhost:" + c.cfg.Vhost, IdleTimeout: heartbeat, MaxFrameSize: frameMax, WriteTimeout: -1,
		Properties: map[string]any{"product": "acemq-tui", "connection_name": name},
	})
	if err == nil {
		// The broker opens a connection that it is going to refuse, and then closes it.
		err = n.call(n.addSession)
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, ErrNoNative):
		err = ErrNoNative
	default:
		err = fmt.Errorf("connecting over AMQP 1.0: %w", translate(err))
	}
	n.abort()
	return nil, err
}

func (n *nativeConnection) addSession() error {
	session, err := n.conn.NewSession(context.Background(), nil)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sessions = append(n.sessions, &nativeSession{Session: session})
	return nil
}

// roomForLink returns a session in which it has counted one more link.
func (n *nativeConnection) roomForLink() (*nativeSession, error) {
	for {
		n.mu.Lock()
		for _, session := range n.sessions {
			if session.links < linksPerSession {
				session.links++
				n.mu.Unlock()
				return session, nil
			}
		}
		n.mu.Unlock()
		if err := n.addSession(); err != nil {
			return nil, err
		}
	}
}

func (n *nativeConnection) noteDetached(session *nativeSession) {
	n.mu.Lock()
	defer n.mu.Unlock()
	session.links--
}

// close says goodbye, but does not wait long for a broker that is blocked or gone.
func (n *nativeConnection) close() {
	defer time.AfterFunc(closeTimeout, n.abort).Stop()
	_ = n.conn.Close()
	n.abort()
}

// replyCodes are those that AMQP 0-9-1 has for the same refusals.
var replyCodes = map[native.ErrCond]int{
	native.ErrCondUnauthorizedAccess:    amqp.AccessRefused,
	native.ErrCondNotFound:              amqp.NotFound,
	native.ErrCondResourceDeleted:       amqp.NotFound,
	native.ErrCondResourceLocked:        amqp.ResourceLocked,
	native.ErrCondPreconditionFailed:    amqp.PreconditionFailed,
	native.ErrCondInvalidField:          amqp.PreconditionFailed,
	native.ErrCondDecodeError:           amqp.PreconditionFailed,
	native.ErrCondMessageSizeExceeded:   amqp.PreconditionFailed,
	native.ErrCondNotAllowed:            amqp.NotAllowed,
	native.ErrCondResourceLimitExceeded: amqp.NotAllowed,
}

// translateNative is translate for any error that is not of the AMQP 0-9-1 library.
func translateNative(err error) error {
	reply, _ := errors.AsType[*native.Error](err)
	if e, ok := errors.AsType[*native.ConnError](err); ok {
		reply = e.RemoteErr
	} else if e, ok := errors.AsType[*native.SessionError](err); ok {
		reply = e.RemoteErr
	} else if e, ok := errors.AsType[*native.LinkError](err); ok {
		reply = e.RemoteErr
	}
	if reply == nil {
		return fmt.Errorf("%w: %w", ErrLost, err)
	}
	// A failure of the broker's own comes with a dump of its state, messages and all.
	reason, _, _ := strings.Cut(reply.Description, "\n")
	if reply.Condition == native.ErrCondInternalError && strings.HasPrefix(reason, "Session error") {
		return &Refusal{Code: amqp.InternalError, Reason: "INTERNAL_ERROR"}
	}
	if code, refused := replyCodes[reply.Condition]; refused {
		return &Refusal{Code: code, Reason: reason}
	}
	return fmt.Errorf("%w: %s", ErrLost, cmp.Or(reason, string(reply.Condition)))
}

// nativeSocket is a socket as go-amqp wants it. The socket keeps its own deadline for reading, and a request that
// waits too long has it cut. Told to have no deadline for writing, the library would give its heartbeats one that has passed.
type nativeSocket struct {
	net.Conn
	socket *socket
}

func (s nativeSocket) Read(p []byte) (int, error)     { return s.socket.Read(p) }
func (s nativeSocket) Write(p []byte) (int, error)    { return s.socket.Write(p) }
func (s nativeSocket) Close() error                   { return s.socket.Close() }
func (nativeSocket) SetReadDeadline(time.Time) error  { return nil }
func (nativeSocket) SetWriteDeadline(time.Time) error { return nil }

// wrappedFrames passes frames on with each transfer's payload in a data section.
type wrappedFrames struct {
	in     *bufio.Reader
	ready  []byte
	buffer []byte
}

func (f *wrappedFrames) mayWait() bool { return len(f.ready) == 0 }

func (f *wrappedFrames) Read(p []byte) (int, error) {
	if len(f.ready) == 0 {
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}

// next reads a frame, or the protocol's header, which is as long as a frame's head.
func (f *wrappedFrames) next() error {
	const headSize = 8
	head, err := f.in.Peek(headSize)
	if err != nil {
		return err
	}
	size, bodyAt := int(binary.BigEndian.Uint32(head)), int(head[4])*4
	switch isHeader := string(head[:4]) == "AMQP"; {
	case isHeader && string(head[5:]) != "\x01\x00\x00":
		return ErrNoNative
	case isHeader:
		size, bodyAt = headSize, headSize
	case size > frameMax || bodyAt < headSize || bodyAt > size:
		return errors.New("the broker sent a malformed frame")
	}
	f.buffer = append(f.buffer[:0], make([]byte, size)...)
	if _, err := io.ReadFull(f.in, f.buffer); err != nil {
		return err
	}
	if body := amqp10.WrapTransfer(f.buffer[bodyAt:]); len(body) != size-bodyAt {
		f.buffer = append(f.buffer[:bodyAt], body...)
		binary.BigEndian.PutUint32(f.buffer, uint32(len(f.buffer)))
	}
	f.ready = f.buffer
	return nil
}

// encodeBuffer is the buffer into which go-amqp has a value encode itself. Its type is not exported.
type encodeBuffer interface {
	Reset()
	Append([]byte)
}

// verbatim encodes itself as these bytes and nothing else. The buffer has only the one message, of which
// the library has written no more than the head of the value section.
type verbatim[B encodeBuffer] []byte

func (v verbatim[B]) Marshal(buffer B) error {
	buffer.Reset()
	buffer.Append(v)
	return nil
}

// sendable returns a message that the library sends as payload. marshal only lends its parameter's type.
func sendable[B encodeBuffer](_ func(*native.Message, B) error, payload []byte) *native.Message {
	return &native.Message{Value: verbatim[B](payload)}
}
