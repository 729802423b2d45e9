//go:build bench

package integration

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	entries "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

var barLength = regexp.MustCompile(`· \S+ a bar`)

func BenchmarkLongTimeline(b *testing.B) {
	const count, launches = 5_000_000, 9
	q := newBacklog(b, "classic")
	q.Queue("log", "stream", nil)
	fillStream(b, q.Vhost, "log", count)
	var pictures, zooms, commands []time.Duration
	for i := range launches {
		start := time.Now()
		ui := q.ui("open", "log").sees("up to 5,000,000 messages", " a bar")
		pictures = append(pictures, time.Since(start))

		// Each launch zooms into another five bars.
		ui.press(tab).sees("▲").press("g", strings.Repeat("l", i), " llll").sees("▲▲▲▲▲")
		before := barLength.FindString(ui.screen())
		start = time.Now()
		ui.press("+").await("finer bars", func() bool {
			now := barLength.FindString(ui.screen())
			return now != "" && now != before
		})
		zooms = append(zooms, time.Since(start))
		ui.quit()
		commands = append(commands, tool(b, q.operator, "stream", "timeline", "log").took)
	}
	printTimes("from launch to the timeline", pictures)
	printTimes("a zoom", zooms)
	printTimes("stream timeline", commands)
}

// fillStream publishes messages of about 256 bytes over the stream protocol, in batches of 250.
func fillStream(b *testing.B, v *brokertest.Vhost, stream string, count int) {
	env, err := library.NewEnvironment(library.NewEnvironmentOptions().SetHost("127.0.0.1").SetPort(v.Port + 2).SetVHost(v.Name))
	if err != nil {
		b.Fatal(err)
	}
	defer env.Close()
	producer, err := env.NewProducer(stream, nil)
	if err != nil {
		b.Fatal(err)
	}
	var confirmed atomic.Int64
	confirms := producer.NotifyPublishConfirmation()
	go func() {
		for statuses := range confirms {
			for _, status := range statuses {
				if status.IsConfirmed() {
					confirmed.Add(1)
				}
			}
		}
	}()
	padding := strings.Repeat("x", 230)
	for sent := 0; sent < count; {
		batch := make([]entries.StreamMessage, min(250, count-sent))
		for i := range batch {
			batch[i] = amqp10.NewMessage(fmt.Appendf(nil, `{"n":%d,"padding":%q}`, sent+i, padding))
		}
		if err := producer.BatchSend(batch); err != nil {
			b.Fatal(err)
		}
		if sent += len(batch); sent%50_000 == 0 || sent == count {
			brokertest.Eventually(b, "the stream confirms", func() bool { return confirmed.Load() == int64(sent) })
		}
	}
}
