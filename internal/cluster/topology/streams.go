package topology

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/acemq/acemq-tui/broker/management"
)

// partitionOrder is the argument that numbers the bindings from a super stream to its partitions.
const partitionOrder = "x-stream-partition-order"

// SuperStreams returns each super stream's partitions, in order.
func (c Cluster) SuperStreams(ctx context.Context) (map[string][]string, error) {
	var bindings []Binding
	if err := c.get(ctx, &bindings, nil, "bindings"); err != nil {
		return nil, err
	}
	bindings = slices.DeleteFunc(bindings, func(b Binding) bool { return b.Arguments[partitionOrder] == nil })
	slices.SortFunc(bindings, func(a, b Binding) int {
		x, y := a.Arguments[partitionOrder], b.Arguments[partitionOrder]
		return cmp.Or(cmp.Compare(len(x), len(y)), slices.Compare(x, y))
	})
	supers := map[string][]string{}
	for _, b := range bindings {
		supers[b.Source] = append(supers[b.Source], b.Destination)
	}
	return supers, nil
}

// IsSuperStream reports whether an exchange's bindings are numbered as partitions are. Only the API can tell.
func (c Cluster) IsSuperStream(ctx context.Context, exchange string) Fact[bool] {
	var bindings []Binding
	if err := c.get(ctx, &bindings, nil, "exchanges", exchange, "bindings", "source"); err != nil {
		return Fact[bool]{}
	}
	return Known(slices.ContainsFunc(bindings, func(b Binding) bool { return b.Arguments[partitionOrder] != nil }))
}

// StoredOffsets returns each consumer's offset in a stream. They are unknown if there is no API, or it has no such list.
func (c Cluster) StoredOffsets(ctx context.Context, stream string) (Fact[map[string]int64], error) {
	var tracking struct{ Offsets map[string]storedOffset }
	err := c.get(ctx, &tracking, nil, "stream", stream, "tracking")
	// The API answers 400 with its statistics off, and 404 without its stream plugin.
	refusal, refused := errors.AsType[*management.StatusError](err)
	if !c.HasAPI() || refused && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusNotFound) {
		return Fact[map[string]int64]{}, nil
	}
	offsets := map[string]int64{}
	for consumer, offset := range tracking.Offsets {
		offsets[consumer] = int64(offset)
	}
	return Known(offsets), err
}

// storedOffset is an offset as the API gives it. The broker keeps it without a sign, so the -1 that
// clients store and read is the largest number there.
type storedOffset int64

func (v *storedOffset) UnmarshalJSON(data []byte) error {
	if signed, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*v = storedOffset(signed)
		return nil
	}
	unsigned, err := strconv.ParseUint(string(data), 10, 64)
	*v = storedOffset(unsigned)
	return err
}
