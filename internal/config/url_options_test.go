package config_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/config"
)

func TestAServicesOwnURLConnects(t *testing.T) {
	setUp(t, "")
	for url, want := range map[string]string{
		"amqp://u:p@h/v?heartbeat=30&connection_timeout=5000&channel_max=10":                             "[h:5672] v u p false",
		"amqp://u:p@h/%2F?connection_attempts=3&retry_delay=2&socket_timeout=1&ssl_options=None":         "[h:5672] / u p false",
		"amqp://u:p@h/v?blocked_connection_timeout=300&client_properties=%7B%27a%27%3A1%7D&locale=en_US": "[h:5672] v u p false",
		"amqp://u:p@h/v?frameMax=0x1000&channelMax=0&connection_name=billing&passive=1":                  "[h:5672] v u p false",
		"amqps://u:p@h/v?verify=verify_peer&fail_if_no_peer_cert=true&auth_mechanism=amqplain&ssl=true":  "[h:5671] v u p true",
		"amqp://u:p@h/v?auth_mechanism=plain&auth_mechanism=external&verify=false":                       "[h:5672] v u p false",
		"amqp://u:p@h:5672/%2f/messages":                                                      "[h:5672] / u p false",
		"amqp://u:p@h/shop/orders?auto_setup=false&queues[orders][binding_keys][0]=a":         "[h:5672] shop u p false",
		"amqp://u:p@h?vhost=a%2Fb&read_timeout=3":                                             "[h:5672] a/b u p false",
		"pyamqp://u:p@a//;pyamqp://u:p@b//":                                                   "[a:5672 b:5672] / u p false",
		"rabbitmqs://u:p@h/v":                                                                 "[h:5671] v u p true",
		"host=a,b:5673;virtualHost=shop;username=u;password=p@/?#;prefetchcount=5;timeout=60": "[a:5672 b:5673] shop u p@/?# false",
		"Host=h; Port=5999; UserName=u; Password=p; UseTls=true":                              "[h:5999] / u p true",
	} {
		s := load(t, at(url))
		password, _ := s.Password(t.Context())
		if got := fmt.Sprint(s.Addresses, " ", s.Vhost, " ", s.User, " ", password, " ", s.Secure); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func TestAnOptionThatBearsOnSecurityIsNeverPassedOver(t *testing.T) {
	setUp(t, "")
	for url, name := range map[string]string{
		"amqps://h?verify=verify_none": "verify", "amqps://h?heartbeat=5;verify=0": "verify", "amqps://h?no_verify_ssl=1": "no_verify_ssl",
		"amqps://h?ssl_cert_reqs=CERT_NONE": "ssl_cert_reqs", "amqps://h?server_name_indication=disable": "server_name_indication",
		"amqps://h?ssl_options=%7B%27password%27%3A%27s3cret%27%7D": "ssl_options", "amqps://h?password=s3cret": "password",
		"amqps://h?depth=2": "depth", "amqps://h?trustStore=x.jks": "trustStore", "amqps://h?ssl=false": "ssl",
		"amqp://h?ssl=1": "ssl", "amqp://h?cacert=ca.pem": "cacert", "amqp://h?verify=verify_peer": "verify", "amqp://h?auth_mechanism=external": "auth_mechanism",
		"amqp://h?login_method=GSSAPI": "login_method", "amqp://h?access_token=s3cret": "access_token", "amqp://h?host=other": "host",
		"host=h;useTls=true;certPassphrase=s3cret": "certPassphrase",
	} {
		_, err := tryLoad(at(url))
		if err == nil || !strings.Contains(err.Error(), `"`+name+`"`) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if _, err := tryLoad(at("amqp://u:1?s3cret-token")); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("what may be the end of a password: %v", err)
	}
	const connectionString = "host=h;username=u;password=s3cret"
	if err := env.Add("p", config.Profile{URL: connectionString}, false); err == nil {
		t.Error("a connection string's password was saved")
	}
	if shown := (config.Profile{URL: connectionString}).String(); strings.Contains(shown, "s3cret") {
		t.Errorf("shown as %s", shown)
	}
}

func TestTLSOptionsAreHonoured(t *testing.T) {
	setUp(t, `[profiles.own]
url = "amqps://h?cacertfile=my%20ca.pem&certfile=my%20ca.pem&keyfile=key.pem&server_name_indication=rabbit&auth_mechanism=external"
[profiles.lax]
insecure_skip_verify = true`)
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	must(t, err)
	write(t, "my ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	own := load(t, config.Overrides{Profile: "own"})
	t.Chdir(filepath.Dir(env.Path()))
	given := load(t, at("amqps://h?cacert=my ca.pem&cert=my ca.pem&key=key.pem&server_hostname=rabbit&sasl_method=1"))
	for _, s := range []*config.Settings{own, given, load(t, config.Overrides{URLs: given.URLFlags()})} {
		if s.TLS.RootCAs == nil || len(s.TLS.Certificates) != 1 || s.TLS.ServerName != "rabbit" || !s.External {
			t.Errorf("got %+v with %+v", s, s.TLS)
		}
	}
	if s := load(t, config.Overrides{Profile: "own", URLs: []string{"amqps://other"}}); len(s.TLS.Certificates) > 0 || s.External {
		t.Error("the profile's certificate went to another broker")
	}
	for option, skips := range map[string]bool{"verify=verify_none": true, "verify=verify_peer": false, "cacertfile=my ca.pem": false} {
		if s := load(t, config.Overrides{Profile: "lax", URLs: []string{"amqps://h?" + option}}); s.TLS.InsecureSkipVerify != skips {
			t.Errorf("%s: skips verification = %v", option, !skips)
		}
	}
}
