package team

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

const (
	format  = "acemq-tui-record"
	version = 1

	// pieceSize keeps each message far below the largest that a broker takes, which is 16 MiB by default.
	pieceSize = 1 << 20
	// largestEntry is above a frame with the largest message, and a request that lists millions.
	largestEntry = 256 << 20

	headerPiece  = "piece"
	headerPieces = "pieces"
)

// kind says what an entry's payload is. A reader passes over the kinds that it does not know.
type kind string

const (
	// kindStart and kindClaim have none. The first opens the record, and the second is there to be read back.
	kindStart kind = "start"
	kindClaim kind = "claim"
	// kindLines has lines of a run's journal, and kindFrame, in the second stream, a frame of its originals.
	kindLines kind = "lines"
	kindFrame kind = "frame"
	// kindKept has none. It says that a run's originals have been added to the second stream after its lines.
	kindKept kind = "kept"
	// kindVerification has what became of a replay.
	kindVerification kind = "verification"
	// kindMemo has the value of a Memo.
	kindMemo kind = "memo"
)

// entry is one line of JSON and a payload, compressed together.
type entry struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Kind    kind   `json:"kind"`
	// ID is also the message_id of each of its pieces.
	ID       string    `json:"id"`
	Record   string    `json:"record"`
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`

	Run string `json:"run,omitempty"`
	// From is where in the journal the lines belong. Kept is the size of their frames in the second stream.
	From journal.Mark `json:"from,omitzero"`
	Kept int64        `json:"kept,omitempty"`
	// Lacks means that the lines name frames which are not there.
	Lacks bool `json:"lacks,omitempty"`
	// Shelf and Place say which frame it is.
	Shelf journal.Shelf `json:"shelf,omitempty"`
	Place int64         `json:"place,omitempty"`
	Memo  *memoHead     `json:"memo,omitempty"`

	payload []byte
}

// codec turns entries into messages and back. It is safe for concurrent use.
type codec struct {
	compressor   func() *zstd.Encoder
	decompressor func() *zstd.Decoder
}

// newCodec allocates nothing yet. Its two parts can fail only for an option.
func newCodec() codec {
	return codec{
		sync.OnceValue(func() *zstd.Encoder {
			e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(pieceSize), zstd.WithEncoderConcurrency(1))
			return e
		}),
		sync.OnceValue(func() *zstd.Decoder {
			d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestEntry))
			return d
		}),
	}
}

// encode returns an entry's pieces, addressed to a stream. Nearly every entry is one piece.
func (c codec) encode(e entry, stream string) ([]*message.Message, error) {
	head, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	if len(head)+len(e.payload) >= largestEntry {
		return nil, fmt.Errorf("an entry of %d bytes is too large for it", len(e.payload))
	}
	bodies := slices.Collect(slices.Chunk(c.compressor().EncodeAll(slices.Concat(head, []byte("\n"), e.payload), nil), pieceSize))
	pieces := make([]*message.Message, len(bodies))
	for i, body := range bodies {
		pieces[i] = &message.Message{Exchange: stream, Body: body, Properties: message.Properties{
			MessageID: e.ID, Type: format, ContentEncoding: "zstd", DeliveryMode: message.Persistent, Timestamp: e.At,
		}}
		if len(bodies) > 1 {
			pieces[i].Headers = message.Table{headerPiece: message.Int64(int64(i)), headerPieces: message.Int64(int64(len(bodies)))}
		}
	}
	return pieces, nil
}

func (c codec) decode(body []byte) (e entry, err error) {
	text, err := c.decompressor().DecodeAll(body, nil)
	if err != nil {
		return e, fmt.Errorf("it cannot be decompressed (%w)", err)
	}
	head, payload, _ := bytes.Cut(text, []byte("\n"))
	switch err := json.Unmarshal(head, &e); {
	case e.Format == format && e.Version > version:
		return e, fmt.Errorf("it is of version %d, which needs a newer acemq-tui", e.Version)
	case err != nil, e.Format != format, e.Version < 1:
		return e, errors.New("acemq-tui has not written it")
	}
	e.payload = payload
	return e, nil
}

// assembly has, by id, the entries of which only the first pieces have been read. Other writers' may lie in between.
type assembly map[string]*partial

type partial struct {
	Offset int64  `json:"offset"`
	Pieces int64  `json:"pieces"`
	Body   []byte `json:"body"`
}

// An entry is given up once so many offsets or so many other such entries have followed its start. Its writer was cut off.
const (
	widestEntry  = 10_000
	mostPartials = 16
)

// add returns the entry that a message completes, or nil.
func (a assembly) add(c codec, m *message.Message) (*entry, error) {
	maps.DeleteFunc(a, func(_ string, p *partial) bool { return p.Offset < m.Offset-widestEntry })
	body, id := m.Body, m.Properties.MessageID
	if pieces, isSplit := m.Headers.Int(headerPieces); isSplit {
		piece, _ := m.Headers.Int(headerPiece)
		if piece == 0 {
			a.makeRoom()
			a[id] = &partial{Offset: m.Offset}
		}
		p := a[id]
		if p == nil || p.Pieces != piece {
			return nil, nil // Retention has taken its start, or the reading began behind that.
		}
		p.Pieces, p.Body = p.Pieces+1, append(p.Body, body...)
		if p.Pieces < pieces && len(p.Body) <= largestEntry {
			return nil, nil
		}
		body = p.Body
		delete(a, id)
	}
	e, err := c.decode(body)
	if err != nil {
		return nil, err
	}
	return &e, nil
}

func (a assembly) makeRoom() {
	if len(a) >= mostPartials {
		delete(a, slices.MinFunc(slices.Collect(maps.Keys(a)), func(x, y string) int { return int(a[x].Offset - a[y].Offset) }))
	}
}
