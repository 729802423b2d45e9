package config

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func tokenFor(life time.Duration) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(life).Unix())) + ".c2ln"
}

func TestAPasswordIsFetchedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches := 0
		k := passwordCache{fetch: func(context.Context) (string, error) { fetches++; return "has.two.dots", nil }}
		for range 3 {
			if got, err := k.get(t.Context()); got != "has.two.dots" || err != nil || fetches != 1 {
				t.Fatalf("got %q, %v, after %d fetches", got, err, fetches)
			}
			time.Sleep(24 * time.Hour)
		}
	})
}

func TestATokenIsFetchedAgainBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage error
		fetches := 0
		k := passwordCache{fetch: func(context.Context) (string, error) { fetches++; return tokenFor(time.Hour), outage }}
		after := func(pause time.Duration) (string, error) {
			time.Sleep(pause)
			return k.get(t.Context())
		}
		first, _ := after(0)
		if got, _ := after(29 * time.Minute); got != first {
			t.Error("a young token was replaced")
		}
		second, _ := after(2 * time.Minute)
		if second == first {
			t.Error("a token past half its life was kept")
		}

		outage = errors.New("the issuer is down")
		for range 2 {
			if got, err := after(20 * time.Minute); got != second || err != nil {
				t.Errorf("a token that is still good was given up: %v", err)
			}
		}
		if _, err := after(time.Minute); err != nil || fetches != 3 {
			t.Errorf("after %d fetches: %v", fetches, err)
		}
		if _, err := after(20 * time.Minute); !errors.Is(err, outage) {
			t.Errorf("with the token expired: %v", err)
		}
	})
}

func TestASlowIssuerHoldsUpOnlyOneCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := passwordCache{fetch: func(context.Context) (string, error) {
			time.Sleep(time.Minute)
			return tokenFor(time.Hour), nil
		}}
		first, _ := k.get(t.Context())
		time.Sleep(31 * time.Minute)
		renewed := make(chan string)
		go func() {
			password, _ := k.get(t.Context())
			renewed <- password
		}()
		synctest.Wait()
		if got, _ := k.get(t.Context()); got != first || <-renewed == first {
			t.Error("the second caller did not get the old token, or the first no new one")
		}
	})
}

func TestPort443IsGuessedOnlyOnAVerifiedHost(t *testing.T) {
	for want, profiles := range map[string][]Profile{
		"https://b-1.example": {{URL: "amqps://b-1.example:5671/shop"}},
		"https://[::1]":       {{URL: "amqps://[::1]"}},
		"": {
			{URL: "amqp://b-1.example"},
			{URL: "amqps://b-1.example", InsecureSkipVerify: true},
			{URL: "amqps://b-1.example", ManagementURL: "https://b-1.example:15671"},
			{URL: "amqps://b-1.example", ManagementURL: "none"},
		},
	} {
		for _, p := range profiles {
			var s Settings
			if _, err := s.connect(Overrides{Env: os.Getenv, IgnoreEnv: true}, p); err != nil || s.ManagementGuess != want {
				t.Errorf("%+v: got %q, %v, want %q", p, s.ManagementGuess, err, want)
			}
		}
	}
}
