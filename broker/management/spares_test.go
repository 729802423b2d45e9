package management

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestASpareAnswersForANodeThatIsDown(t *testing.T) {
	node := func() *httptest.Server {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) }))
		t.Cleanup(s.Close)
		return s
	}
	first, spare := node(), node()
	c := New(Config{URL: first.URL, Spares: []string{spare.URL}, Password: func(context.Context) (string, error) { return "", nil }})
	first.Close()
	if err := c.Get(t.Context(), new(struct{}), nil, "whoami"); err != nil {
		t.Error(err)
	}
	spare.Close()
	if err := c.Get(t.Context(), new(struct{}), nil, "whoami"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("with both down: %v", err)
	}
}
