package management_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// guessing returns a client whose own URL is dead, and that URL.
func guessing(guess string) (*management.Client, string) {
	dead := httptest.NewServer(nil)
	dead.Close()
	password := func(context.Context) (string, error) { return "guest", nil }
	return management.New(management.Config{URL: dead.URL, Guess: guess, User: "guest", Password: password}), dead.URL
}

func TestTheAPIIsFoundAtTheGuess(t *testing.T) {
	for _, node := range brokertest.Nodes(t) {
		c, _ := guessing(node.ManagementURL())
		var user struct{ Name string }
		if err := c.Get(t.Context(), &user, nil, "whoami"); err != nil || user.Name != "guest" || c.URL() != node.ManagementURL() {
			t.Errorf("%s: got %+v from %s: %v", node.Version, user, c.URL(), err)
		}
	}
}

func TestAnotherProgramAtTheGuessGetsNoLogin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the login was sent")
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="intranet"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	c, configured := guessing(other.URL)
	if err := c.Get(t.Context(), new(struct{}), nil, "whoami"); !errors.Is(err, management.ErrUnreachable) || !strings.Contains(err.Error(), configured) {
		t.Errorf("got %v", err)
	}
}
