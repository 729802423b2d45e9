package app

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func TestMain(m *testing.M) { brokertest.FailOnLeaks(m) }
