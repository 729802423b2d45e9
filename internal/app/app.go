// Package app is what the commands and the UI both call. It wires the packages below it to the
// settings, and applies the profile's guards. No rule about messages lives in it or above it.
//
// To read, Open a Look, or use Peek, Groups or Export. To change something, get a Change from one
// of the Plan functions, show its Proposal, and Apply it.
package app

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/internal/triage/weblink"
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
	// Dial makes every connection to the broker, over AMQP and HTTP.
	Dial    broker.Dial
	Schemas payload.Options
	// ShowSecrets turns the built-in masks off. The profile's own stay on.
	ShowSecrets bool
	// Assume states a queue's type and delivery limit, for when the management API cannot.
	Assume string
	// Allow has the hazards that the operator accepts in every look and every change.
	Allow        hazard.Set
	MaxHeld      int
	MaxHeldBytes int64
	// Wait is how long to wait for messages that another client holds.
	Wait time.Duration
	// Timeout is how long a blocked, silent or absent broker is waited for.
	Timeout time.Duration
	// Waits, if set, lets the caller hurry the requests of this App and of every other that comes of it.
	Waits *broker.Waits
	// Ask, if set, lets the operator accept a look at a live queue. It may be called from any goroutine.
	Ask func(context.Context, *hazard.Refusal) bool
	// Notify hears what the operator should know while something runs. It may be called from any
	// goroutine, and its text is untrusted.
	Notify func(remedy.Sentence)
	Log    *slog.Logger
	// Disk has the state folder and the archives. It is this machine's unless a test sets it.
	Disk disk.Disk

	// namedVhost is set in an App for a vhost that the settings alone do not lead to.
	namedVhost string
	// address has the flags that the operator gave to reach the broker.
	address  present.Words
	renewals *semaphore.Weighted
}

// App is one vhost of one broker, with this user's settings. It connects only when it has to, and
// is safe for concurrent use.
type App struct {
	Settings *config.Settings
	Reader   *letter.Reader
	// Mask must be applied to whatever is shown of a message; Letter.Shown does that.
	Mask    *mask.Mask
	Links   weblink.Templates
	Broker  *broker.Client
	Streams *streams.Client
	Cluster topology.Cluster

	opts     Options
	vhost    *vhost.Client
	journals *journal.Store
	looks    *look.Opener
	runner   *run.Runner

	mu sync.Mutex
	// peers are the other brokers that requests have named, by profile.
	peers map[string]*App
	// siblings are the other vhosts of this broker that have been asked for.
	siblings map[string]*App
}

// New reads the configuration. Its errors are all *UsageError.
func New(o Options) (*App, error) {
	s, err := config.Load(o.Overrides)
	if err != nil {
		return nil, Usage(err)
	}
	o.address = brokerArgs(o.Overrides, s, o.Profile)
	if o.Disk == nil {
		o.Disk = disk.OS{}
	}
	keeping := journal.Keeping{Journals: s.Retention, Originals: s.KeepOriginals, MaxBytes: s.MaxStateBytes, Profile: s.Profile}
	return newApp(o, s, journal.NewStore(o.Disk, s.StateDir, keeping))
}

func newApp(o Options, s *config.Settings, journals *journal.Store) (*App, error) {
	o.Assume = cmp.Or(o.Assume, s.Assume)
	o.MaxHeld = cmp.Or(o.MaxHeld, s.MaxHeld, defaultMaxHeld)
	o.MaxHeldBytes = cmp.Or(o.MaxHeldBytes, s.MaxHeldBytes, defaultMaxHeldBytes)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	o.Waits = cmp.Or(o.Waits, new(broker.Waits))
	o.renewals = cmp.Or(o.renewals, semaphore.NewWeighted(hold.MostInDoubt))
	if o.Notify == nil {
		o.Notify = func(remedy.Sentence) {}
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.MaxHeld < 0 || o.MaxHeldBytes < 0 || o.Timeout < 0 || o.Wait < 0 {
		return nil, problem.Usagef("%s, %s, %s and %s must be above zero", remedy.MaxHeld, remedy.MaxHeldBytes, remedy.Timeout, remedy.Wait)
	}
	var assumeErr error
	if o.Assume != "" {
		assumeErr = CheckAssumption(o.Assume)
	}
	reader, readerErr := newReader(o.Schemas, s)
	masks, maskErr := mask.New(s.MaskHeaders, s.MaskBody)
	links, linkErr := weblink.Compile(s.TraceURL, s.LogsURL)
	idle, idleErr := idleLimit(o.Env)
	if err := cmp.Or(assumeErr, readerErr, maskErr, linkErr, idleErr); err != nil {
		return nil, Usage(err)
	}
	masks = masks.At(o.MaskLevel())
	reader.Mask = masks

	who := operator()
	v := vhost.New(s, o.Dial, who, o.Timeout, o.Waits)
	a := &App{
		Settings: s, Reader: reader, Mask: masks, Links: links, Broker: v.Broker, Streams: v.Streams, Cluster: v.Cluster,
		opts: o, vhost: v, journals: journals, peers: map[string]*App{}, siblings: map[string]*App{},
	}
	v.Team = team.New(team.Config{
		Vhost: v, Broker: v.Broker.Auxiliary(), Journals: journals, Dir: journals.RecordDir(s.Addresses, s.Vhost),
		Operator: who, ReadOnly: s.ReadOnly, Redact: a.redact, Notify: a.advise,
	})
	a.looks = &look.Opener{Notify: a.notify, Holder: &hold.Holder{
		Options: hold.Options{
			Assume: o.Assume, Allow: o.Allow, MaxHeld: o.MaxHeld, MaxHeldBytes: o.MaxHeldBytes, Wait: o.Wait, IdleLimit: idle,
			NamedVhost: o.namedVhost, Ask: o.Ask, Naming: a.naming(), Renewals: o.renewals,
		},
		Vhost: v, Journals: a.journals, Reader: reader, Operator: who,
		Events: func(e hold.Event) { a.advise(present.HoldEvent(e, o.namedVhost)) },
	}}
	a.runner = &run.Runner{
		Vhost: v, In: a.runnerIn, Destination: a.destination, Looks: a.looks, Journals: a.journals, Reader: reader,
		Operator: who, Describe: present.Command, Timeout: o.Timeout, Events: a.hear,
	}
	return a, nil
}

// idleLimit is how long messages are kept from other clients for an operator who does nothing.
func idleLimit(env config.Env) (time.Duration, error) {
	setting := cmp.Or(strings.TrimSpace(env("ACEMQ_IDLE_RELEASE")), "5m")
	limit, err := time.ParseDuration(setting)
	if err != nil || limit <= 0 {
		return 0, fmt.Errorf("ACEMQ_IDLE_RELEASE is %q: set it to a duration above zero, such as 90s or 10m", setting)
	}
	return limit, nil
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
	return &letter.Reader{Conventions: conventions, Decoder: decoder, Vhost: s.Vhost}, err
}

// WithProfile returns a new App for another profile. What was said of this broker does not carry
// over, except that read-only stays read-only.
func (a *App) WithProfile(profile string) (*App, error) {
	o := a.opts
	o.Overrides, o.Assume = config.Overrides{Env: o.Env, ConfigFile: o.ConfigFile, Profile: profile, ReadOnly: o.ReadOnly, Writable: o.Writable, IgnoreEnv: true}, ""
	o.namedVhost = ""
	return New(o)
}

// WithVhost returns a new App for another vhost of the same broker.
func (a *App) WithVhost(vhost string) (*App, error) { return a.inVhost(vhost, a.opts.Notify) }

func (a *App) inVhost(vhost string, notify func(remedy.Sentence)) (*App, error) {
	s := *a.Settings
	s.Vhost = vhost
	o := a.opts
	o.URLs = s.URLs()
	o.Notify = notify
	o.namedVhost = vhost
	return newApp(o, &s, a.journals)
}

// WithNotify returns a new App whose notices go elsewhere.
func (a *App) WithNotify(notify func(remedy.Sentence)) (*App, error) {
	o := a.opts
	o.Notify = notify
	return newApp(o, a.Settings, a.journals)
}

// Close disconnects. Looks and runs must have ended.
func (a *App) Close() {
	a.vhost.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, peer := range a.peers {
		peer.Close()
	}
	for _, sibling := range a.siblings {
		sibling.Close()
	}
}

func (a *App) notify(texts ...string) {
	for _, text := range texts {
		a.advise(remedy.Plain(text))
	}
}

func (a *App) advise(notice remedy.Sentence) {
	a.opts.Log.Info("notice", "text", notice.Text)
	a.opts.Notify(notice)
}

func (a *App) hear(e run.Event) {
	if sentence := present.RunEvent(e); !sentence.IsZero() {
		a.advise(sentence)
		return
	}
	a.opts.Log.Debug("run", "event", e)
}

// Env has the environment variables.
func (a *App) Env() config.Env { return a.opts.Env }

// NamedVhost is the vhost that a command must name to reach this App's, or "" if it need name none.
func (a *App) NamedVhost() string { return a.opts.namedVhost }

// Touch says that the operator is still there, which puts off the release of what is held for them.
func (a *App) Touch() { a.looks.Holder.Touch() }

// Open learns what a source is and checks that it can be looked at safely. It takes nothing, so
// the look's Warnings can be shown first. allow has the hazards that are accepted in this look, besides
// those in the options. Close the look.
func (a *App) Open(ctx context.Context, s Source, allow ...hazard.Name) (*Look, error) {
	if s.Many != nil {
		return a.Search(ctx, s, "", allow...)
	}
	return a.looks.Open(ctx, s, allow)
}

// OpenCatch is Open for a catch that waits for a message that matches where, and not for any that a consumer returns.
func (a *App) OpenCatch(ctx context.Context, s Source, where string, allow ...hazard.Name) (*Look, error) {
	return a.looks.OpenFor(ctx, s, allow, replay.Selection{Where: where})
}

// destination returns the vhost that a request publishes into.
func (a *App) destination(t replay.Target) (*vhost.Client, error) {
	if t.Profile == "" {
		return a.vhost, nil
	}
	peer, err := a.peer(t.Profile)
	if err != nil {
		return nil, err
	}
	return peer.vhost, nil
}

// peer returns the App of another profile. It is kept for the next call, and closed with a.
func (a *App) peer(profile string) (*App, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.peers[profile] == nil {
		peer, err := a.WithProfile(profile)
		if err != nil {
			return nil, err
		}
		a.peers[profile] = peer
	}
	return a.peers[profile], nil
}

func operator() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
}
