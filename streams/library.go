package streams

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/rabbitmq/rabbitmq-stream-go-client/pkg/logs"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/streams/internal/wire"
)

// Every use of rabbitmq-stream-go-client goes through the fence in this file, so that it can neither
// log, nor retry for ever, nor show a password, nor outlast a context.

const readBackTime = 3 * time.Second

func (n native) partitions(ctx context.Context, name string) ([]string, error) {
	// The stream protocol takes whatever is bound to any exchange for its partitions.
	if isSuper, known := n.cfg.Cluster.IsSuperStream(ctx, name).Get(); known && !isSuper {
		return nil, nil
	}
	return withLibrary(ctx, n.Client, name, func(_ context.Context, env *library.Environment) ([]string, error) {
		names, err := env.QueryPartitions(name)
		if errors.Is(err, library.StreamDoesNotExist) {
			return nil, nil
		}
		return names, err
	})
}

// query asks for the stored offsets of these consumers, and leaves out those that have none.
func (c *Client) query(ctx context.Context, stream string, consumers map[string]bool) (map[string]int64, error) {
	return withLibrary(ctx, c, stream, func(_ context.Context, env *library.Environment) (map[string]int64, error) {
		offsets := map[string]int64{}
		for consumer := range consumers {
			offset, err := env.QueryOffset(consumer, stream)
			if err == nil {
				offsets[consumer] = offset
			} else if !errors.Is(err, library.OffsetNotFoundError) {
				return nil, err
			}
		}
		return offsets, nil
	})
}

// store reads the offset back, because the broker never answers a store, not even to refuse it.
func (c *Client) store(ctx context.Context, stream, consumer string, offset int64) error {
	stored, err := withLibrary(ctx, c, stream, func(ctx context.Context, env *library.Environment) (bool, error) {
		// The query makes the connection, so that no store waits on one and lands after ctx has ended.
		if _, err := env.QueryOffset(consumer, stream); err != nil && !errors.Is(err, library.OffsetNotFoundError) {
			return false, err
		}
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if err := env.StoreOffset(consumer, stream, offset); err != nil {
			return false, err
		}
		for range wait.Poll(ctx, 20*time.Millisecond, readBackTime) {
			got, err := env.QueryOffset(consumer, stream)
			if errors.Is(err, library.OffsetNotFoundError) {
				continue
			}
			if err != nil || got == offset {
				return true, err
			}
		}
		return false, nil
	})
	if err == nil && !stored {
		return fmt.Errorf("offset %d of %q did not read back from stream %q: check the user's permissions, and that no consumer is storing offsets",
			offset, consumer, stream)
	}
	return err
}

func withLibrary[T any](ctx context.Context, c *Client, stream string, use func(context.Context, *library.Environment) (T, error)) (T, error) {
	return withLibraryVia(ctx, c, stream, "", use)
}

// withLibraryVia has producers dial proxy, if that is set, in place of the address that a node advertises.
func withLibraryVia[T any](ctx context.Context, c *Client, stream, proxy string, use func(context.Context, *library.Environment) (T, error)) (none T, _ error) {
	password, err := c.password(ctx)
	if err != nil {
		return none, err
	}
	limited, cancel := context.WithTimeout(ctx, c.cfg.Broker.Timeout+readBackTime)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the connection was cut")}
		defer func() { done <- o }()
		options := c.libraryOptions(password)
		if proxy != "" {
			options.SetAddressResolver(resolverFor(proxy))
		}
		env, err := library.NewEnvironment(options)
		if err != nil {
			o.err = err
			return
		}
		defer env.Close()
		markFenced(options)
		o.value, o.err = use(limited, env)
	}()
	select {
	case o := <-done:
		if _, quotesLogin := errors.AsType[*url.Error](o.err); quotesLogin {
			return none, errors.New("the stream address is not valid: write it as host:port")
		}
		if errors.Is(o.err, library.CodeAccessRefused) {
			o.err = wire.Refused
		}
		return o.value, c.explain(ctx, stream, o.err)
	case <-limited.Done():
		return none, c.explain(ctx, stream, errors.New("it did not answer"))
	}
}

func (c *Client) libraryOptions(password string) *library.EnvironmentOptions {
	b, address := c.cfg.Broker, c.entry()
	// The library unescapes the vhost twice.
	uri := url.URL{Scheme: "rabbitmq-stream", User: url.UserPassword(b.User, password), Host: address, Path: "/" + url.QueryEscape(b.Vhost)}
	options := library.NewEnvironmentOptions().SetRPCTimeout(b.Timeout)
	if b.TLS != nil {
		uri.Scheme += "+tls"
		options.SetTLSConfig(c.tlsFor(address))
	}
	if b.External {
		options.SetSaslConfiguration(library.SaslConfigurationExternal)
	}
	return options.SetUri(uri.String())
}

// The library has one logger for the process, and reads it without a lock.
func init() { logs.SetLogger(fence{}) }

// fenced marks this package's connections in the library's log.
const fenced = "acemq-tui-fenced"

// markFenced puts the mark in place of the port, which only the log shows once the URI is set. It marks a
// copy, because the library's first connection may still be reading the original as it closes.
func markFenced(options *library.EnvironmentOptions) {
	marked := *options.ConnectionParameters[0]
	marked.Port = fenced
	options.ConnectionParameters[0] = &marked
}

// fence is the library's logger. It drops every line, and ends the goroutine of withLibrary at the line that
// announces a retry. The library logs in again and again once it has lost its connection, with no limit, no context
// and no dialer of ours to fail in, so this call is the only place from which that loop can be left.
type fence struct{}

func (fence) Info(string, ...any)  {}
func (fence) Warn(string, ...any)  {}
func (fence) Debug(string, ...any) {}

func (fence) Error(_ string, values ...any) {
	for _, value := range values {
		if uri, ok := value.(string); ok && strings.Contains(uri, ":"+fenced+"/") {
			runtime.Goexit()
		}
	}
}
