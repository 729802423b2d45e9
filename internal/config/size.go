package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Size is a number of bytes, written as 1048576 or as "1MiB".
type Size int64

var (
	sizeForm  = regexp.MustCompile(`^([0-9][0-9_]*) ?([a-z]*)$`)
	sizeUnits = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
)

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	if parts := sizeForm.FindStringSubmatch(strings.ToLower(string(text))); parts != nil {
		n, err := strconv.ParseInt(strings.ReplaceAll(parts[1], "_", ""), 10, 64)
		if unit, known := sizeUnits[parts[2]]; known && err == nil && n <= math.MaxInt64/unit {
			*s = Size(n * unit)
			return nil
		}
	}
	return fmt.Errorf("%q is not a size: write a whole number of B, kB, MB, GB, KiB, MiB or GiB, such as 256MiB", text)
}
