package plan

import (
	"fmt"
	"strconv"

	"github.com/acemq/acemq-tui/streams"
)

// Offsets is the action that sets a consumer's stored offsets, or that puts back earlier ones. It moves no message.
const Offsets Action = "offsets"

// OffsetChange is one stored offset, before and after.
type OffsetChange struct {
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	// Previous is nil if the consumer had stored none in this stream.
	Previous *int64 `json:"previous"`
	Offset   int64  `json:"offset"`
	// Mark identifies the stream that the offsets belong to.
	Mark *streams.Mark `json:"mark,omitempty"`
}

// From is the previous offset, or "none".
func (c OffsetChange) From() string {
	if c.Previous == nil {
		return "none"
	}
	return strconv.FormatInt(*c.Previous, 10)
}

func (c OffsetChange) String() string {
	return fmt.Sprintf("%s in %s: %s to %d", c.Consumer, c.Stream, c.From(), c.Offset)
}
