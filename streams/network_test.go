package streams_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/streams"
)

func TestACutInsideAGzipChunkLosesNothing(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		env := environment(t, v)
		for i := 0; i < 2000; i += 250 { // Each chunk is about 6 kB.
			produce(t, env, batched(library.Compression{}.Gzip()), entries(i, 250, rand.Text)...)
		}
		extent := resolve(t, connect(t, v), "s", "", "", 0)
		f := newForward(t, listen(t), v.StreamAddress())

		f.cutAfter.Store(20000)
		wantBodies(t, read(t, connect(t, v, at(f.address())), extent), 0, 2000)
		// The broker advertises its own port, where nothing would have been cut.
		if n := f.accepted.Load(); n < 3 {
			t.Errorf("%d connections went through the forward", n)
		}

		f.cutAfter.Store(1200)
		if got, _, err := drain(t, connect(t, v, at(f.address())).Read(extent)); !errors.Is(err, broker.ErrLost) || len(got) > 0 {
			t.Errorf("cut inside the first chunk: %d messages, %v", len(got), err)
		}
	})
}

func TestNoCallHangsOnceTheBrokerIsGone(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Publish("", "s", numbered(0, 1)...)
		for name, lose := range map[string]func(*forward){"dead": (*forward).kill, "silent": func(f *forward) { f.frozen.Store(true) }} {
			for _, overAMQP := range []bool{false, true} {
				t.Run(fmt.Sprint(name, overAMQP), func(t *testing.T) {
					t.Parallel()
					port := newForward(t, listen(t), v.StreamAddress())
					other := newForward(t, listen(t), fmt.Sprintf("127.0.0.1:%d", v.Port))
					c := connect(t, v, at(port.address()), func(cfg *streams.Config) {
						cfg.Broker.Addresses, cfg.Broker.Timeout = []string{other.address()}, 3*time.Second
					})
					r := c.Read(streams.Extent{Spans: []streams.Span{{Stream: "s", Last: streams.Endless}}, OverAMQP: overAMQP})
					_, err := r.Next(t.Context())
					must(t, err)
					lose(port)
					lose(other)
					if _, _, err := drain(t, r); !errors.Is(err, broker.ErrLost) {
						t.Errorf("read: %v", err)
					}
					if overAMQP {
						return
					}
					if err := c.StoreOffset(t.Context(), "s", "app", 0); !errors.Is(err, broker.ErrLost) {
						t.Errorf("set an offset: %v", err)
					}
					other.kill()
					if _, err := c.Info(t.Context(), "s"); !errors.Is(err, broker.ErrLost) {
						t.Errorf("info: %v", err)
					}
				})
			}
		}
	})
}

// The library connects twice, and would retry the second for ever.
func TestTheLibraryDoesNotRetry(t *testing.T) {
	t.Parallel()
	v := brokertest.Nodes(t)[0].NewVhost(t)
	v.Queue("s", "stream", nil)
	v.Publish("", "s", numbered(0, 1)...)
	f := newForward(t, listen(t), v.StreamAddress())
	f.admit.Store(1)
	c := connect(t, v, at(f.address()), func(cfg *streams.Config) { cfg.Broker.Timeout = 3 * time.Second })
	err := c.StoreOffset(t.Context(), "s", "app", 0)
	if !errors.Is(err, broker.ErrLost) || !strings.Contains(err.Error(), "cut") || f.accepted.Load() != 2 {
		t.Errorf("after %d connections: %v", f.accepted.Load(), err)
	}
}

func TestAnIdleConnectionThatWasCutIsReplaced(t *testing.T) {
	t.Parallel()
	v := brokertest.Nodes(t)[0].NewVhost(t)
	v.Queue("s", "stream", nil)
	f := newForward(t, listen(t), v.StreamAddress())
	c := connect(t, v, at(f.address()))
	must(t, c.Ping(t.Context()))
	f.cutAll()
	if e := resolve(t, c, "s", "", "", 0); e.OverAMQP {
		t.Errorf("gave up on the stream port: %q", e.Notices)
	}
}

func TestAPortOfAnotherProtocolIsNoStreamPort(t *testing.T) {
	t.Parallel()
	v := brokertest.Nodes(t)[0].NewVhost(t)
	if err := connect(t, v, at(fmt.Sprintf("127.0.0.1:%d", v.Port))).Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "--stream-address") {
		t.Errorf("got %v", err)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // For its certificate.
	issuer.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(issuer.Certificate())
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Publish("", "s", numbered(0, 300)...)
		f := newForward(t, tls.NewListener(listen(t), &tls.Config{Certificates: issuer.TLS.Certificates}), v.StreamAddress())
		c := connect(t, v, at(f.address()), func(cfg *streams.Config) { cfg.Broker.TLS = &tls.Config{RootCAs: trusted} })
		wantBodies(t, read(t, c, resolve(t, c, "s", "", "", 0)), 0, 300)
		must(t, c.StoreOffset(t.Context(), "s", "app", 7))

		wary := connect(t, v, at(f.address()), func(cfg *streams.Config) { cfg.Broker.TLS = &tls.Config{} })
		if err := wary.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("an unknown authority: %v", err)
		}
	})
}

func TestAwkwardLoginsAndPermissions(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		const password = "s3cret%zz@/:+"
		user, vhost := v.Name, v.Name+"/a%b+c @"
		path := url.PathEscape(vhost)
		v.API(http.MethodPut, "vhosts/"+path, "{}", nil)
		defer v.API(http.MethodDelete, "vhosts/"+path, "", nil)
		v.API(http.MethodPut, "users/"+user, `{"tags":"","password":"`+password+`"}`, nil)
		defer v.API(http.MethodDelete, "users/"+user, "", nil)
		v.API(http.MethodPut, "permissions/"+path+"/"+user, `{"configure":"","write":"","read":"^open$"}`, nil)
		v.API(http.MethodPut, "permissions/"+path+"/guest", `{"configure":".*","write":".*","read":".*"}`, nil)
		conn, err := amqp.DialConfig(v.URL(), amqp.Config{Vhost: vhost})
		must(t, err)
		defer conn.Close()
		ch, err := conn.Channel()
		must(t, err)
		must(t, ch.Confirm(false))
		for _, name := range []string{"open", "secret"} {
			_, err := ch.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": "stream"})
			must(t, err)
			confirm, err := ch.PublishWithDeferredConfirm("", name, false, false, numbered(0, 1)[0])
			must(t, err)
			confirm.Wait()
		}
		as := func(password string) *streams.Client {
			return connect(t, v, func(cfg *streams.Config) {
				cfg.Cluster, cfg.Broker.User, cfg.Broker.Vhost = topology.Cluster{}, user, vhost
				cfg.Broker.Password = func(context.Context) (string, error) { return password, nil }
			})
		}

		c := as(password)
		extent := resolve(t, c, "open", "", "", 0)
		wantBodies(t, read(t, c, extent), 0, 1)
		must(t, c.StoreOffset(t.Context(), "open", "app", 0))
		if _, err := c.Info(t.Context(), "secret"); !errors.Is(err, broker.ErrDenied) || extent.OverAMQP {
			t.Errorf("without read permission: %v; notices %q", err, extent.Notices)
		}
		if _, err := as(password+"x").Info(t.Context(), "open"); !errors.Is(err, broker.ErrDenied) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("with a wrong password: %v", err)
		}
	})
}
