package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/message"
)

const emptyRecord = `{"acemq_archive":1,"body":""}` + "\n"

func TestAnOverlongRecordIsRefusedInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("its records are very long")
	}
	// Frames can be joined, so a megabyte is compressed once and stands for 1,100.
	frame := func(s string) string { return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(s), nil)) }
	content := frame(emptyRecord+`{"acemq_archive":1,"body":"`) + strings.Repeat(frame(strings.Repeat("a", 1<<20)), 1100) + frame("\"}\n")
	path := save(t, "long.jsonl.zst", content)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, _, err := read(path)
	runtime.ReadMemStats(&after)
	if len(got) != 1 || err == nil || !strings.Contains(err.Error(), "line 2: the record is larger than 1 GiB") {
		t.Errorf("got %d messages and %v", len(got), err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 100<<20 {
		t.Errorf("allocated %d MiB", allocated>>20)
	}
}

func TestLongRecordsAreReadWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("its records are very long")
	}
	var all []*message.Message
	for _, body := range []string{"a", strings.Repeat(`{"a":"\\"}`, 1_300_000), "b", strings.Repeat("\xff", 20<<20), "c"} {
		all = append(all, &message.Message{Headers: message.Table{"}": message.String(`\`)}, Body: []byte(body)})
	}
	for _, name := range []string{"a.jsonl", "a.jsonl.zst"} {
		expect(t, export(t, name, all), all)
	}
}

func TestAPackedArchiveIsNamedAsSuch(t *testing.T) {
	var zipped, tarred bytes.Buffer
	z := zip.NewWriter(&zipped)
	must(must(z.Create("a.jsonl")).Write([]byte(emptyRecord)))
	must(0, z.Close())
	w := tar.NewWriter(&tarred)
	must(0, w.WriteHeader(&tar.Header{Name: "a.jsonl", Size: int64(len(emptyRecord))}))
	must(w.Write([]byte(emptyRecord)))
	must(0, w.Close())
	gzipped := func(s string) string {
		var b bytes.Buffer
		g := gzip.NewWriter(&b)
		must(g.Write([]byte(s)))
		must(0, g.Close())
		return b.String()
	}
	for _, c := range []struct{ name, content, want string }{
		{"a.zip", zipped.String(), "this is a zip file: unpack it"},
		{"a.tar", tarred.String(), "this is a tar file: unpack it"},
		{"a.tar.gz", gzipped(tarred.String()), "this is a tar file"},
		{"a.tgz", gzipped(tarred.String()), "this is a tar file"},
		{"a.jsonl", gzipped(emptyRecord), "a name that ends in .gz"},
	} {
		if _, _, err := read(save(t, c.name, c.content)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
