package archive

import (
	"bytes"

	"github.com/acemq/acemq-tui/message"
)

const batchSize = 32 << 10

// A batch is whole lines of our own records, decoded ahead of the reader on another core. It ends
// early at any other line, which the reader then takes by the slower way that explains errors.
type batch struct {
	text     []byte
	messages []*message.Message
	// decoded is the length of the lines that gave messages.
	decoded int
	done    chan struct{}
}

// startBatches decodes the whole lines of text, which must not change until every batch is done.
func startBatches(text []byte) []*batch {
	var batches []*batch
	for text = text[:bytes.LastIndexByte(text, '\n')+1]; len(text) > 0; {
		n := min(batchSize, len(text)-1)
		n += bytes.IndexByte(text[n:], '\n') + 1
		b := &batch{text: text[:n], done: make(chan struct{})}
		go b.decode()
		batches = append(batches, b)
		text = text[n:]
	}
	return batches
}

func (b *batch) decode() {
	defer close(b.done)
	for line := range bytes.Lines(b.text) {
		if len(bytes.Trim(line, " \t\r\n")) > 0 {
			m, err := ParseRecord(line)
			if err != nil || checkSendable(m) != nil {
				return
			}
			b.messages = append(b.messages, m)
		}
		b.decoded += len(line)
	}
}

// nextDecoded returns the next message if a batch has it, and else nil, with no batch running.
func (f *jsonFile) nextDecoded() *message.Message {
	if f.justFilled {
		f.batches, f.justFilled = startBatches(f.unread), false
	}
	for len(f.batches) > 0 {
		b := f.batches[0]
		<-b.done
		if len(b.messages) > 0 {
			m := b.messages[0]
			b.messages = b.messages[1:]
			return m
		}
		f.advance(b.decoded)
		f.batches = f.batches[1:]
		if b.decoded < len(b.text) {
			f.dropBatches()
		}
	}
	return nil
}

func (f *jsonFile) dropBatches() {
	for _, b := range f.batches {
		<-b.done
	}
	f.batches = nil
}
