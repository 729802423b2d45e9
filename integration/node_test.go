package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// ownNode is a broker that a test may configure, block, kill or cluster. The tests that start one do not run
// in parallel, so that few are up at once.
type ownNode struct {
	brokertest.Node
	name string
}

var ownNodes atomic.Int32

// startNode starts a node alone, or in the cluster of a peer.
func startNode(t *testing.T, version string, peer *ownNode) *ownNode {
	t.Helper()
	n := &ownNode{name: fmt.Sprintf("own-%d-%d", os.Getpid(), ownNodes.Add(1))}
	t.Cleanup(func() { n.script(t, "stop") })
	verb, args := "start", []string{version}
	if peer != nil {
		verb, args = "join", append(args, peer.name)
	}
	port, err := strconv.Atoi(n.script(t, verb, args...))
	if err != nil {
		t.Fatal(err)
	}
	n.Node = brokertest.Node{Version: version, Port: port}
	return n
}

func (n *ownNode) script(t *testing.T, verb string, args ...string) string {
	t.Helper()
	var stderr transcript
	cmd := exec.CommandContext(context.Background(), "../scripts/broker", append([]string{verb, n.name}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("broker %s: %v\n%s%s", verb, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
