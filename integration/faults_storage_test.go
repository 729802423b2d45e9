//go:build faults

package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// A deleted queue takes its contents with it. What it never had must still be in the source.
func TestFaultTargetDeleted(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		s := newShop(t, v, "classic", nil)
		const count = 8000
		s.stock(count, noTwins, nil)
		s.Queue("target", queueType, nil)
		ch := s.Channel()
		p := s.underWay("replay", dlq, "--all", "--to-queue", "target")
		deleted, err := ch.QueueDelete("target", false, false, false)
		if err != nil {
			t.Fatal(err)
		}
		stopped := p.result(3)
		if queueType == "quorum" {
			deleted += ledger.Window // It counts its messages first, and takes more until it is deleted.
		}
		if stopped.Moved > deleted {
			t.Errorf("%d were removed from the source, and the target had only %d", stopped.Moved, deleted)
		}
		s.Queue("target", queueType, nil)
		result, _ := s.change(0, "resume")
		s.reckon(1, result.movedAll(t, ledger.Of(ids(count)))).finds("target", ledger.Of(ids(count)[stopped.Moved:])).finds(dlq, nil)
	})
}

// The confirms are held up until the target has gone, so none of them may remove a message.
func TestFaultConfirmsFromADeletedTarget(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		all, _ := s.stock(1500, noTwins, nil)
		o, relay := s.relayed()
		p := o.underWay("replay", dlq, "--all", "--rate", "100")
		confirms := relay.newest(publishLine).proxy.Toxics
		if _, err := confirms.AddToxicJson(strings.NewReader(`{"type":"latency","attributes":{"latency":60000}}`)); err != nil {
			t.Fatal(err)
		}
		j := o.tail()
		j.await(t, "confirms are outstanding", func() bool { return len(j.intended) > len(j.settled)+100 })
		s.API("DELETE", "queues/"+s.Name+"/"+billing, "", nil)
		confirms.ResetToxics(t.Context())

		stopped := sim.Decode[runResult](p.wait().Exits(3).Says(`queue "billing" has been deleted`))
		if stopped.Moved != len(j.settled) {
			t.Errorf("%d were moved before the queue was deleted, and %d in the end", len(j.settled), stopped.Moved)
		}
		s.reckon(1, stopped).finds(dlq, all.Without(ledger.Of(j.intended[:len(j.settled)])))
	})
}

func TestFaultFullDisk(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"replay", "discard"} {
		t.Run(action, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				const count = 7000
				all, _ := s.stock(count, someTwins, nil)
				s.onFullDisk(action, dlq, "--all", "--yes", "--rate", "3000").Exits(3).Says("the journal cannot be written", "acemq-tui resume")
				result, _ := s.change(0, "resume", "--rate", "1000000")
				if result.movedAll(t, all); action == "replay" {
					s.reckon(1, result).finds(billing, all).finds(dlq, nil)
					return
				}
				s.holds(dlq, nil)
				undone, _ := s.change(0, "undo", result.Run)
				s.reckon(1, undone).finds(dlq, all)
			})
		})
	}
}

// onFullDisk runs a command with 400 KiB for its state, and makes room afterwards. Mounting takes
// root on Linux; elsewhere a limit on the size of a file stands in for the disk.
func (o *operator) onFullDisk(args ...string) output {
	o.tb.Helper()
	state := filepath.Join(o.home, "state")
	if err := os.Mkdir(state, 0o700); err != nil {
		o.tb.Fatal(err)
	}
	system := func(name string, args ...string) error {
		return exec.CommandContext(context.Background(), name, args...).Run()
	}
	if system("mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", state) != nil {
		o.tb.Log("no tmpfs could be mounted: the journal meets a file-size limit")
		return o.withFileLimit(args...)
	}
	o.tb.Cleanup(func() { _ = system("umount", "-l", state) })
	out := o.start(args...).wait().Says("no space left on device")
	if err := system("mount", "-o", "remount,size=64m", state); err != nil {
		o.tb.Fatal(err)
	}
	return out
}
