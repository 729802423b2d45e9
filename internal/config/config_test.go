package config_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/acemq/acemq-tui/internal/config"
)

const prod = `# Ours.
default_profile = "prod" # since May
journal_retention_days = 7

[profiles.prod]
url = "amqps://ops@one.example, amqps://ops@two.example/"
password_command = "echo run >> $RUNS; echo s3cret"
management_url = "https://console.example/rabbit/#/queues"
stream_address = "streams.example"
insecure_skip_verify = true
read_only = true
max_held_bytes = "64MiB"
mask_headers = ["authorization"]
proto = ["orders.proto"]

[[conventions]]
name = "house"
error_header = "x-why"
`

var env = config.Env(os.Getenv)

func tryLoad(o config.Overrides) (*config.Settings, error) {
	o.Env = env
	return config.Load(o)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setUp gives the test a configuration file, and no variable but its own.
func setUp(t *testing.T, text string) {
	for _, name := range []string{"URL", "MANAGEMENT_URL", "STREAM_ADDRESS", "PROFILE", "READ_ONLY", "PASSWORD"} {
		t.Setenv("ACEMQ_"+name, "")
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("RUNS", filepath.Join(t.TempDir(), "runs"))
	if text != "" {
		write(t, "config.toml", text)
	}
}

func write(t *testing.T, name, text string) {
	must(t, os.MkdirAll(filepath.Dir(env.Path()), 0o700))
	must(t, os.WriteFile(filepath.Join(filepath.Dir(env.Path()), name), []byte(text), 0o600))
}

func load(t *testing.T, o config.Overrides) *config.Settings {
	t.Helper()
	s, err := tryLoad(o)
	must(t, err)
	return s
}

func at(url string) config.Overrides { return config.Overrides{URLs: []string{url}} }

func summary(t *testing.T, s *config.Settings) string {
	password, _ := s.Password(t.Context())
	return fmt.Sprintln(s.Addresses, s.Vhost, s.User, password, s.ManagementURL, s.StreamAddress)
}

func wantSummary(t *testing.T, s *config.Settings, want string) {
	t.Helper()
	if got := summary(t, s); got != want+"\n" {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestDefaults(t *testing.T) {
	setUp(t, "")
	s := load(t, config.Overrides{})
	wantSummary(t, s, "[localhost:5672] / guest guest http://localhost:15672 localhost:5552")
	if s.TLS == nil || s.TLS.InsecureSkipVerify || s.ReadOnly || s.Retention != 30*24*time.Hour {
		t.Errorf("%+v", s)
	}
}

func TestAProfileHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(prod)
	must(t, err)
	for _, text := range []string{prod, "\ufeff" + strings.ReplaceAll(prod, "\n", "\r\n"), utf16} {
		setUp(t, text)
		s := load(t, config.Overrides{})
		if _, err := os.Stat(os.Getenv("RUNS")); err == nil {
			t.Error("Load ran the password command")
		}
		wantSummary(t, s, "[one.example:5671 two.example:5671] / ops s3cret https://console.example/rabbit streams.example:5551")
		password, err := s.ManagementPassword(t.Context())
		if runs, _ := os.ReadFile(os.Getenv("RUNS")); password != "s3cret" || err != nil || string(runs) != "run\n" {
			t.Errorf("management password %q, %v, after runs %q", password, err, runs)
		}
		if s.MaxHeldBytes != 64<<20 || s.Retention != 7*24*time.Hour || s.Conventions[0].ErrorHeader != "x-why" || !filepath.IsAbs(s.Proto[0]) {
			t.Errorf("%+v", s)
		}
		if strings.Contains(fmt.Sprintf("%+v %#v", s, s), "s3cret") {
			t.Error("printing the settings shows the password")
		}
	}
}

func TestAProfilesSecretsStayWithItsBroker(t *testing.T) {
	setUp(t, prod)
	t.Setenv("ACEMQ_URL", "amqps://ops@other.example")
	s := load(t, config.Overrides{})
	wantSummary(t, s, "[other.example:5671] / ops  https://other.example:15671 other.example:5551")
	if !s.ReadOnly || len(s.MaskHeaders) != 1 || s.TLS.InsecureSkipVerify {
		t.Errorf("cautions must stay and trust must go: %+v", s)
	}
	wantSummary(t, load(t, at("amqps://TWO.example/eu")), "[two.example:5671] eu ops s3cret https://console.example/rabbit streams.example:5551")
	wantSummary(t, load(t, at("amqps://dev@two.example")), "[two.example:5671] / dev  https://console.example/rabbit streams.example:5551")
	wantSummary(t, load(t, at("amqp://ops@two.example:5671")), "[two.example:5671] / ops  http://two.example:15672 two.example:5552")

	t.Setenv("ACEMQ_PASSWORD", "given")
	t.Setenv("ACEMQ_MANAGEMENT_URL", "none")
	wantSummary(t, load(t, config.Overrides{StreamAddress: "[::1]:9"}), "[other.example:5671] / ops given  [::1]:9")
	wantSummary(t, load(t, config.Overrides{IgnoreEnv: true}), "[one.example:5671 two.example:5671] / ops s3cret https://console.example/rabbit streams.example:5551")
}

func TestReadOnlySticks(t *testing.T) {
	setUp(t, prod+"[profiles.dev]\n")
	t.Setenv("ACEMQ_READ_ONLY", "false")
	if !load(t, config.Overrides{Writable: true}).ReadOnly {
		t.Error("a read-only profile was lifted")
	}
	t.Setenv("ACEMQ_READ_ONLY", "Yes")
	if !load(t, config.Overrides{Profile: "dev", IgnoreEnv: true}).ReadOnly || load(t, config.Overrides{Profile: "dev", Writable: true}).ReadOnly {
		t.Error("only the flag lifts the variable")
	}
	t.Setenv("ACEMQ_READ_ONLY", "ture")
	if _, err := tryLoad(config.Overrides{Profile: "dev"}); err == nil {
		t.Error("a misspelt value passed")
	}
}

func TestURLsAsPeoplePasteThem(t *testing.T) {
	setUp(t, "")
	for url, want := range map[string][3]string{
		"amqp://u:p%40s%2Fs@h/%2F":       {"h:5672", "/", "p@s/s"},
		"amqp://u:100%@h/50%":            {"h:5672", "50%", "100%"},
		"amqp://u:p@ss@h":                {"h:5672", "/", "p@ss"},
		"amqp://u:a/b#c?d,e@h/x/y":       {"h:5672", "x/y", "a/b#c?d,e"},
		"amqp://u:p@s/s@h:1/team@prod":   {"h:1", "team@prod", "p@s/s"},
		"amqp://u:123/abc@127.0.0.1//":   {"127.0.0.1:5672", "/", "123/abc"},
		"AMQP://u:p@[::1]/v?heartbeat=5": {"[::1]:5672", "v", "p"},
		"amqp://:token@h":                {"h:5672", "/", "token"},
	} {
		s := load(t, at(" "+url+"\n"))
		password, err := s.Password(t.Context())
		if got := [3]string{s.Addresses[0], s.Vhost, password}; got != want || err != nil {
			t.Errorf("%s: got %q, %v", url, got, err)
		}
		t.Setenv("ACEMQ_PASSWORD", password)
		if again := load(t, config.Overrides{URLs: s.URLs()}); summary(t, again) != summary(t, s) {
			t.Errorf("%s does not come back from %s", url, s.URLs())
		}
	}
}

func TestErrorsNameTheCauseAndNoPassword(t *testing.T) {
	for _, tc := range []struct {
		file string
		o    config.Overrides
		want string
	}{
		{o: at("u:s3cret@h"), want: "must start with amqp://"},
		{o: at("amqp://u:s3cret@h:port"), want: "no valid host"},
		{o: at("amqp://u:s3cret"), want: "no valid host"},
		{o: at("amqp://u:x@s3cret/y@h"), want: "%40"},
		{o: at("amqp://u:s3cret@h?cacertfile=x"), want: "amqps://"},
		{o: at("amqp://u:s3cret@a/x,amqp://u:s3cret@b/y"), want: "must share"},
		{o: config.Overrides{ManagementURL: "u:s3cret@h"}, want: "must start with http://"},
		{o: config.Overrides{StreamAddress: "u:s3cret@h"}, want: "host:port"},
		{o: config.Overrides{KeyFile: "key.pem"}, want: "--cert-file"},
		{file: prod, o: config.Overrides{Profile: "prd"}, want: "has prod"},
		{file: "[profiles.p]\n\nreadonly = true", want: `line 3: unknown key "profiles.p.readonly"`},
		{file: "[profiles.p]\npassword = 's3cret'", want: "password_env"},
		{file: "[profiles.p]\nurl = amqp://u:s3cret@h", want: "line 2"},
		{file: "[profiles.p]\nurl = 'amqp://u:s3cret@h\n", want: "line 2"},
		{file: "[profiles.p]\nmax_held_bytes = 'lots'", want: "line 2"},
		{file: "default_profile = 'p'\n[profiles.p]\npassword_env = 'A'\npassword_file = 'b'", want: "only one"},
		{file: "default_profile = 'p'\n[profiles.p]\npassword_env = 'ACEMQ_PASSWORD'", want: "gave no password"},
		{file: "default_profile = 'p'\n[profiles.p]\npassword_command = 'echo s3cret; echo s3cret >&2; false'", want: "exit status 1"},
		{file: "[profiles.p]\nread_only = 'yes'", want: "line 2: this key takes true or false without quotes, not a TOML string"},
		{file: "[profiles.p]\nurl =\u00a0'amqp://u:s3cret@h'", want: "line 2: it has a non-breaking"},
		{file: "[profiles.p]\nurl\u00a0= 'amqp://u:s3cret@h'", want: "line 2: it has a non-breaking"},
		{file: "[profiles.p]\nurl = “amqp://u:s3cret@h”", want: "line 2: it has a curly quote"},
		{file: "[profiles.p]\rurl = 'amqp://u:s3cret@h'\r", want: "carriage return"},
		{file: "```toml\n[profiles.p]\n```", want: "Markdown fence"},
		{file: "journal_retention_days = 0", want: "from 1"},
	} {
		setUp(t, tc.file)
		s, err := tryLoad(tc.o)
		if err == nil {
			_, err = s.Password(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestFilesBesideTheConfiguration(t *testing.T) {
	setUp(t, "[profiles.p]\nca_file = 'ca.pem'\nmax_held_bytes = 1_000\nmanagement_url = 'https://watcher@h'\nmanagement_password_file = 'secret'")
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	write(t, "secret", "\ufeffs3cret \r\n")
	s := load(t, config.Overrides{Profile: "p"})
	password, err := s.ManagementPassword(t.Context())
	if password != "s3cret " || err != nil || s.ManagementUser != "watcher" || s.TLS.RootCAs == nil || s.MaxHeldBytes != 1000 {
		t.Errorf("%q, %v, %+v", password, err, s)
	}
	if password, _ := load(t, config.Overrides{Profile: "p", ManagementURL: "https://watcher@other"}).ManagementPassword(t.Context()); password != "" {
		t.Error("the management password went to another host")
	}
}

func TestAClientCertificateWithAByteOrderMark(t *testing.T) {
	setUp(t, "[profiles.p]\ncert_file = 'cert.pem'\nkey_file = 'key.pem'")
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write(t, "cert.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	write(t, "key.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	if s := load(t, config.Overrides{Profile: "p"}); len(s.TLS.Certificates) != 1 {
		t.Errorf("got %d certificates", len(s.TLS.Certificates))
	}
}

func TestAddKeepsTheRestOfTheFile(t *testing.T) {
	setUp(t, prod)
	must(t, env.Add("dev", config.Profile{URL: "amqp://dev@h/eu", PasswordEnv: "DEV", MaxHeldBytes: 5}, true))
	for name, p := range map[string]config.Profile{"dev": {}, "a b": {}, "leak": {URL: "amqp://u:s3cret@h"}, "bad": {URL: "h"}} {
		if err := env.Add(name, p, false); err == nil {
			t.Errorf("%s was added", name)
		}
	}
	text, err := os.ReadFile(env.Path())
	must(t, err)
	if !strings.HasPrefix(string(text), strings.Replace(prod, `"prod" #`, `'dev' #`, 1)) {
		t.Errorf("the file is now:\n%s", text)
	}
	f, err := env.Read()
	must(t, err)
	if !slices.Equal(f.Names(), []string{"dev", "prod"}) || load(t, config.Overrides{}).Vhost != "eu" {
		t.Errorf("%+v", f)
	}

	setUp(t, "")
	must(t, env.Add("first", config.Profile{ReadOnly: true}, true))
	if !load(t, config.Overrides{}).ReadOnly {
		t.Error("the first profile is not the default")
	}
}

func TestAProfileIsShownWithoutPasswords(t *testing.T) {
	shown := config.Profile{
		URL: "amqp://u:s3cret@a/v,amqp://u:s3cret", ManagementURL: "http://u:s3cret@h",
		PasswordCommand: "echo s3cret", ManagementPasswordCommand: "TOKEN=s3cret vault read",
	}.String()
	if strings.Contains(shown, "s3cret") || !strings.Contains(shown, "amqp://u@a/v") {
		t.Error(shown)
	}
}
