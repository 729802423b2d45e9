// Package token reads when an OAuth 2 access token expires. It verifies nothing: that is the
// broker's job.
package token

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// Expiry returns the exp claim of a password that is a JSON Web Token. ok is false for any other
// password, and for a token that does not expire.
func Expiry(password string) (at time.Time, ok bool) {
	parts := strings.Split(password, ".")
	if len(parts) != 3 {
		return time.Time{}, false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return time.Time{}, false
	}
	var claims struct{ Exp float64 }
	if json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}, false
	}
	return time.Unix(int64(claims.Exp), 0), true
}
