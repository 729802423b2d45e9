package archive_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func TestOtherToolsFiles(t *testing.T) {
	goTypes := message.Table{"h-decimal": message.Decimal{Scale: 2, Value: 1999}, "h-bytes": message.String("/wD+AQ==")}
	for _, c := range []struct {
		path, prefix, tool string
		count              int
		headers            message.Table
	}{
		{"rabtap-json", "c", "rabtap", 2, goTypes},
		{"rabtap-raw", "c", "rabtap", 1, goTypes},
		{"rabtap-stream.jsonl", "c", "rabtap", 2, goTypes},
		{"rabbitmq-dump-queue", "a", "rabbitmq-dump-queue", 2, goTypes},
		{"rabbitmq-dump-queue/msg-0001", "a", "rabbitmq-dump-queue", 1, goTypes},
		{"management-get.json", "b", "the management API", 2, message.Table{"h-bytes": message.Bytes{0xff, 0, 0xfe, 1}}},
	} {
		t.Run(c.path, func(t *testing.T) {
			got, losses, err := read(filepath.Join("testdata", c.path))
			if err != nil || len(got) != c.count || len(losses) != 1 || !strings.HasPrefix(losses[0], c.tool) {
				t.Fatalf("%d messages, %q, %v", len(got), losses, err)
			}
			m, p := got[0], got[0].Properties
			if m.Exchange != c.prefix+".dlx" || m.RoutingKey != "orders.created" || len(m.Body) != 394 || !json.Valid(m.Body) {
				t.Errorf("route %s %s, body %s", m.Exchange, m.RoutingKey, m.Body)
			}
			if p.AppID != "shop" || p.Priority != 3 || p.DeliveryMode != 2 || p.Timestamp.Unix()/60 != 1798167600/60 || !strings.HasPrefix(p.MessageID, "m-0") {
				t.Errorf("properties %+v", p)
			}
			if d := m.Deaths(); len(d) != 1 || d[0].Queue != c.prefix+".orders" || d[0].Time.Year() != 2026 {
				t.Errorf("deaths %+v", d)
			}
			want := c.headers.Clone()
			want["h-int64"] = message.Int64(9007199254740993)
			for name, v := range want {
				if !message.Equal(m.Headers[name], v) {
					t.Errorf("%s = %#v, want %#v", name, m.Headers[name], v)
				}
			}
		})
	}
}

func TestDumpWithoutMetadataIsReadInNumericOrder(t *testing.T) {
	dir, want := t.TempDir(), []string{"msg-0002", "msg-9999", "msg-10000"}
	for _, name := range append([]string{"notes.txt"}, want...) {
		save(t, filepath.Join(dir, name), name)
	}
	got, losses, err := read(dir)
	inOrder := slices.EqualFunc(got, want, func(m *message.Message, name string) bool { return string(m.Body) == name })
	if err != nil || !inOrder || len(losses) != 1 || !strings.Contains(losses[0], "-full") {
		t.Errorf("%v, %q, %v", got, losses, err)
	}
	save(t, filepath.Join(dir, "msg-9999-headers+properties.json"), "")
	if _, _, err := read(dir); err == nil {
		t.Error("empty metadata passed for the end of the messages")
	}
}

func TestManagementMessageWithoutProperties(t *testing.T) {
	got, _, err := read(save(t, "get.json", `[{"payload_bytes":2,"properties":[],"payload":"/wA=","payload_encoding":"base64"}]`))
	if err != nil || len(got) != 1 || string(got[0].Body) != "\xff\x00" {
		t.Errorf("%v, %v", got, err)
	}
}

func TestRawRabtapFileWithoutItsBodyIsReported(t *testing.T) {
	_, losses, err := read(save(t, "rabtap-1.json", `{"RoutingKey":"a","Headers":null,"Body":""}`))
	if err != nil || len(losses) != 2 || !strings.Contains(losses[0], ".dat") {
		t.Errorf("%q, %v", losses, err)
	}
}
