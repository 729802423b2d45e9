package jsontext

import (
	"math"
	"strconv"
	"strings"
)

// Decimal splits a number such as 19.99 as AMQP does, into its digits and how many of them follow
// the point. ok is false if it has an exponent or does not fit.
func Decimal(number string) (digits int32, scale uint8, ok bool) {
	whole, fraction, _ := strings.Cut(number, ".")
	n, err := strconv.ParseInt(whole+fraction, 10, 32)
	return int32(n), uint8(len(fraction)), err == nil && len(fraction) <= math.MaxUint8
}
