package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/internal/topology"
)

// Survey lists the vhost's queues from the management API. It touches no message.
func (a *App) Survey(ctx context.Context) (*topology.Estate, error) {
	err := errors.New("it is switched off in the settings")
	if a.Management != nil {
		var estate *topology.Estate
		if estate, err = topology.Survey(ctx, a.Management); err == nil || ctx.Err() != nil {
			return estate, err
		}
	}
	// A wrong password, vhost or host shows more plainly over AMQP.
	if _, pingErr := a.Broker.Ping(ctx); pingErr != nil {
		return nil, pingErr
	}
	return nil, fmt.Errorf("only the management API can list queues: %w. A queue can still be read by name, with --assume", err)
}
