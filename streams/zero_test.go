package streams_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/streams"
)

func TestAZeroClientFailsAndAZeroExtentIsEmpty(t *testing.T) {
	ctx := t.Context()
	onlyALogin := streams.Config{Broker: broker.Config{External: true}}
	if err := streams.New(onlyALogin).StoreOffset(ctx, "s", "billing", 0); err == nil || !strings.Contains(err.Error(), "Config.Address") {
		t.Errorf("with no address: %v", err)
	}
	for _, c := range []*streams.Client{{}, streams.New(streams.Config{})} {
		_, infoErr := c.Info(ctx, "s")
		_, listErr := c.List(ctx)
		_, offsetsErr := c.Offsets(ctx, "s")
		_, resolveErr := c.Resolve(ctx, "s", streams.Range{})
		for call, err := range map[string]error{
			"Ping": c.Ping(ctx), "Info": infoErr, "List": listErr, "Offsets": offsetsErr, "Resolve": resolveErr,
			"SetOffset": c.SetOffset(ctx, "s", "billing", 0, true), "StoreOffset": c.StoreOffset(ctx, "s", "billing", 0),
		} {
			if err == nil {
				t.Errorf("%s has succeeded", call)
			}
		}
		reader := c.Read(streams.Extent{})
		if _, err := reader.Next(ctx); !errors.Is(err, io.EOF) {
			t.Errorf("the zero extent gives %v", err)
		}
		reader.Close()
		c.Close()
	}
}
