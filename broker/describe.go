package broker

import (
	"context"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
)

// MayConsume reports whether a queue is known to be a classic one that a consumer's end does not delete, and that gives
// every consumer messages. A broker from RabbitMQ 4.0 tells that over AMQP 1.0, with no management API.
func (c *Client) MayConsume(ctx context.Context, queue string) bool {
	conn, err := c.dialNative(ctx, "describing "+queue)
	if err != nil {
		return false
	}
	defer conn.close()
	defer context.AfterFunc(ctx, conn.abort)()
	var answer *native.Message
	err = conn.call(func() error {
		const node, name = "/management", "acemq-tui"
		session, paired, settled := conn.sessions[0], map[string]any{"paired": true}, native.SenderSettleModeSettled.Ptr()
		sender, err := session.NewSender(ctx, node, &native.SenderOptions{Name: name, SourceAddress: node, Properties: paired, SettlementMode: settled})
		if err != nil {
			return err
		}
		receiver, err := session.NewReceiver(ctx, node, &native.ReceiverOptions{Name: name, TargetAddress: node, Properties: paired, RequestedSenderSettleMode: settled})
		if err != nil {
			return err
		}
		// The broker must have the receiver's credit before the request, and the library sends that in the background.
		if err := conn.addSession(); err != nil {
			return err
		}
		request := &native.Message{
			Properties: &native.MessageProperties{MessageID: name, To: new(amqp10.Address("", queue)), Subject: new("GET"), ReplyTo: new("$me")},
			Value:      native.Null{},
		}
		if err := sender.Send(ctx, request, nil); err != nil {
			return err
		}
		answer, err = receiver.Receive(ctx, nil)
		return err
	})
	if err != nil {
		return false
	}
	var described native.Message
	if described.UnmarshalBinary(answer.GetData()) != nil {
		return false
	}
	fields, _ := described.Value.(map[string]any)
	arguments, _ := fields["arguments"].(map[string]any)
	return fields["type"] == "classic" && fields["auto_delete"] == false && arguments["x-single-active-consumer"] != true
}
