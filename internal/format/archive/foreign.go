package archive

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/message"
)

const (
	lostGoTypes = " saved no header types: integers are read as int64, other numbers as float64, and bytes " +
		"(in base64) and timestamps as strings; x-death is rebuilt"
	lostManagementTypes = "the management API saved no header types: integers and timestamps are read as int64, " +
		"other numbers as float64, and decimals have wrong values; x-death is rebuilt"
	lostMetadata = "rabbitmq-dump-queue ran without -full: it saved no headers, properties or routing keys"

	dumpMetadata = "-headers+properties.json"
)

func (r *Reader) readRabtap(record []byte) (*message.Message, error) {
	// Rabtap's names for the properties are ours, but without the methods that read snake_case.
	type properties message.Properties
	var saved struct {
		properties
		Exchange, RoutingKey string
		Headers              plainHeaders
		Body                 []byte
	}
	err := unmarshal(record, &saved)
	if path := r.file.path; err == nil && len(saved.Body) == 0 && ending(path) == ".json" {
		// The raw format keeps the body in a file beside this one.
		saved.Body, err = disk.ReadFile(r.disk, strings.TrimSuffix(path, filepath.Ext(path))+".dat")
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
			r.lost("a rabtap file has no body and no .dat file beside it: it is read as an empty message")
		}
	}
	r.lost("rabtap" + lostGoTypes)
	saved.Timestamp = saved.Timestamp.UTC()
	return &message.Message{
		Exchange: saved.Exchange, RoutingKey: saved.RoutingKey, Properties: message.Properties(saved.properties),
		Headers: saved.Headers.restore(goDecimal), Body: saved.Body,
	}, within("rabtap record", err)
}

func (r *Reader) readManagement(record []byte) (*message.Message, error) {
	var saved struct {
		Exchange   string       `json:"exchange"`
		RoutingKey string       `json:"routing_key"`
		Properties plainHeaders `json:"properties"`
		Payload    string       `json:"payload"`
		Encoding   string       `json:"payload_encoding"`
		Size       int          `json:"payload_bytes"`
	}
	if err := unmarshal(record, &saved); err != nil {
		return nil, within("management API record", err)
	}
	r.lost(lostManagementTypes)
	properties := saved.Properties.restore(managementBytes)
	m := &message.Message{
		Exchange: saved.Exchange, RoutingKey: saved.RoutingKey, Body: []byte(saved.Payload),
		Headers: plainHeaders(properties.Table("headers")).restore(managementBytes),
	}
	var err error
	if saved.Encoding == "base64" {
		if m.Body, err = base64.StdEncoding.DecodeString(saved.Payload); err != nil {
			return nil, within("payload", err)
		}
	}
	if len(m.Body) < saved.Size {
		return nil, fmt.Errorf("the payload has %d of its %d bytes: get the messages again without \"truncate\", "+
			"or correct payload_bytes if you edited it", len(m.Body), saved.Size)
	}
	return m, setProperties(m, properties)
}

func isDumpBody(name string) bool {
	number, ok := strings.CutPrefix(name, "msg-")
	return ok && number != "" && strings.Trim(number, "0123456789") == ""
}

// readDump reads a body that rabbitmq-dump-queue saved, and the metadata beside it.
func (r *Reader) readDump(path string) (*message.Message, error) {
	body, err := disk.ReadFile(r.disk, path)
	if err != nil {
		return nil, err
	}
	m := &message.Message{Headers: message.Table{}, Body: body}
	metadata, err := openJSON(r.disk, path+dumpMetadata)
	if errors.Is(err, fs.ErrNotExist) {
		r.lost(lostMetadata)
		return m, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = metadata.close() }()
	r.lost("rabbitmq-dump-queue" + lostGoTypes)
	if err := metadata.next(func(text []byte) (int, error) { return parseDumpMetadata(m, text) }); err != nil {
		// Wrapped, an empty file's io.EOF would pass for the end of all messages.
		return nil, fmt.Errorf("read the metadata of %s: %s", path, err.Error())
	}
	return m, nil
}

func parseDumpMetadata(m *message.Message, text []byte) (int, error) {
	saved, err := message.ParsePlainJSON(text)
	if err != nil {
		return 0, err
	}
	properties := saved.Table("properties")
	m.Exchange, m.RoutingKey = properties.Text("exchange"), properties.Text("routing_key")
	m.Headers = plainHeaders(saved.Table("headers")).restore(goDecimal)
	if at, err := time.Parse("2006-01-02 15:04:05 -0700 MST", properties.Text("timestamp")); err == nil {
		properties["timestamp"] = message.Int64(at.Unix())
	}
	return len(text), errors.Join(setProperties(m, properties), checkSendable(m))
}

// setProperties takes the basic properties from a table that has other fields among them.
func setProperties(m *message.Message, fields message.Table) error {
	for _, name := range []string{"headers", "exchange", "routing_key", "cluster_id"} {
		delete(fields, name)
	}
	for name, v := range fields {
		if b, ok := v.(message.Bytes); ok {
			fields[name] = message.String(b)
		} else if _, ok := v.(message.Int64); ok {
			fields[name] = message.String(v.String())
		}
	}
	exact, _ := fields.MarshalJSON()
	return within("properties", m.Properties.UnmarshalJSON(exact))
}

// plainHeaders is a table that another tool saved without types.
type plainHeaders message.Table

func (h *plainHeaders) UnmarshalJSON(data []byte) error {
	// Erlang writes an empty table as [].
	if s := string(data); s == "null" || s == "[]" {
		return nil
	}
	t, err := message.ParsePlainJSON(data)
	*h = plainHeaders(t)
	return within("headers or properties", err)
}

// restore gives back the types that can be known: those that retype recognises, and x-death's.
func (h plainHeaders) restore(retype func(message.Value) message.Value) message.Table {
	t := message.Table(h).Clone()
	for name, v := range t {
		t[name] = retypeAll(v, retype)
	}
	for _, entry := range t.Array(message.HeaderDeath) {
		death, _ := entry.(message.Table)
		if seconds, ok := death.Int("time"); ok {
			death["time"] = message.Timestamp(seconds)
		} else if at, err := time.Parse(time.RFC3339, death.Text("time")); err == nil {
			death["time"] = message.Timestamp(at.Unix())
		}
	}
	return t
}

func retypeAll(v message.Value, retype func(message.Value) message.Value) message.Value {
	switch v := v.(type) {
	case message.Array:
		for i, item := range v {
			v[i] = retypeAll(item, retype)
		}
	case message.Table:
		for name, item := range v {
			v[name] = retypeAll(item, retype)
		}
	}
	return retype(v)
}

func goDecimal(v message.Value) message.Value {
	t, _ := v.(message.Table)
	scale, hasScale := message.Integer(t["Scale"])
	value, hasValue := message.Integer(t["Value"])
	if len(t) == 2 && hasScale && hasValue && scale == int64(uint8(scale)) && value == int64(int32(value)) {
		return message.Decimal{Scale: uint8(scale), Value: int32(value)}
	}
	return v
}

func managementBytes(v message.Value) message.Value {
	s, _ := v.(message.String)
	if encoded, ok := strings.CutPrefix(string(s), "Not UTF-8, base64 is: "); ok {
		if b, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return message.Bytes(b)
		}
	}
	return v
}
