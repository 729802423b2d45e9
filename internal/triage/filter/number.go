package filter

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// decimal is a number that is not a plain integer. Comparisons go by the nearest float, which is quick. Arithmetic goes
// by the digits, because in floats 19.99 * 100 is 1998.9999999999998, and int( ) of that is a cent short.
type decimal struct {
	// digits are as the number was written. A result of arithmetic has a ratio in their place.
	digits  string
	ratio   *big.Rat
	nearest float64
}

// floatDigits is how many digits a float always gives back.
const floatDigits = 15

// String writes the number without an exponent or trailing zeros. One that has no end, such as 1/3, is rounded.
func (d decimal) String() string {
	if d.ratio != nil || len(d.digits) > floatDigits {
		if r := rational(d); r != nil {
			if places, ends := r.FloatPrec(); ends {
				return r.FloatString(places)
			} else if math.Abs(d.nearest) >= 1e9 {
				return r.FloatString(9)
			}
		}
	}
	return strconv.FormatFloat(d.nearest, 'f', -1, 64)
}

// parseNumber keeps every digit.
func parseNumber(s string) value {
	const longestInteger = 40
	if len(s) <= longestInteger && !strings.ContainsAny(s, ".eE") {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n
		}
		if n, ok := new(big.Int).SetString(s, 10); ok {
			return n
		}
	}
	// A number too large for a float is still a number, and larger than any other.
	if f, err := strconv.ParseFloat(s, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && !math.IsNaN(f) {
		return decimal{digits: s, nearest: f}
	}
	return nil
}

// exact returns a number for a comparison, in which no integer is rounded. It is nil for anything else.
func exact(v value) *big.Float {
	switch v := v.(type) {
	case int64:
		return new(big.Float).SetInt64(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	case decimal:
		return big.NewFloat(v.nearest)
	}
	return nil
}

// rational returns a number for arithmetic, which must not change it. It is nil for anything else, and for
// such a number as 1e-999999, which a message could use to keep a core busy.
func rational(v value) *big.Rat {
	const longestNumber, longestExponent = 1000, len("e-308")
	switch v := v.(type) {
	case int64:
		return new(big.Rat).SetInt64(v)
	case *big.Int:
		return new(big.Rat).SetInt(v)
	case decimal:
		if v.ratio != nil {
			return v.ratio
		}
		exponent := strings.IndexAny(v.digits, "eEpP")
		if math.IsInf(v.nearest, 0) || len(v.digits) > longestNumber || exponent >= 0 && len(v.digits)-exponent > longestExponent {
			return nil
		}
		r, _ := new(big.Rat).SetString(v.digits)
		return r
	}
	return nil
}

// fromRational gives a whole number as an integer.
func fromRational(r *big.Rat) value {
	if r.IsInt() {
		return narrow(r.Num())
	}
	nearest, _ := r.Float64()
	return decimal{ratio: r, nearest: nearest}
}

func narrow(n *big.Int) value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// truncate drops the fraction.
func truncate(r *big.Rat) *big.Int { return new(big.Int).Quo(r.Num(), r.Denom()) }

// round takes halves away from zero, and keeps so many places, even if the last are zeros.
func round(v, places value) value {
	const mostPlaces = 100
	r := rational(v)
	if n, ok := places.(int64); ok && r != nil && n >= 0 && n <= mostPlaces {
		return parseNumber(r.FloatString(int(n)))
	}
	return nil
}
