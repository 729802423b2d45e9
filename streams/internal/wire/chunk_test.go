package wire

import (
	"fmt"
	"hash/crc32"
	"testing"
)

func TestDamageIsReportedForEachOffset(t *testing.T) {
	const (
		a, b       = "\x00\x00\x00\x01a", "\x00\x00\x00\x01b"
		plainBatch = "\x80\x00\x02\x00\x00\x00\x0a\x00\x00\x00\x0a" + a + b
		badGzip    = "\x90\x00\x02\x00\x00\x00\x0a\x00\x00\x00\x03bad"
		hugeGzip   = "\x90\x00\x02\xff\xff\xff\xff\x00\x00\x00\x03bad"
	)
	for _, tc := range []struct {
		name, data string
		wrongSum   uint32
		want       string
	}{
		{"whole", a + plainBatch + b, 0, "11a 12b 13b "},
		{"a batch that does not decompress", a + badGzip + b, 0, "11! 12! 13b "},
		{"a batch that claims 4 GiB", a + hugeGzip + b, 0, "11! 12! 13b "},
		{"cut short", a + b + "\x00\x00", 0, "11b 12! 13! "},
		{"a wrong checksum", a + plainBatch + b, 1, "11! 12! 13! "},
	} {
		chunk := Chunk{First: 10, Count: 4, data: []byte(tc.data), checksum: crc32.ChecksumIEEE([]byte(tc.data)) + tc.wrongSum}
		var got string
		for entry := range chunk.Entries(11) {
			if entry.Err != nil {
				entry.Data = []byte("!")
			}
			got += fmt.Sprintf("%d%s ", entry.Offset, entry.Data)
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
