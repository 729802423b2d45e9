// Package config turns flags, variables and a profile into the settings for one broker. No error
// from it holds a password.
package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/shell"
)

const (
	defaultKeepOriginals = 7 * 24 * time.Hour
	defaultMaxStateBytes = 2 << 30
)

// Overrides are the flags and the variables. A flag beats a variable, which beats a profile.
type Overrides struct {
	Env Env
	// ConfigFile is --config, which Env also gives as FileVariable. It is here for the commands that are printed.
	ConfigFile, Profile                   string
	URLs                                  []string
	ManagementURL, StreamAddress          string
	CAFile, CertFile, KeyFile, ServerName string
	ReadOnly                              bool
	// Writable is --read-only=false. It lifts ACEMQ_READ_ONLY, but never a profile's read_only.
	Writable bool
	// IgnoreEnv is for reaching a second broker, which the variables do not describe.
	// ACEMQ_READ_ONLY still holds.
	IgnoreEnv bool
}

func (o Overrides) env(name string) string {
	if o.IgnoreEnv {
		return ""
	}
	return o.Env(name)
}

// Settings are all that is configured for one broker and vhost.
type Settings struct {
	Profile string
	// Addresses has a host:port for each node.
	Addresses   []string
	Vhost, User string
	// Secure is amqps. External logs in with the client certificate.
	Secure, External bool
	// TLS is never nil, and is for whichever connections use TLS.
	TLS *tls.Config
	// ManagementURL holds no login. It is empty if the API is not to be used.
	ManagementURL  string
	ManagementUser string
	// ManagementGuess is where hosted brokers have the API. It is set only if no URL was configured,
	// and the host's certificate is verified.
	ManagementGuess string
	StreamAddress   string

	ReadOnly, Production bool
	Assume               string
	// MaxHeld and MaxHeldBytes are 0 if not set.
	MaxHeld      int
	MaxHeldBytes int64

	DeadLetterQueues, WorkQueues []string
	AMQP10Queues                 []string
	MaskHeaders, MaskBody, Proto []string
	ProtoMessage, AvroSchema     string
	TraceURL, LogsURL            string
	Conventions                  []Convention
	StateDir                     string
	// Retention is how long journals are kept, and KeepOriginals and MaxStateBytes bound the originals of replays and parks.
	Retention, KeepOriginals time.Duration
	MaxStateBytes            int64
	// UnusedMasks names the profiles that have masks, if no profile is in use.
	UnusedMasks []string

	password, managementPassword secret
	// urlQuery has the options of --url or ACEMQ_URL that were honoured.
	urlQuery string
}

// Load reads the configuration file and the variables. It uses no network and runs no command.
func Load(o Overrides) (*Settings, error) {
	f, err := o.Env.Read()
	if err != nil {
		return nil, err
	}
	for _, p := range f.Profiles {
		shell.Withhold(p.PasswordEnv, p.ManagementPasswordEnv)
	}
	return f.settings(o)
}

func (f *File) settings(o Overrides) (_ *Settings, err error) {
	s := &Settings{
		Profile:     cmp.Or(o.Profile, o.env("ACEMQ_PROFILE"), f.DefaultProfile),
		Conventions: f.Conventions,
		Retention:   time.Duration(f.RetentionDays) * 24 * time.Hour,
		StateDir:    o.Env.stateDir(),
	}
	var p Profile
	if s.Profile != "" {
		if p, err = f.Profile(s.Profile); err != nil {
			return nil, err
		}
		if err := p.check(); err != nil {
			return nil, fmt.Errorf("profile %q: %w", s.Profile, err)
		}
	}
	for _, name := range f.Names() {
		if other := f.Profiles[name]; s.Profile == "" && len(other.MaskHeaders)+len(other.MaskBody) > 0 {
			s.UnusedMasks = append(s.UnusedMasks, name)
		}
	}
	if p, err = s.connect(o, p); err != nil {
		return nil, err
	}
	if s.ReadOnly, err = readOnly(o, p); err != nil {
		return nil, err
	}
	s.Production = p.IsProduction()
	s.Assume = p.Assume
	s.MaxHeld = p.MaxHeld
	s.MaxHeldBytes = int64(p.MaxHeldBytes)
	s.KeepOriginals, s.MaxStateBytes = defaultKeepOriginals, cmp.Or(int64(p.MaxStateBytes), defaultMaxStateBytes)
	if p.KeepOriginals != nil {
		s.KeepOriginals = p.KeepOriginals.Duration
		s.Retention = max(s.Retention, s.KeepOriginals) // Originals are found through their journal.
	}
	s.DeadLetterQueues, s.WorkQueues, s.AMQP10Queues = p.DeadLetterQueues, p.WorkQueues, p.AMQP10Queues
	s.MaskHeaders = p.MaskHeaders
	s.MaskBody = p.MaskBody
	s.TraceURL, s.LogsURL = p.TraceURL, p.LogsURL
	s.ProtoMessage = p.ProtoMessage
	s.AvroSchema = o.Env.locate(p.AvroSchema)
	for _, path := range p.Proto {
		s.Proto = append(s.Proto, o.Env.locate(path))
	}
	return s, nil
}

func readOnly(o Overrides, p Profile) (bool, error) {
	if o.ReadOnly || p.ReadOnly || o.Writable {
		return o.ReadOnly || p.ReadOnly, nil
	}
	switch value := o.Env("ACEMQ_READ_ONLY"); strings.ToLower(strings.TrimSpace(value)) {
	case "1", "true", "yes", "on":
		return true, nil
	case "", "0", "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("ACEMQ_READ_ONLY is %q: set it to true or false", value)
	}
}

// Password fetches the AMQP and stream password on first use, and a token again before it expires.
// It is empty with External.
func (s *Settings) Password(ctx context.Context) (string, error) { return s.password(ctx) }

// ManagementPassword fetches the management API's password on first use.
func (s *Settings) ManagementPassword(ctx context.Context) (string, error) {
	return s.managementPassword(ctx)
}

// URLs are the nodes' addresses without a password, to show or to compare.
func (s *Settings) URLs() []string {
	urls := make([]string, len(s.Addresses))
	for i, address := range s.Addresses {
		u := url.URL{Scheme: "amqp", Host: address}
		if s.Secure {
			u.Scheme = "amqps"
		}
		if s.User != "" || !s.External {
			u.User = url.User(s.User)
		}
		urls[i] = u.String() + "/"
		if s.Vhost != "/" {
			urls[i] += escapeVhost(s.Vhost)
		}
	}
	return urls
}

// URLFlags are the values of --url that connect in the same way: URLs, with any TLS options that
// were given in them.
func (s *Settings) URLFlags() []string {
	urls := s.URLs()
	if s.urlQuery != "" {
		urls[0] += "?" + s.urlQuery
	}
	return urls
}
