package streams_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/streams"
)

var benchSize = flag.Int("messages", 1_000_000, "how many messages the benchmark's stream holds")

// BenchmarkStream sets a filtered scan against a plain AMQP 0-9-1 consumer, and times a page.
func BenchmarkStream(b *testing.B) {
	for _, node := range brokertest.Nodes(b) {
		v, n := node.NewVhost(b), *benchSize
		v.Queue("s", "stream", nil)
		env, padding := environment(b, v), strings.Repeat("x", 250)
		for i := 0; i < n; i += 50_000 {
			produce(b, env, nil, entries(i, min(50_000, n-i), func() string { return padding })...)
		}
		c := connect(b, v)

		b.Run(node.Version+"/scan", func(b *testing.B) {
			var ours, plain time.Duration
			var heap uint64
			for b.Loop() {
				start := time.Now()
				heap = max(heap, scan(b, c, n))
				ours += time.Since(start)
				start = time.Now()
				consume(b, v, n)
				plain += time.Since(start)
			}
			b.ReportMetric(float64(n*b.N)/ours.Seconds(), "messages/s")
			b.ReportMetric(plain.Seconds()/ours.Seconds(), "times-plain")
			b.ReportMetric(float64(heap>>20), "MiB-heap")
		})
		b.Run(node.Version+"/page", func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 1))
			for b.Loop() {
				from := random.IntN(n - 50)
				wantBodies(b, read(b, c, resolve(b, c, "s", fmt.Sprint(from), fmt.Sprint(from+49), 0)), from, 50)
			}
		})
	}
}

// scan looks for one message among n, and returns the most heap that it saw in use.
func scan(b *testing.B, c *streams.Client, n int) (heap uint64) {
	runtime.GC()
	r := c.Read(resolve(b, c, "s", "", "", 0))
	defer r.Close()
	for seen, matched := 0, 0; ; seen++ {
		m, err := r.Next(b.Context())
		if errors.Is(err, io.EOF) && seen == n && matched == 1 {
			return heap
		} else if err != nil {
			b.Fatalf("after %d messages and %d matches: %v", seen, matched, err)
		}
		if bytes.HasPrefix(m.Body, []byte("77 ")) {
			matched++
		}
		if seen%20_000 == 0 {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			heap = max(heap, stats.HeapAlloc)
		}
	}
}

func consume(b *testing.B, v *brokertest.Vhost, n int) {
	ch := v.Channel()
	defer ch.Close()
	must(b, ch.Qos(5000, 0, false))
	deliveries, err := ch.Consume("s", "", false, false, false, false, amqp.Table{"x-stream-offset": "first"})
	must(b, err)
	for i := range n {
		d, open := <-deliveries
		if !open {
			b.Fatalf("the consumer ended after %d messages", i)
		}
		if i%1000 == 999 {
			must(b, d.Ack(true))
		}
	}
}
