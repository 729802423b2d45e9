// Package wire is the reading half of RabbitMQ's stream protocol: log in, ask for a stream's
// bounds, and receive its chunks as they are stored. It has no command that writes.
//
// rabbitmq-stream-go-client cannot do this job. It hands over messages only after its own decoder
// has emptied dead letters and turned -5 into 251, and a connection cut inside a compressed chunk
// panics in a goroutine of its own.
package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	keySubscribe      = 7
	keyDeliver        = 8
	keyCredit         = 9
	keyUnsubscribe    = 12
	keyMetadata       = 15
	keyMetadataUpdate = 16
	keyProperties     = 17
	keyHandshake      = 18
	keyAuthenticate   = 19
	keyTune           = 20
	keyOpen           = 21
	keyClose          = 22
	keyStats          = 28
	response          = 0x8000

	dialTimeout = 3 * time.Second
	// Until the login, a larger frame means that the port speaks another protocol.
	maxLoginFrame = 64 << 10
	maxFrame      = 1 << 30
)

var be = binary.BigEndian

// Code is the broker's refusal of a request.
type Code uint16

// The codes that callers act on.
const (
	codeOK       Code = 1
	NoSuchStream Code = 2
	NotAvailable Code = 6
	Refused      Code = 16
)

var codeNames = map[Code]string{
	NoSuchStream: "no such stream", NotAvailable: "the stream is not available on this node", Refused: "access refused",
	7: "login mechanism not offered", 8: "login refused", 11: "login allowed only from localhost", 12: "no access to the vhost",
}

func (c Code) Error() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return fmt.Sprintf("the broker answered with code %d", uint16(c))
}

// Login says where and how to connect.
type Login struct {
	Dial                                 func(ctx context.Context, network, address string) (net.Conn, error)
	Address, Vhost, User, Password, Name string
	// TLS is nil for a plain connection, and otherwise names its server.
	TLS      *tls.Config
	External bool
	// Timeout is how long the broker may be silent when it owes an answer.
	Timeout time.Duration
}

// Conn is one connection with at most one subscription. It starts no goroutine and is for one at
// a time. It stays on the address that it was given, whatever the broker advertises.
type Conn struct {
	raw, stream net.Conn
	in          *bufio.Reader
	timeout     time.Duration
	patience    time.Duration
	frameLimit  uint32
	request     uint32
	broken      bool
	advertised  string

	subscription subscription
}

// Dial connects and logs in.
func Dial(ctx context.Context, l Login) (*Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	raw, err := l.Dial(dialing, "tcp", l.Address)
	cancel()
	if err != nil {
		return nil, err
	}
	c := &Conn{raw: raw, stream: raw, timeout: l.Timeout, patience: l.Timeout, frameLimit: maxLoginFrame}
	if l.TLS != nil {
		c.stream = tls.Client(raw, l.TLS)
	}
	c.in = bufio.NewReaderSize(patient{c}, 64<<10)
	if err := c.guard(ctx, func() error { return c.logIn(l) }); err != nil {
		_ = raw.Close()
		return nil, err
	}
	c.frameLimit = maxFrame
	return c, nil
}

func (c *Conn) logIn(l Login) error {
	properties := appendStrings(be.AppendUint32(nil, 2), "product", "acemq-tui", "connection_name", l.Name)
	if _, err := c.call(keyProperties, properties); err != nil {
		return fmt.Errorf("no answer in the stream protocol: %w", err)
	}
	if _, err := c.call(keyHandshake, nil); err != nil {
		return err
	}
	mechanism, proof := "PLAIN", "\x00"+l.User+"\x00"+l.Password
	if l.External {
		mechanism, proof = "EXTERNAL", "\x00"
	}
	if _, err := c.call(keyAuthenticate, append(be.AppendUint32(appendStrings(nil, mechanism), uint32(len(proof))), proof...)); err != nil {
		return err
	}
	key, tune, err := c.receive()
	if err != nil {
		return err
	}
	if key != keyTune || len(tune) != 8 {
		return errMalformed
	}
	// No heartbeats: an idle connection has nobody to send them, and a waiting one asks for Oldest.
	clear(tune[4:])
	if err := c.send(keyTune|response, tune); err != nil {
		return err
	}
	opened, err := c.call(keyOpen, appendStrings(nil, l.Vhost))
	c.advertised = advertisedIn(opened)
	return err
}

// guard lets ctx cut the exchange short, and remembers whether the connection can be used again.
func (c *Conn) guard(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.raw.Close() })
	err := exchange()
	if !stop() {
		err = ctx.Err()
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("%s did not answer for %s", c.raw.RemoteAddr(), c.timeout)
	}
	c.broken = c.broken || err != nil
	return err
}

// Broken reports whether any call has failed, after which the connection is only good to Close.
func (c *Conn) Broken() bool { return c.broken }

// Close says goodbye without waiting for an answer.
func (c *Conn) Close() {
	c.timeout = 100 * time.Millisecond
	_ = c.ask(keyClose, appendStrings(be.AppendUint16(nil, uint16(codeOK)), "OK"))
	_ = c.raw.Close()
}

// call sends a request and returns what follows the code in its answer.
func (c *Conn) call(key uint16, body []byte) ([]byte, error) {
	answer, err := c.exchange(key, body)
	if err != nil {
		return nil, err
	}
	if code := Code(be.Uint16(answer)); code != codeOK {
		return nil, code
	}
	return answer[2:], nil
}

// exchange sends a request and returns its answer, which has at least two bytes.
func (c *Conn) exchange(key uint16, body []byte) ([]byte, error) {
	if err := c.ask(key, body); err != nil {
		return nil, err
	}
	for {
		got, answer, err := c.receive()
		if err != nil {
			return nil, err
		}
		if got == key|response && len(answer) >= 6 && be.Uint32(answer) == c.request {
			return answer[4:], nil
		}
	}
}

func (c *Conn) ask(key uint16, body []byte) error {
	c.request++
	return c.send(key, append(be.AppendUint32(nil, c.request), body...))
}

func (c *Conn) send(key uint16, body []byte) error {
	const version = 1
	frame := be.AppendUint16(be.AppendUint16(be.AppendUint32(nil, uint32(4+len(body))), key), version)
	if err := c.raw.SetDeadline(time.Now().Add(c.timeout)); err != nil { // A TLS handshake reads here too.
		return err
	}
	_, err := c.stream.Write(append(frame, body...))
	return err
}

var errMalformed = errors.New("the answer is not in the stream protocol")

// receive reads one whole frame, and acts on those that nobody asked for.
func (c *Conn) receive() (key uint16, body []byte, err error) {
	var head [8]byte
	if _, err := io.ReadFull(c.in, head[:]); err != nil {
		return 0, nil, cut(err)
	}
	size, key := be.Uint32(head[:]), be.Uint16(head[4:])
	if size < 4 || size > c.frameLimit {
		return 0, nil, errMalformed
	}
	body = make([]byte, size-4)
	if _, err := io.ReadFull(c.in, body); err != nil {
		return 0, nil, cut(err)
	}
	switch {
	case key == keyDeliver:
		err = c.subscription.deliver(body)
	case key == keyMetadataUpdate && c.subscription.active:
		err = NotAvailable
	case key == keyClose:
		err = errors.New("the broker closed the connection")
	}
	return key, body, err
}

// cut keeps the end of a connection from passing for the end of a stream.
func cut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was cut")
	}
	return err
}

// patient times each read and not each frame, so a large chunk on a slow link does not time out.
type patient struct{ *Conn }

func (p patient) Read(b []byte) (int, error) {
	if err := p.raw.SetReadDeadline(time.Now().Add(p.patience)); err != nil {
		return 0, err
	}
	return p.stream.Read(b)
}

func appendStrings(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(be.AppendUint16(b, uint16(len(text))), text...)
	}
	return b
}
