package streams

import "testing"

// The partitions were worked out with the Python package mmh3, as that client calls it.
func TestKeysAreHashedAsInPython(t *testing.T) {
	for key, want := range map[string]int{"customer-7": 521, "1": 302, "Zoë": 496, "注文-9": 959, "🙂": 518, "a-much-longer-key-than-sixteen-bytes": 135} {
		if got := Python.Partition(key, 1000); got != want {
			t.Errorf("%q goes to partition %d, want %d", key, got, want)
		}
	}
}
