package rules

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/acemq/acemq-tui/internal/problem"
)

// Receiver names the alert's webhook without giving its URL away. A variable stays the same receiver
// when its URL is replaced, so a new secret does not send every alert again.
func (a *Alert) Receiver() string {
	if a.webhookEnv != "" {
		return a.webhookEnv
	}
	return fmt.Sprintf("webhook-%.4x", sha256.Sum256([]byte(a.webhook)))
}

// Webhooks returns the URL of each receiver. These are secrets.
func (f *File) Webhooks(getenv func(string) string) (map[string]string, error) {
	urls := map[string]string{}
	for _, a := range f.Alerts {
		address := a.webhook
		if a.webhookEnv != "" {
			address = strings.TrimSpace(getenv(a.webhookEnv))
		}
		if !isWebURL(address) {
			return nil, problem.Usagef("%s: the variable %s is not set to an http:// or https:// URL: set it to the webhook's", a.where, a.webhookEnv)
		}
		urls[a.Receiver()] = address
	}
	return urls, nil
}

func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
