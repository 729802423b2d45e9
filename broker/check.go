package broker

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

const (
	maxShortString = 255
	maxArray       = 8192
	maxNesting     = 32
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
		return false, remedy.Errorf("its headers are larger than one frame (128 KiB)%s", remedy.Advise("remove the largest with %s", remedy.RemoveHeader))
	case p.ReplyTo == "amq.rabbitmq.reply-to":
		return false, remedy.Errorf("its reply_to is amq.rabbitmq.reply-to, which only the waiting client may send%s", remedy.Advise("clear it with %s", remedy.SetProperty.Of("reply_to=")))
	case m.Native == nil && p.NativeProperties != message.NativeProperties{}:
		return false, errors.New("it has a property of AMQP 1.0, such as a subject, but travels over AMQP 0-9-1")
	case max(len(m.Exchange), len(m.RoutingKey)) > maxShortString:
		return false, errors.New("its exchange or routing key is longer than 255 bytes")
	}
	for name, v := range m.Headers {
		if err := checkValue(v, 1); err != nil {
			return false, remedy.Errorf("its header %q %w%s", name, err, remedy.Advise("remove it with %s", remedy.RemoveHeader))
		}
	}
	if p.Expiration != "" {
		if _, err := strconv.ParseUint(p.Expiration, 10, 63); err != nil {
			return false, remedy.Errorf("its expiration is not a number%s", remedy.Advise("clear it with %s", remedy.SetProperty.Of("expiration=")))
		}
	}
	for _, name := range []string{message.HeaderCC, message.HeaderBCC} {
		if m.Headers.Has(name) && m.Headers.Array(name) == nil {
			return false, remedy.Errorf("its %s header is not an array%s", name, remedy.Advise("remove it with %s", remedy.RemoveHeader.Of(name)))
		}
	}
	if m.Native != nil {
		withoutBody := *m
		withoutBody.Body = nil
		if _, err := amqp10.Encode(&withoutBody); err != nil {
			return false, err
		}
	}
	return size > frameMax-deathRoom, nil
}

// checkValue finds what the broker refuses, and what it accepts but the library cannot read back.
func checkValue(v message.Value, depth int) error {
	var items []message.Value
	switch v := v.(type) {
	case message.Float32:
		return checkValue(message.Float64(v), depth)
	case message.Float64:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return errors.New("is NaN or infinite")
		}
		return nil
	case message.Array:
		if len(v) > maxArray {
			return fmt.Errorf("has an array of more than %d items", maxArray)
		}
		items = v
	case message.Table:
		items = slices.Collect(maps.Values(v))
	default:
		return nil
	}
	if depth == maxNesting {
		return fmt.Errorf("is nested more than %d deep", maxNesting)
	}
	for _, item := range items {
		if err := checkValue(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}
