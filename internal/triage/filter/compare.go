package filter

import (
	"cmp"
	"crypto/sha256"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Identity is the expression whose value the copies of one message have in common.
const Identity = "identity"

func identity(l *letter.Letter) string { return cmp.Or(l.Name(), view(l.Content().Body)) }

// Digest stands for a value, whatever its size. The zero Digest is that of a message which lacks the value.
type Digest [16]byte

// partsOf returns the items of a list, or the one value. It is nil if any is missing, null or empty, since two
// messages that both have no customer do not have the same one.
func (k *Key) partsOf(l *letter.Letter) list {
	if k == nil {
		return nil
	}
	v := k.eval.of(l)
	parts, isList := items(v)
	if !isList {
		parts = list{v}
	}
	for _, part := range parts {
		if text, isText := part.(string); part == nil || part == (null{}) || isText && text == "" {
			return nil
		}
	}
	return parts
}

// Digest is the same for messages with the same value. The number 7 and the text "7" are one. A nil Key has no values.
func (k *Key) Digest(l *letter.Letter) Digest {
	var whole []byte
	for _, part := range k.partsOf(l) {
		written := show(part)
		if at, isTime := part.(time.Time); isTime {
			written = at.UTC().Format(time.RFC3339Nano)
		}
		whole = append(strconv.AppendInt(whole, int64(len(written)), 10), ':')
		whole = append(whole, written...)
	}
	if whole == nil {
		return Digest{}
	}
	sum := sha256.Sum256(whole)
	return Digest(sum[:len(Digest{})])
}

// Rank is a value by which messages are sorted, with an item for each of a list's. It is nil if a message lacks it.
type Rank []rankItem

// rankItem has a number if it is a number, a time or a duration, or a text that spells one of the first two.
type rankItem struct {
	number *big.Float
	text   string
}

// Rank returns a message's value for sorting. A nil Key has none.
func (k *Key) Rank(l *letter.Letter) (rank Rank) {
	for _, part := range k.partsOf(l) {
		item := rankItem{number: magnitude(part)}
		if _, isText := part.(string); isText || item.number == nil {
			item.text = strings.Clone(show(part))
		}
		rank = append(rank, item)
	}
	return rank
}

func magnitude(v value) *big.Float {
	switch v := v.(type) {
	case string:
		if strings.Trim(v, "+-.0123456789") == "" && parseNumber(v) != nil {
			return exact(parseNumber(v))
		}
		return magnitude(calendar{zone: time.UTC}.toTime(v))
	case time.Time:
		seconds := new(big.Float).SetPrec(128).SetInt64(v.Unix())
		return seconds.Add(seconds, big.NewFloat(float64(v.Nanosecond())/1e9))
	case time.Duration:
		return big.NewFloat(v.Seconds())
	}
	return exact(v)
}

// Align has texts sort as the numbers or times that they spell only if all of them spell one. So "9" comes before
// "10", while among hexadecimal ids, one that happens to have no letter keeps its place.
func Align(ranks []Rank) {
	hasWords := map[int]bool{}
	for _, rank := range ranks {
		for i, item := range rank {
			hasWords[i] = hasWords[i] || item.number == nil
		}
	}
	for _, rank := range ranks {
		for i, item := range rank {
			if hasWords[i] && item.text != "" {
				rank[i].number = nil
			}
		}
	}
}

// Compare puts numbers before texts, and a missing value last.
func (r Rank) Compare(other Rank) int {
	if r == nil || other == nil {
		return cmp.Compare(len(other), len(r))
	}
	return slices.CompareFunc(r, other, func(a, b rankItem) int {
		switch {
		case a.number != nil && b.number != nil:
			return a.number.Cmp(b.number)
		case a.number != nil:
			return -1
		case b.number != nil:
			return 1
		}
		return strings.Compare(a.text, b.text)
	})
}
