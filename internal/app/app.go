// Package app holds the use cases that the commands and the UI both call. No rule about messages
// lives above it.
//
// To read, Open a Look or Scan a source. To change something, make a Request, Plan it to see what
// it would do, and Start the plan or the request.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/mask"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

const (
	defaultMaxHeld      = 100_000
	defaultMaxHeldBytes = 256 << 20
)

// Options are the settings that apply to every use case. Zero values defer to the profile.
type Options struct {
	config.Overrides
	Schemas payload.Options
	// Assume states a queue's type and delivery limit, for when the management API cannot.
	Assume string
	// SpendDelivery allows a look at a quorum queue that could not be renewed afterwards.
	SpendDelivery bool
	MaxHeld       int
	MaxHeldBytes  int64
	// Timeout is how long a blocked, silent or absent broker is waited for.
	Timeout time.Duration
	// Notify hears what the operator should know while something runs. It may be called from any
	// goroutine, and its text is untrusted.
	Notify func(text string)
	Log    *slog.Logger
}

// App is one vhost of one broker, with this user's settings. It connects only when it has to, and
// is safe for concurrent use.
type App struct {
	Settings *config.Settings
	Reader   *letter.Reader
	// Mask must be applied to whatever is shown of a message; Letter.Shown does that.
	Mask    *mask.Mask
	Broker  *broker.Client
	Streams *streams.Client
	// Management is nil if the settings rule it out.
	Management *management.Client

	opts     Options
	journals *journal.Store

	mu sync.Mutex
	// apiFailure is remembered for a while, so that one command does not wait twice for a dead address.
	apiFailure  error
	apiFailedAt time.Time
	// peers are the other brokers that requests have named, by profile.
	peers map[string]*App
}

// New reads the configuration. Its errors are all *UsageError.
func New(o Options) (*App, error) {
	s, err := config.Load(o.Overrides)
	if err != nil {
		return nil, &UsageError{err}
	}
	return newApp(o, s)
}

func newApp(o Options, s *config.Settings) (*App, error) {
	o.Assume = cmp.Or(o.Assume, s.Assume)
	o.MaxHeld = cmp.Or(o.MaxHeld, s.MaxHeld, defaultMaxHeld)
	o.MaxHeldBytes = cmp.Or(o.MaxHeldBytes, s.MaxHeldBytes, defaultMaxHeldBytes)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.MaxHeld < 0 || o.MaxHeldBytes < 0 || o.Timeout < 0 {
		return nil, usage("--max-held, --max-held-bytes and --timeout must be above zero")
	}
	a := &App{Settings: s, opts: o, journals: journal.NewStore(s.StateDir), peers: map[string]*App{}}

	var assumeErr, readerErr, maskErr error
	if o.Assume != "" {
		_, assumeErr = parseAssumption(o.Assume)
	}
	a.Reader, readerErr = newReader(o.Schemas, s)
	a.Mask, maskErr = mask.New(s.MaskHeaders, s.MaskBody)
	if err := cmp.Or(assumeErr, readerErr, maskErr); err != nil {
		return nil, &UsageError{err}
	}
	a.Reader.Mask = a.Mask

	cfg := a.brokerConfig()
	a.Broker = broker.New(cfg)
	if s.ManagementURL != "" {
		a.Management = management.New(management.Config{
			URL: s.ManagementURL, Spares: spareAPIs(s),
			User: s.ManagementUser, Vhost: s.Vhost, Password: s.ManagementPassword, TLS: s.TLS,
		})
	}
	cfg.Timeout = min(o.Timeout, 15*time.Second)
	a.Streams = streams.New(streams.Config{Broker: cfg, Address: s.StreamAddress, Management: a.Management})
	return a, nil
}

// spareAPIs gives the other nodes' management APIs, if the settings have the first node's usual one.
func spareAPIs(s *config.Settings) []string {
	for _, usual := range [][2]string{{"http://", "15672"}, {"https://", "15671"}} {
		var urls []string
		for _, address := range s.Addresses {
			host, _, _ := net.SplitHostPort(address)
			urls = append(urls, usual[0]+net.JoinHostPort(host, usual[1]))
		}
		if urls[0] == strings.TrimSuffix(s.ManagementURL, "/") {
			return slices.Compact(urls)[1:]
		}
	}
	return nil
}

func (a *App) brokerConfig() broker.Config {
	s := a.Settings
	cfg := broker.Config{
		Addresses: s.Addresses, Vhost: s.Vhost, User: s.User, Password: s.Password, External: s.External,
		ReadOnly: s.ReadOnly, Name: "acemq-tui " + operator(), Timeout: a.opts.Timeout,
	}
	if s.Secure {
		cfg.TLS = s.TLS
	}
	return cfg
}

func newReader(schemas payload.Options, s *config.Settings) (*letter.Reader, error) {
	house := make([]convention.House, len(s.Conventions))
	for i, c := range s.Conventions {
		house[i] = convention.House(c)
	}
	conventions, err := convention.NewSet(house...)
	if err != nil {
		return nil, err
	}
	if len(schemas.Proto) == 0 {
		schemas.Proto = s.Proto
	}
	schemas.ProtoMessage = cmp.Or(schemas.ProtoMessage, s.ProtoMessage)
	schemas.AvroSchema = cmp.Or(schemas.AvroSchema, s.AvroSchema)
	decoder, err := payload.NewDecoder(schemas)
	return &letter.Reader{Conventions: conventions, Decoder: decoder}, err
}

// WithProfile returns a new App for another profile. What was said of this broker does not carry
// over, except that read-only stays read-only.
func (a *App) WithProfile(profile string) (*App, error) {
	o := a.opts
	o.Overrides, o.Assume = config.Overrides{Profile: profile, ReadOnly: o.ReadOnly, Writable: o.Writable, IgnoreEnv: true}, ""
	return New(o)
}

// WithVhost returns a new App for another vhost of the same broker.
func (a *App) WithVhost(vhost string) (*App, error) {
	s := *a.Settings
	s.Vhost = vhost
	o := a.opts
	o.URLs = s.URLs()
	return newApp(o, &s)
}

// WithNotify returns a new App whose notices go elsewhere.
func (a *App) WithNotify(notify func(text string)) (*App, error) {
	o := a.opts
	o.Notify = notify
	return newApp(o, a.Settings)
}

// Close disconnects. Looks and runs must have ended.
func (a *App) Close() {
	a.Broker.Close()
	a.Streams.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, peer := range a.peers {
		peer.Close()
	}
}

func (a *App) notify(texts ...string) {
	for _, text := range texts {
		a.opts.Log.Info("notice", "text", text)
		if a.opts.Notify != nil {
			a.opts.Notify(text)
		}
	}
}

// identity names the broker for journals, plans and locks.
func (a *App) identity(ctx context.Context) (journal.Broker, error) {
	server, err := a.Broker.Ping(ctx)
	s := a.Settings
	return journal.Broker{URLs: s.URLs(), Cluster: server.Cluster, Vhost: s.Vhost, Profile: s.Profile}, err
}

// topology returns a fresh view of the vhost, or the reason why the management API gives none.
func (a *App) topology(ctx context.Context) (*topology.Map, error) {
	if a.Management == nil {
		return nil, errors.New("the management API is switched off in the settings")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.apiFailedAt) > 15*time.Second {
		a.apiFailure = a.Management.Get(ctx, &struct{}{}, nil, "whoami")
		if a.apiFailure != nil && ctx.Err() == nil {
			a.apiFailedAt = time.Now()
		}
	}
	if a.apiFailure != nil {
		return nil, a.apiFailure
	}
	return topology.New(a.Management), nil
}

// destination returns the App that a request publishes through.
func (a *App) destination(t replay.Target) (*App, error) {
	if t.Profile == "" {
		return a, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.peers[t.Profile] == nil {
		peer, err := a.WithProfile(t.Profile)
		if err != nil {
			return nil, err
		}
		a.peers[t.Profile] = peer
	}
	return a.peers[t.Profile], nil
}

func operator() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}
