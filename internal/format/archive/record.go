// Package archive keeps messages in files: JSON Lines of its own, which lose nothing, and, for
// reading, what other tools save. docs/scripting.md has our format, and docs/exports.md the others.
package archive

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/format/jsontext"
	"github.com/acemq/acemq-tui/message"
)

// Every record carries the version, so that any lines of any archives make an archive.
const (
	versionField = "acemq_archive"
	// version is the newest that can be read. Only a record with a native form is written in it, so that an
	// older release reads all the others, and refuses what it would publish incomplete.
	version = 2
)

// AppendRecord writes m as one JSON object, with no line end.
func AppendRecord(b []byte, m *message.Message) []byte {
	needed := int64(1)
	if m.Native != nil {
		needed = version
	}
	b = strconv.AppendInt(append(b, `{"`+versionField+`":`...), needed, 10)
	if m.Queue != "" {
		b = jsontext.AppendExact(append(b, `,"queue":`...), m.Queue)
	}
	if m.InStream {
		b = jsontext.AppendInt(append(b, `,"offset":`...), m.Offset)
	}
	if m.Redelivered {
		b = append(b, `,"redelivered":true`...)
	}
	if m.KeptBy != "" {
		b = jsontext.AppendExact(append(b, `,"kept_by":`...), m.KeptBy)
	}
	b = jsontext.AppendExact(append(b, `,"exchange":`...), m.Exchange)
	b = jsontext.AppendExact(append(b, `,"routing_key":`...), m.RoutingKey)
	b = m.Properties.AppendJSON(append(b, `,"properties":`...))
	b = m.Headers.AppendJSON(append(b, `,"headers":`...))
	if m.Native != nil {
		b = jsontext.AppendBase64(append(b, `,"amqp10":`...), m.Native)
	}
	return append(jsontext.AppendExact(append(b, `,"body":`...), string(m.Body)), '}')
}

// ParseRecord reads what AppendRecord wrote. It keeps no reference to data.
func ParseRecord(data []byte) (*message.Message, error) {
	c := jsontext.NewCursor(data)
	m := readRecord(c)
	if err := c.End(); err != nil {
		return nil, err
	}
	return m, nil
}

func readRecord(c *jsontext.Cursor) *message.Message {
	m := &message.Message{}
	versioned := false
	c.Object(func(name []byte) {
		switch string(name) {
		case versionField:
			versioned = true
			if c.Int(1, math.MaxInt32) > version {
				c.Fail(errors.New("a newer acemq-tui wrote this record: upgrade to read it"))
				return
			}
		case "queue":
			m.Queue = string(c.Exact())
		case "offset":
			m.Offset, m.InStream = c.Int(0, math.MaxInt64), true
		case "redelivered":
			m.Redelivered = c.Bool()
		case "kept_by":
			m.KeptBy = string(c.Exact())
		case "exchange":
			m.Exchange = string(c.Exact())
		case "routing_key":
			m.RoutingKey = string(c.Exact())
		case "properties":
			c.Fail(m.Properties.UnmarshalJSON(c.Raw()))
		case "headers":
			m.Headers = message.ReadTable(c)
		case "amqp10":
			m.Native = readNative(c)
		case "body":
			if m.Body != nil {
				c.Fail(errors.New(`"body" appears twice`))
				return
			}
			m.Body = c.Exact()
		default:
			c.Fail(fmt.Errorf("unknown field %.40q: a record has %s, queue, offset, redelivered, kept_by, "+
				"exchange, routing_key, properties, headers, amqp10 and body", name, versionField))
			return
		}
		c.Blame(name)
	})
	switch {
	case !versioned:
		c.Fail(fmt.Errorf(`the record lacks "%s": 1`, versionField))
	case m.Body == nil:
		c.Fail(errors.New(`the record has no body: for an empty one, write "body": ""`))
	case m.Headers == nil:
		m.Headers = message.Table{}
	}
	return m
}

func readNative(c *jsontext.Cursor) []byte {
	native, err := base64.StdEncoding.AppendDecode([]byte{}, c.Exact())
	if err == nil {
		_, err = amqp10.Decode(native)
	}
	if err != nil {
		c.Fail(fmt.Errorf("it is not as export wrote it (%w): change the properties, the headers or the body, and leave this field as it is", err))
	}
	return native
}

func within(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

// checkSendable refuses what AMQP cannot carry. The client library would cut it short in silence.
func checkSendable(m *message.Message) error {
	p := &m.Properties
	for _, s := range [...]string{
		m.Exchange, m.RoutingKey, p.ContentType, p.ContentEncoding, p.CorrelationID, p.ReplyTo,
		p.Expiration, p.MessageID, p.Type, p.UserID, p.AppID,
	} {
		if len(s) > math.MaxUint8 {
			return tooLong(s)
		}
	}
	return checkNames(m.Headers)
}

func checkNames(v message.Value) error {
	switch v := v.(type) {
	case message.Array:
		for _, item := range v {
			if err := checkNames(item); err != nil {
				return err
			}
		}
	case message.Table:
		for name, item := range v {
			if len(name) > math.MaxUint8 {
				return tooLong(name)
			}
			if err := checkNames(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func tooLong(s string) error {
	return fmt.Errorf("%.30q... has %d bytes, and AMQP allows 255 in a name, key or property: shorten it", s, len(s))
}
