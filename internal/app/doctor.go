package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/cluster/doctor"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/internal/triage/weblink"
)

// Doctor examines the connections, the alarms and the topology. It touches no message.
func (a *App) Doctor(ctx context.Context) (doctor.Diagnosis, error) {
	b := a.endpoints()
	if server, err := a.Broker.Ping(ctx); err == nil { // The examination tells of a failure.
		b.Version, b.ProtectedBefore = server.Version, a.ProtectedBefore(ctx)
	}
	return doctor.Examine(ctx, b)
}

// Connections tries every login in the settings.
func (a *App) Connections(ctx context.Context) []doctor.Connection {
	return doctor.Connect(ctx, a.endpoints())
}

func (a *App) endpoints() doctor.Broker {
	s := a.Settings
	return doctor.Broker{
		AMQP: a.vhost.AMQP, Streams: a.Streams, StreamAddress: s.StreamAddress,
		Cluster: a.Cluster, ManagementUser: s.ManagementUser,
		CheckAPI: a.checkAPI, Naming: a.naming(), NamedVhost: a.NamedVhost(),
	}
}

// checkAPI returns an error only if the management API is shown to belong to another broker.
func (a *App) checkAPI(ctx context.Context) error {
	if _, err := a.vhost.Topology(ctx); errors.Is(err, vhost.ErrOtherBroker) {
		return err
	}
	return nil
}

// AddProfile saves a new profile, unless New would refuse it. Its errors are all *UsageError.
func AddProfile(env config.Env, name string, p config.Profile, makeDefault bool) error {
	var assumeErr error
	if p.Assume != "" {
		assumeErr = CheckAssumption(p.Assume)
	}
	_, maskErr := mask.New(p.MaskHeaders, p.MaskBody)
	_, schemaErr := payload.NewDecoder(payload.Options{Proto: p.Proto, ProtoMessage: p.ProtoMessage, AvroSchema: p.AvroSchema})
	_, linkErr := weblink.Compile(p.TraceURL, p.LogsURL)
	err := cmp.Or(assumeErr, maskErr, schemaErr, linkErr)
	if err == nil {
		err = env.Add(name, p, makeDefault)
	}
	if err != nil {
		return Usage(err)
	}
	return nil
}
