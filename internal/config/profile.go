package config

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Profile is one [profiles.NAME] table, as it is written.
type Profile struct {
	// URL may list a cluster's nodes, with commas between them.
	URL             string `toml:"url,omitempty" json:"url,omitempty"`
	PasswordEnv     string `toml:"password_env,omitempty" json:"password_env,omitempty"`
	PasswordFile    string `toml:"password_file,omitempty" json:"password_file,omitempty"`
	PasswordCommand string `toml:"password_command,omitempty" json:"password_command,omitempty"`

	ManagementURL             string `toml:"management_url,omitempty" json:"management_url,omitempty"`
	ManagementPasswordEnv     string `toml:"management_password_env,omitempty" json:"management_password_env,omitempty"`
	ManagementPasswordFile    string `toml:"management_password_file,omitempty" json:"management_password_file,omitempty"`
	ManagementPasswordCommand string `toml:"management_password_command,omitempty" json:"management_password_command,omitempty"`
	StreamAddress             string `toml:"stream_address,omitempty" json:"stream_address,omitempty"`

	CAFile             string `toml:"ca_file,omitempty" json:"ca_file,omitempty"`
	CertFile           string `toml:"cert_file,omitempty" json:"cert_file,omitempty"`
	KeyFile            string `toml:"key_file,omitempty" json:"key_file,omitempty"`
	ServerName         string `toml:"server_name,omitempty" json:"server_name,omitempty"`
	InsecureSkipVerify bool   `toml:"insecure_skip_verify,omitempty" json:"insecure_skip_verify,omitempty"`
	ExternalAuth       bool   `toml:"external_auth,omitempty" json:"external_auth,omitempty"`

	ReadOnly     bool   `toml:"read_only,omitempty" json:"read_only,omitempty"`
	Production   bool   `toml:"production,omitempty" json:"production,omitempty"`
	Assume       string `toml:"assume,omitempty" json:"assume,omitempty"`
	MaxHeld      int    `toml:"max_held,omitempty" json:"max_held,omitempty"`
	MaxHeldBytes Size   `toml:"max_held_bytes,omitempty" json:"max_held_bytes,omitempty"`

	// Protected is the older name of Production.
	Protected bool `toml:"protected,omitempty" json:"protected,omitempty"`

	// KeepOriginals is nil if it is not set, since 0 has a meaning.
	KeepOriginals *Period `toml:"keep_originals,omitempty" json:"keep_originals,omitempty"`
	MaxStateBytes Size    `toml:"max_state_bytes,omitempty" json:"max_state_bytes,omitempty"`

	// These three hold patterns of names, in which * stands for any text.
	DeadLetterQueues []string `toml:"dead_letter_queues,omitempty" json:"dead_letter_queues,omitempty"`
	WorkQueues       []string `toml:"work_queues,omitempty" json:"work_queues,omitempty"`
	AMQP10Queues     []string `toml:"amqp10_queues,omitempty" json:"amqp10_queues,omitempty"`

	MaskHeaders  []string `toml:"mask_headers,omitempty" json:"mask_headers,omitempty"`
	MaskBody     []string `toml:"mask_body,omitempty" json:"mask_body,omitempty"`
	Proto        []string `toml:"proto,omitempty" json:"proto,omitempty"`
	ProtoMessage string   `toml:"proto_message,omitempty" json:"proto_message,omitempty"`
	AvroSchema   string   `toml:"avro_schema,omitempty" json:"avro_schema,omitempty"`

	// These two are templates, with a message's fields in braces.
	TraceURL string `toml:"trace_url,omitempty" json:"trace_url,omitempty"`
	LogsURL  string `toml:"logs_url,omitempty" json:"logs_url,omitempty"`
}

// IsProduction reports whether a change needs a name typed.
func (p Profile) IsProduction() bool { return p.Production || p.Protected }

func (p Profile) password() source {
	return source{"password", p.PasswordEnv, p.PasswordFile, p.PasswordCommand}
}

func (p Profile) managementPassword() source {
	return source{"management_password", p.ManagementPasswordEnv, p.ManagementPasswordFile, p.ManagementPasswordCommand}
}

func (p Profile) check() error {
	if p.MaxHeld < 0 || p.MaxHeldBytes < 0 || p.MaxStateBytes < 0 {
		return errors.New("max_held, max_held_bytes and max_state_bytes cannot be negative")
	}
	if err := p.password().check(); err != nil {
		return err
	}
	return p.managementPassword().check()
}

// elsewhere is what remains of the profile on a broker other than its own: the cautions, the
// names of queues, the schemas and the links, but no secret, address, trust or assumption.
func (p Profile) elsewhere() Profile {
	return Profile{
		ReadOnly: p.ReadOnly, Production: p.IsProduction(), MaxHeld: p.MaxHeld, MaxHeldBytes: p.MaxHeldBytes,
		KeepOriginals: p.KeepOriginals, MaxStateBytes: p.MaxStateBytes,
		DeadLetterQueues: p.DeadLetterQueues, WorkQueues: p.WorkQueues, AMQP10Queues: p.AMQP10Queues,
		MaskHeaders: p.MaskHeaders, MaskBody: p.MaskBody,
		Proto: p.Proto, ProtoMessage: p.ProtoMessage, AvroSchema: p.AvroSchema, TraceURL: p.TraceURL, LogsURL: p.LogsURL,
	}
}

// Public returns the profile fit to be shown: URLs lose their passwords, and a password command
// its arguments.
func (p Profile) Public() Profile {
	p.URL, p.ManagementURL = publicURLs(p.URL), publicURLs(p.ManagementURL)
	for _, command := range []*string{&p.PasswordCommand, &p.ManagementPasswordCommand} {
		if words := strings.Fields(*command); len(words) > 0 && strings.Contains(words[0], "=") {
			*command = "…"
		} else if len(words) > 1 {
			*command = words[0] + " …"
		}
	}
	return p
}

// String is the Public profile as lines of TOML.
func (p Profile) String() string { return p.Public().lines() }

func (p Profile) lines() string {
	text, _ := toml.Marshal(p) // Every field is of a type that TOML has.
	return string(text)
}
