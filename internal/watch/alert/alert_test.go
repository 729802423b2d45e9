package alert

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
)

func TestUntrustedTextMentionsNobodyAndFormsNoLink(t *testing.T) {
	for from, want := range map[string]string{
		"<!channel> <@U1> @everyone":               "‹!channel› ‹＠U1› ＠everyone",
		"<https://a.example/x|here>":               "‹https[:]//a[.]example/x|here›",
		"[here](x) Shop.Example 10.0.0.1 www.x":    "[here] (x) Shop[.]Example 10[.]0[.]0[.]1 www[.]x",
		"java.net.SocketTimeoutException in 1.5 s": "java.net.SocketTimeoutException in 1.5 s",
		"two\nlines": `two\nlines`,
	} {
		if got := Untrusted(from); got != want {
			t.Errorf("%q becomes %q, want %q", from, got, want)
		}
	}
}

// answering is a receiver without a network, so that a test's clock can run ahead.
type answering struct {
	status   int
	requests atomic.Int32
}

func (a *answering) RoundTrip(*http.Request) (*http.Response, error) {
	a.requests.Add(1)
	response := httptest.NewRecorder()
	response.Header().Set("Location", "/elsewhere")
	response.WriteHeader(a.status)
	return response.Result(), nil
}

func open(dir string, to *answering) *Outbox {
	o := Open(disk.OS{}, dir, slog.New(slog.DiscardHandler), func(Delivery) {})
	o.client.Transport = to
	o.SetReceivers(map[string]string{"hook": "http://receiver.invalid/"})
	return o
}

func (o *Outbox) deliverFor(t *testing.T, d time.Duration) {
	t.Helper()
	if err := o.Commit(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	o.Deliver(ctx)
}

var deep = Condition{Receiver: "hook", Subject: "deep"}

func TestAFailingReceiverIsTriedWithinBoundsAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, to := t.TempDir(), &answering{status: http.StatusFound}
		o := open(dir, to)
		o.Raise(deep, &Alert{})
		o.deliverFor(t, 10*time.Second)
		if n := to.requests.Load(); n != 4 || o.Unsent() != 1 {
			t.Errorf("%d tries in ten seconds, and %d unsent", n, o.Unsent())
		}
		o = open(dir, to)
		o.Raise(deep, &Alert{})
		o.deliverFor(t, 45*time.Minute)
		if n := to.requests.Load(); n != mostTries || o.Unsent() != 0 {
			t.Errorf("%d tries in all, and %d unsent", n, o.Unsent())
		}
	})
}

func TestTwoWatchersOnOneMachineSendOneAlert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, to := t.TempDir(), &answering{status: http.StatusOK}
		first, second := open(dir, to), open(dir, to)
		first.Raise(deep, &Alert{})
		second.Raise(deep, &Alert{})
		first.deliverFor(t, time.Second)
		second.deliverFor(t, time.Second)
		if n := to.requests.Load(); n != 1 {
			t.Errorf("%d alerts", n)
		}
		second.Clear(deep)
		second.Raise(deep, &Alert{})
		second.deliverFor(t, time.Second)
		if n := to.requests.Load(); n != 2 {
			t.Errorf("%d alerts for two episodes", n)
		}
	})
}

func TestTheOutboxIsBoundedAndOutlivesADamagedFile(t *testing.T) {
	dir := t.TempDir()
	o := open(dir, nil)
	for n := range mostUnsent + 1 {
		o.Raise(Condition{"hook", fmt.Sprint(n)}, &Alert{})
	}
	if err := o.Commit(); err != nil || o.Unsent() != mostUnsent || o.Stands(Condition{"hook", fmt.Sprint(mostUnsent)}) {
		t.Errorf("%d unsent: %v", o.Unsent(), err)
	}
	if err := os.WriteFile(o.file.Path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	o = open(dir, nil)
	o.Raise(deep, &Alert{})
	if err := o.Commit(); err != nil || o.Unsent() != 1 {
		t.Errorf("%d unsent: %v", o.Unsent(), err)
	}

	now, l := time.Now(), outboxFile{Raised: map[string]time.Time{}}
	for n := range mostRaised + 10 {
		l.Raised[fmt.Sprint(n)] = now.Add(-time.Duration(n) * time.Second)
	}
	if l.prune(now); len(l.Raised) != mostRaised || l.Raised["0"].IsZero() {
		t.Errorf("%d conditions are kept", len(l.Raised))
	}
}
