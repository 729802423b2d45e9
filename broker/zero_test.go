package broker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestAZeroClientSaysWhatItLacks(t *testing.T) {
	for c, want := range map[*broker.Client]string{
		new(broker.Client):                                 "Config.Addresses",
		broker.New(broker.Config{}):                        "Config.Addresses",
		broker.New(broker.Config{Addresses: []string{""}}): "Config.Password",
	} {
		_, pingErr := c.Ping(t.Context())
		_, holdErr := c.Hold(t.Context(), "q", broker.HoldOptions{})
		_, publisherErr := c.Publisher(t.Context(), "test")
		for _, err := range []error{pingErr, holdErr, publisherErr, c.DeleteQueue(t.Context(), "q")} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v, want %s", err, want)
			}
		}
		c.Close()
	}
}

func TestZeroOptionsAndAZeroTagTakeNothing(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("q", "classic", nil)
		v.Publish("", "q", amqp.Publishing{})
		c := broker.New(broker.Config{
			Addresses: []string{fmt.Sprint("127.0.0.1:", v.Port)}, Vhost: v.Name, User: "guest",
			Password: func(context.Context) (string, error) { return "guest", nil },
		})
		defer c.Close()
		hold, err := c.Hold(t.Context(), "q", broker.HoldOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := hold.Next(t.Context()); !errors.Is(err, broker.ErrFull) || !strings.Contains(err.Error(), "MaxMessages") {
			t.Errorf("Next gives %v", err)
		}
		if hold.Settle([]broker.Tag{{}}) == nil {
			t.Error("a zero tag is settled")
		}
		if err := hold.Release(); err != nil {
			t.Fatal(err)
		}
		if left := v.Drain("q"); len(left) != 1 || left[0].Redelivered {
			t.Errorf("the queue has %+v", left)
		}
	})
}
