package management_test

import (
	"testing"

	"github.com/acemq/acemq-tui/broker/management"
)

func TestAZeroClientReportsNoSuccess(t *testing.T) {
	for _, c := range []*management.Client{{}, management.New(management.Config{})} {
		if _, err := c.Vhosts(t.Context()); err == nil {
			t.Error("it has listed the vhosts")
		}
		if c.SetPolicy(t.Context(), "p", []byte("{}")) == nil {
			t.Error("it has set a policy")
		}
	}
}
