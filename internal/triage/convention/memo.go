package convention

import (
	"maps"
	"strings"
	"sync/atomic"
)

// nameMemo remembers a verdict on each of the first names that it is asked about. The messages of a
// queue share a few names, and splitting those into words for every message is slow.
type nameMemo[T any] struct {
	judge func(name string) T
	// known is replaced whole, so that readers need no lock.
	known atomic.Pointer[map[string]T]
}

func (m *nameMemo[T]) of(name string) T {
	const mostNames, longestName = 256, 255
	var known map[string]T
	if current := m.known.Load(); current != nil {
		known = *current
	}
	verdict, found := known[name]
	if found {
		return verdict
	}
	name = strings.Clone(name)
	verdict = m.judge(name)
	if len(known) < mostNames && len(name) <= longestName {
		grown := map[string]T{name: verdict}
		maps.Copy(grown, known)
		m.known.Store(&grown)
	}
	return verdict
}
