package wire

import "context"

// A stream keeps its consumers' offsets among its messages: a snapshot of them all at the start of each
// segment file, and each later change in a chunk of its own or in the trailer of a chunk of messages.
// The broker sends these only to a subscription that asks for every chunk.

const (
	messageChunk  = 0
	snapshotChunk = 2

	sequenceRecord = 0
	offsetRecord   = 1
)

// SubscribeToAll is Subscribe for Chunk.Consumers. Its chunks need not hold messages.
func (c *Conn) SubscribeToAll(ctx context.Context, stream string, start Start) error {
	return c.subscribe(ctx, stream, start, "chunk_selector", "all")
}

// IsSnapshot reports whether Consumers has every consumer that stored an offset before this chunk.
func (c Chunk) IsSnapshot() bool { return c.kind == snapshotChunk }

// Size is the number of bytes that the chunk holds.
func (c Chunk) Size() int { return len(c.data) + len(c.trailer) }

// Consumers names those whose offsets the chunk records.
func (c Chunk) Consumers() (names []string) {
	f := fields{rest: c.trailer}
	if c.kind != messageChunk {
		f.rest, _, _ = sized(c.data) // A chunk that is cut short names nobody.
	}
	for len(f.rest) > 0 && !f.short {
		kind := f.take(1)[0]
		name := string(f.take(int(f.take(1)[0])))
		f.take(8)
		if kind == sequenceRecord && c.IsSnapshot() {
			f.take(8) // Here a publisher's sequence number comes with the chunk that it was seen in.
		}
		if kind == offsetRecord && !f.short {
			names = append(names, name)
		}
	}
	return names
}
