package payload

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/twmb/avro"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// avroSchema is a parsed schema, with what it takes to count the values of a body.
type avroSchema struct {
	*avro.Schema
	root *avro.SchemaNode
	// named has the records, enums and fixed types by their full and their short names.
	named map[string]*avro.SchemaNode
}

func newAvroSchema(parsed *avro.Schema) *avroSchema {
	s := &avroSchema{Schema: parsed, root: parsed.Root(), named: map[string]*avro.SchemaNode{}}
	s.index(s.root)
	return s
}

func (s *avroSchema) index(n *avro.SchemaNode) {
	switch n.Type {
	case "record", "error", "enum", "fixed":
		s.named[n.Namespace+"."+n.Name] = n
		if s.named[n.Name] == nil {
			s.named[n.Name] = n
		}
		for i := range n.Fields {
			s.index(&n.Fields[i].Type)
		}
	case "array":
		s.index(n.Items)
	case "map":
		s.index(n.Values)
	case "union":
		for i := range n.Branches {
			s.index(&n.Branches[i])
		}
	}
}

// avroCounter passes over a body and counts its values. The library cannot be stopped once it has
// begun, and builds a map for each record, which may take a single byte or none.
type avroCounter struct {
	schema *avroSchema
	rest   []byte
	values *budget.Counter
}

// value passes over one value. A name in n is looked up in the namespace of the record around it.
func (c *avroCounter) value(n *avro.SchemaNode, namespace string, depth int) error {
	if depth > budget.Depth {
		return budget.TooDeep(budget.Depth)
	}
	switch n.Type {
	case "union":
		branch, err := c.long()
		if err != nil || branch < 0 || branch >= int64(len(n.Branches)) {
			return errors.New("a union has a branch that the schema lacks")
		}
		return c.value(&n.Branches[branch], namespace, depth)
	case "record", "error":
		err := c.values.Add(1)
		for i := 0; i < len(n.Fields) && err == nil; i++ {
			err = c.value(&n.Fields[i].Type, n.Namespace, depth+1)
		}
		return err
	case "array":
		return c.blocks(func() error { return c.value(n.Items, namespace, depth+1) })
	case "map":
		return c.blocks(func() error {
			if err := c.scalar(&avro.SchemaNode{Type: "string"}); err != nil {
				return err
			}
			return c.value(n.Values, namespace, depth+1)
		})
	case "null", "boolean", "int", "long", "enum", "float", "double", "string", "bytes", "fixed":
		return c.scalar(n)
	}
	for _, name := range []string{namespace + "." + n.Type, n.Type} {
		if defined := c.schema.named[name]; defined != nil {
			return c.value(defined, namespace, depth)
		}
	}
	return errors.New("the schema does not define " + n.Type)
}

func (c *avroCounter) scalar(n *avro.SchemaNode) (err error) {
	var size int64
	switch n.Type {
	case "boolean":
		size = 1
	case "float":
		size = 4
	case "double":
		size = 8
	case "fixed":
		size = int64(n.Size)
	case "string", "bytes":
		size, err = c.long()
	case "int", "long", "enum":
		_, err = c.long()
	}
	if err != nil || size < 0 || size > int64(len(c.rest)) {
		return io.ErrUnexpectedEOF
	}
	c.rest = c.rest[size:]
	if n.LogicalType == "decimal" || n.LogicalType == "big-decimal" {
		// The digits of a long decimal are slow to find, so it counts by its length.
		return c.values.Add(1 + int(size/8))
	}
	return c.values.Add(1)
}

// blocks passes over an array or a map: runs of items, each after its count, up to a count of zero.
func (c *avroCounter) blocks(item func() error) error {
	err := c.values.Add(1)
	for err == nil {
		var count int64
		count, err = c.long()
		if count == 0 {
			break
		}
		if count < 0 { // The run's size in bytes follows.
			count = -count
			_, err = c.long()
		}
		for ; count > 0 && err == nil; count-- {
			err = item()
		}
	}
	return err
}

func (c *avroCounter) long() (int64, error) {
	n, size := binary.Varint(c.rest)
	if size <= 0 {
		return 0, io.ErrUnexpectedEOF
	}
	c.rest = c.rest[size:]
	return n, nil
}
