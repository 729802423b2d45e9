package broker

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/acemq/acemq-tui/message"
)

const (
	maxShortString = 255
	// frameMax is the frame size that the AMQP library and the broker agree on by default.
	frameMax = 128 << 10
	// deathRoom is what a further dead-lettering can add to the headers.
	deathRoom = 2 << 10
)

// Check names what would make the broker close the channel or the connection on m, which would
// put every message around it in doubt. tight means that m's headers fit into a frame now, but
// might not after another dead-lettering, when no client could read it.
func Check(m *message.Message) (tight bool, err error) {
	size := m.HeaderSize()
	p := &m.Properties
	switch {
	case size > frameMax:
		return false, errors.New("its headers are larger than one frame (128 KiB); remove the largest with --remove-header")
	case p.ReplyTo == "amq.rabbitmq.reply-to":
		return false, errors.New("its reply_to is amq.rabbitmq.reply-to, which only the waiting client may send; clear it with --set-property reply_to=")
	case max(len(m.Exchange), len(m.RoutingKey)) > maxShortString:
		return false, errors.New("its exchange or routing key is longer than 255 bytes")
	case hasNaN(m.Headers):
		return false, errors.New("a header is NaN or infinite, which the broker refuses; remove it with --remove-header")
	}
	if p.Expiration != "" {
		if _, err := strconv.ParseUint(p.Expiration, 10, 63); err != nil {
			return false, errors.New("its expiration is not a number; clear it with --set-property expiration=")
		}
	}
	for _, name := range []string{message.HeaderCC, message.HeaderBCC} {
		if m.Headers.Has(name) && m.Headers.Array(name) == nil {
			return false, fmt.Errorf("its %s header is not an array; remove it with --remove-header %[1]s", name)
		}
	}
	return size > frameMax-deathRoom, nil
}

func hasNaN(v message.Value) bool {
	switch v := v.(type) {
	case message.Float32:
		return hasNaN(message.Float64(v))
	case message.Float64:
		return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0)
	case message.Array:
		for _, item := range v {
			if hasNaN(item) {
				return true
			}
		}
	case message.Table:
		for _, item := range v {
			if hasNaN(item) {
				return true
			}
		}
	}
	return false
}
