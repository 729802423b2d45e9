// Package brokertest gives tests a vhost of their own on each real RabbitMQ node that
// scripts/with-brokers started. It reaches the broker without any of the product's code, so that
// what a test sees is not coloured by what it tests.
package brokertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
)

// Node is a running broker. Management and streams listen on the two ports after Port.
type Node struct {
	Version string
	Port    int
	// Dial is nil for a real node.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// AtLeast reports whether the node's version is this one or later.
func (n Node) AtLeast(major, minor int) bool {
	var has [2]int
	_, _ = fmt.Sscanf(n.Version, "%d.%d", &has[0], &has[1]) // A version that cannot be read is 0.0.
	return slices.Compare(has[:], []int{major, minor}) >= 0
}

// Nodes lists the nodes under test, newest version first. Without any, the test fails. Only -short, as
// in `make test-unit`, leaves out the tests that need one.
func Nodes(tb testing.TB) []Node {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves out the tests that need a broker")
	}
	var nodes []Node
	for entry := range strings.SplitSeq(os.Getenv("ACEMQ_TEST_BROKERS"), ",") {
		version, base, _ := strings.Cut(entry, "=")
		port, err := strconv.Atoi(base)
		if err != nil {
			tb.Fatal("this test needs real brokers: run `make test`, or `scripts/with-brokers go test ...`")
		}
		nodes = append(nodes, Node{Version: version, Port: port})
	}
	return nodes
}

// Vhost is an empty vhost that is deleted when the test ends.
type Vhost struct {
	Node
	Name string

	tb   testing.TB
	conn *amqp.Connection
}

// Each runs test once on every node, in parallel.
func Each(t *testing.T, test func(t *testing.T, v *Vhost)) {
	t.Helper()
	for _, node := range Nodes(t) {
		t.Run(node.Version, func(t *testing.T) {
			t.Parallel()
			test(t, node.NewVhost(t))
		})
	}
}

// EachType runs test on every node, once for "classic" and once for "quorum".
func EachType(t *testing.T, test func(t *testing.T, v *Vhost, queueType string)) {
	t.Helper()
	for _, queueType := range []string{"classic", "quorum"} {
		t.Run(queueType, func(t *testing.T) {
			t.Parallel()
			Each(t, func(t *testing.T, v *Vhost) { test(t, v, queueType) })
		})
	}
}

// NewVhost creates a vhost on the node.
func (n Node) NewVhost(tb testing.TB) *Vhost {
	tb.Helper()
	return n.NamedVhost(tb, "t"+strings.ToLower(rand.Text()[:10]))
}

// NamedVhost creates a vhost that has the name of one on another node.
func (n Node) NamedVhost(tb testing.TB, name string) *Vhost {
	tb.Helper()
	v := &Vhost{Node: n, Name: name, tb: tb}
	v.API(http.MethodPut, "vhosts/"+url.PathEscape(v.Name), "{}", nil)
	tb.Cleanup(func() {
		if v.conn != nil {
			_ = v.conn.Close()
		}
		_, _ = v.request(http.MethodDelete, "vhosts/"+url.PathEscape(v.Name), "") // The test may have stopped the node.
	})
	v.API(http.MethodPut, "permissions/"+url.PathEscape(v.Name)+"/guest", `{"configure":".*","write":".*","read":".*"}`, nil)
	return v
}

// URL is the vhost's AMQP address, with the login.
func (v *Vhost) URL() string {
	return fmt.Sprintf("amqp://guest:guest@127.0.0.1:%d/%s", v.Port, url.PathEscape(v.Name))
}

// ManagementURL is the management API's address, without a login.
func (n Node) ManagementURL() string { return fmt.Sprintf("http://127.0.0.1:%d", n.Port+1) }

// StreamAddress is the stream protocol's host and port.
func (n Node) StreamAddress() string { return fmt.Sprintf("127.0.0.1:%d", n.Port+2) }

// API calls the management API at a path below /api/, and decodes the answer into a non-nil result.
func (v *Vhost) API(method, path, body string, result any) {
	v.tb.Helper()
	answer, err := v.request(method, path, body)
	v.must(err)
	if result != nil {
		v.must(json.Unmarshal(answer, result))
	}
}

func (n Node) request(method, path, body string) ([]byte, error) {
	req, err := http.NewRequest(method, n.ManagementURL()+"/api/"+path, strings.NewReader(body)) //nolint:noctx // Clean-up runs after the test's context has ended.
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth("guest", "guest")
	req.Header.Set("Content-Type", "application/json")
	// The broker may hang up on a kept connection just as a request goes out.
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: n.Dial, DisableKeepAlives: true}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, bytes.TrimSpace(answer))
	}
	return answer, err
}

// FailOnLeaks runs a package's tests, and fails if a goroutine outlives them. Idle HTTP connections
// close by themselves.
func FailOnLeaks(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

// Eventually waits up to a minute for a state.
func Eventually(tb testing.TB, what string, reached func() bool) {
	tb.Helper()
	Within(tb, time.Minute, what, reached)
}

// Within waits for a state that may take longer than Eventually allows.
func Within(tb testing.TB, patience time.Duration, what string, reached func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (v *Vhost) must(err error) {
	v.tb.Helper()
	if err != nil {
		v.tb.Fatal(err)
	}
}
