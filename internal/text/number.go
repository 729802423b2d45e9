package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Number writes 1204311 as 1,204,311.
func Number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes "1 message" or "1,200 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// ParseDuration reads Go's durations, with whole days allowed in front: "1d12h".
func ParseDuration(s string) (time.Duration, bool) {
	if count, rest, found := strings.Cut(s, "d"); found {
		days, err := strconv.ParseUint(count, 10, 16)
		if err != nil {
			return 0, false
		}
		s = strconv.FormatUint(days*24, 10) + "h" + rest
	}
	d, err := time.ParseDuration(s)
	return d, err == nil
}

// Bytes writes a size, such as 1.5 MiB.
func Bytes[N int | int64](n N) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d B", n)
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	case n < 1<<30:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}
