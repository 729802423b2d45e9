package broker

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/format/token"
)

// tokenCheck is how often a connection that logged in with a token asks Config.Password for a newer one.
const tokenCheck = time.Second

// keepLoggedIn gives the connection each new token, for as long as it is open. Once a connection's
// token has expired the broker refuses its requests or closes it, and what it holds goes back.
func (c *Client) keepLoggedIn(conn *connection, login amqp.Authentication) {
	current, _, isToken := tokenOf(login)
	if !isToken {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_ = conn.closeReason() // It returns when the connection has ended.
		cancel()
	}()
	go func() {
		for tick := time.Tick(tokenCheck); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			newest, err := c.cfg.Password(ctx)
			if err != nil || newest == current {
				continue
			}
			// A broker that refuses the token closes the connection, which its user then hears of.
			if conn.UpdateSecret(newest, "the token is about to expire") == nil {
				current = newest
			}
		}
	}()
}

// tokenOf returns the token that a login has for its password, if it has one that expires.
func tokenOf(login amqp.Authentication) (password string, expiry time.Time, ok bool) {
	plain, ok := login.(*amqp.PlainAuth)
	if !ok {
		return "", time.Time{}, false
	}
	expiry, ok = token.Expiry(plain.Password)
	return plain.Password, expiry, ok
}

// blameExpiry adds to a refused login that its token has expired, which the broker does not tell.
func blameExpiry(refusal error, login amqp.Authentication) error {
	_, expiry, isToken := tokenOf(login)
	if !isToken || time.Now().Before(expiry) {
		return refusal
	}
	return fmt.Errorf("the token expired at %s, so get a new one (a profile's password_command or password_file is asked again by itself): %w",
		expiry.Format(time.DateTime), refusal)
}
