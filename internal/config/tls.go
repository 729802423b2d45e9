package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

func loadTLS(o Overrides, p Profile) (*tls.Config, error) {
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         cmp.Or(o.ServerName, p.ServerName),
		InsecureSkipVerify: p.InsecureSkipVerify && o.CAFile == "",
	}
	if path := cmp.Or(o.CAFile, o.Env.locate(p.CAFile)); path != "" {
		pem, err := text.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", path)
		}
	}
	certFile, keyFile := cmp.Or(o.CertFile, o.Env.locate(p.CertFile)), cmp.Or(o.KeyFile, o.Env.locate(p.KeyFile))
	if certFile == "" {
		if keyFile != "" || p.ExternalAuth {
			return nil, remedy.Errorf("a key file and external_auth (or auth_mechanism=external) need a client certificate: set %s or cert_file", remedy.CertFile)
		}
		return config, nil
	}
	certificate, err := loadKeyPair(certFile, cmp.Or(keyFile, certFile))
	if err != nil {
		return nil, remedy.Errorf("load the client certificate %s and its key (%s or key_file): %w", certFile, remedy.KeyFile, err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

func loadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := text.ReadFile(certFile)
	key, keyErr := text.ReadFile(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}
