package integration

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

const securedConf = `listeners.ssl.1 = @IP@:@5@
management.ssl.ip = @IP@
management.ssl.port = @6@
stream.listeners.ssl.1 = @IP@:@7@
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
ssl_cert_login_from = common_name
auth_backends.1 = internal
auth_backends.2 = rabbit_auth_backend_oauth2
auth_oauth2.resource_server_id = rabbitmq
auth_oauth2.default_key = test
auth_oauth2.signing_keys.test = DIR/issuer.pem
`

const tlsOptions = `X.cacertfile = DIR/ca.pem
X.certfile = DIR/rabbit.test.pem
X.keyfile = DIR/key.pem
X.verify = verify_peer
X.fail_if_no_peer_cert = true
`

// TestOnASecuredNode has all that needs a node's configuration or its rabbitmqctl, so that each
// version is started once.
func TestOnASecuredNode(t *testing.T) {
	ca := newAuthority(t)
	conf := securedConf + strings.ReplaceAll(tlsOptions, "X", "ssl_options") + strings.ReplaceAll(tlsOptions, "X", "management.ssl")
	t.Setenv("BROKER_CONF", strings.ReplaceAll(conf, "DIR", ca.dir))
	t.Setenv("BROKER_PLUGINS", "rabbitmq_auth_backend_oauth2")
	t.Setenv("BROKER_FILES", ca.dir)
	for _, shared := range brokertest.Nodes(t) {
		t.Run(shared.Version, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, shared.Version, nil)
			t.Run("client certificate", func(t *testing.T) { ca.clientCertificate(newShop(t, n.NewVhost(t), "classic", nil)) })
			t.Run("token", func(t *testing.T) { ca.token(newShop(t, n.NewVhost(t), "classic", nil)) })
			t.Run("doctor's fixes", n.doctorsFixes)
			t.Run("alarm", n.doctorsAlarm)
			t.Run("disk alarm", n.mirrorsADiscardAfterAnAlarm)
		})
	}
}

// authority is a private CA and token issuer. One key serves for everything, as keys are slow to make.
type authority struct {
	dir string
	key *rsa.PrivateKey
}

func newAuthority(t *testing.T) authority {
	must := func(der []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(nil, err)
	a := authority{t.TempDir(), key}
	save := func(name, kind string, der []byte) {
		must(nil, os.WriteFile(a.path(name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o644))
	}
	save("key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
	save("issuer", "PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public())))
	template := func(name string) *x509.Certificate {
		return &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: name == "ca", BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		}
	}
	for _, name := range []string{"ca", "rabbit.test", "on-call"} {
		save(name, "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template(name), template("ca"), key.Public(), key)))
	}
	return a
}

func (a authority) path(name string) string { return filepath.Join(a.dir, name+".pem") }

type connectionRow struct{ Kind, Address, Status, Detail string }

// connects fails the test unless config test reports these statuses, in its order.
func (o *operator) connects(statuses string, args ...string) output {
	o.tb.Helper()
	code := 0
	if strings.Contains(statuses, "failed") {
		code = 1
	}
	out := o.run(code, append([]string{"config", "test", "-o", "json"}, args...)...)
	var got []string
	for _, c := range sim.Decode[[]connectionRow](out) {
		got = append(got, c.Status)
	}
	if strings.Join(got, " ") != statuses {
		o.tb.Fatalf("want %s: %s", statuses, out)
	}
	return out
}

// readsEverything uses all three ports for real work.
func (s *shop) readsEverything(o *operator) {
	s.tb.Helper()
	s.fail(billing, orders(0, 20)...)
	s.Queue("log", "stream", nil)
	s.Publish("", "log", orders(0, 5)...)
	o.connects("ok ok ok")
	o.run(0, "queues").Says(dlq)
	o.run(0, "stream", "read", "log").Says("read 5 of 5").Hides("over AMQP 0-9-1")
	o.change(0, "replay", dlq, "--all")
	s.holds(billing, ids(20))
}

func (a authority) clientCertificate(s *shop) {
	// The user has no password, so only the certificate can log it in.
	s.API("PUT", "users/on-call", `{"password_hash":"","tags":""}`, nil)
	s.API("PUT", "permissions/"+s.Name+"/on-call", `{"configure":"","write":".*","read":".*"}`, nil)
	o := s.with("ACEMQ_URL=", "ACEMQ_MANAGEMENT_URL=", "ACEMQ_STREAM_ADDRESS=", "API_PASSWORD=guest")
	add := func(name string, flags ...string) {
		o.run(0, append([]string{
			"config", "add", name, "--url", fmt.Sprintf("amqps://127.0.0.1:%d/%s", s.Port+5, s.Name),
			"--management-url", fmt.Sprintf("https://guest@127.0.0.1:%d", s.Port+6), "--management-password-env", "API_PASSWORD",
			"--stream-address", fmt.Sprint("127.0.0.1:", s.Port+7),
		}, flags...)...)
	}
	add("bare")
	add("external", "--external-auth", "--cert-file", a.path("on-call"), "--key-file", a.path("key"))
	trust, name := "--ca-file="+a.path("ca"), "--server-name=rabbit.test"
	refusedByAll := func(reason string, args ...string) {
		for _, c := range sim.Decode[[]connectionRow](o.connects("failed failed unused", args...)) {
			if !strings.Contains(c.Detail, reason) {
				s.tb.Errorf("%s says %q, want %q", c.Kind, c.Detail, reason)
			}
		}
	}
	refusedByAll("unknown authority", "external", name)
	refusedByAll("cannot validate certificate for 127.0.0.1", "external", trust)
	refusedByAll("not other.test", "external", trust, "--server-name=other.test")
	o.connects("failed failed unused", "bare", trust, name).Says("client certificate")

	add("prod", "--default", "--external-auth", "--cert-file", a.path("on-call"), "--key-file", a.path("key"), trust, name)
	s.readsEverything(o)
}

func (a authority) token(s *shop) {
	s.readsEverything(s.withoutUser().with("ACEMQ_PASSWORD=" + a.issue(s.tb, time.Hour)))
}

func (s *shop) withoutUser() *operator {
	return s.with("ACEMQ_URL=" + strings.Replace(s.URL(), "guest:guest", "", 1))
}

// issue returns a token that may read and write everything for so long.
func (a authority) issue(tb testing.TB, life time.Duration) string {
	claims := fmt.Sprintf(`{"sub":"on-call","aud":"rabbitmq","exp":%d,"scope":"rabbitmq.read:*/* rabbitmq.write:*/* rabbitmq.tag:monitoring"}`,
		time.Now().Add(life).Unix())
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT","kid":"test"}`)) + "." + encode([]byte(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, a.key, crypto.SHA256, digest[:])
	if err != nil {
		tb.Error(err)
	}
	return signed + "." + encode(signature)
}
