//go:build interop

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// alertmanager starts a real one on loopback, which groups all alerts and passes them on to a webhook. It returns its address.
func (o *operator) alertmanager(webhook string) string {
	tb := o.tb
	tb.Helper()
	free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	_ = free.Close()
	// The short timeout would end at once any alert that does not say how long it lasts.
	config := o.write("alertmanager.yaml", fmt.Sprintf("global: {resolve_timeout: 1s}\nroute: {receiver: hook, group_wait: 1s, group_interval: 1s}\n"+
		"receivers: [{name: hook, webhook_configs: [{url: %q}]}]\n", webhook))
	var log transcript
	server := exec.CommandContext(tb.Context(), "alertmanager", "--config.file", config, "--storage.path", filepath.Join(o.home, "alertmanager"),
		"--web.listen-address", free.Addr().String(), "--cluster.listen-address", "")
	server.Stderr = &log
	if err := server.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if _ = server.Wait(); tb.Failed() {
			tb.Logf("Alertmanager said: %s", &log)
		}
	})
	address := "http://" + free.Addr().String()
	brokertest.Eventually(tb, "Alertmanager is ready", func() bool {
		status, _ := fetch(tb, address+"/-/ready")
		return status == http.StatusOK
	})
	return address
}

func TestInteropAlertmanagerFiresAndResolves(t *testing.T) {
	s := oneShop(t, "classic")
	var notified transcript
	pager := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&notified, r.Body) }))
	t.Cleanup(pager.Close)
	address := s.alertmanager(pager.URL)
	fires := func(want int) (page string) {
		t.Helper()
		brokertest.Eventually(t, fmt.Sprint(want, " alerts fire"), func() bool {
			var firing []json.RawMessage
			_, page = fetch(t, address+"/api/v2/alerts")
			return json.Unmarshal([]byte(page), &firing) == nil && len(firing) == want
		})
		return page
	}

	const other = "zahlungen ü.dlq"
	s.Queue(other, "classic", nil)
	s.Publish("", dlq, erring(0, 3, "no database for password=hunter2secret <!here>")...)
	s.Publish("", other, erring(3, 3, "no database for password=hunter2secret <!here>")...)
	rules := briskly
	for _, on := range []string{"'new-cause'", "'deeper-than'\ncount = 1", "'deeper-than'\ncount = 2"} {
		rules += fmt.Sprintf("[[alerts]]\non = %s\nformat = 'alertmanager'\nwebhook = %q\n", on, address)
	}
	s.write(rulesFile, rules)
	s.run(0, "watch", rulesFile, "--once")
	if page := fires(6); strings.Contains(page, "hunter2") || !strings.Contains(page, `"queue":"`+other+`"`) || !strings.Contains(page, "no database") {
		t.Errorf("Alertmanager has %s", page)
	}
	brokertest.Eventually(t, "it has paged", func() bool { return strings.Contains(notified.String(), `"status":"firing"`) })

	// Another process takes the same alerts over, and adds none.
	d := s.watching()
	d.shows(`acemq_alerts_total{outcome="sent"}`, 1)
	fires(6)
	s.purge(other)
	fires(3)
	s.purge(dlq)
	fires(0)
	brokertest.Eventually(t, "it has paged the end", func() bool { return strings.Contains(notified.String(), `"receiver":"hook","status":"resolved"`) })
	d.shows(`acemq_alerts_total{outcome="failed"}`, 0)
	d.stop()
}
