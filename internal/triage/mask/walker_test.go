package mask

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

// Each § stands for a secret, which the error quotes too. All else must stay as it is.
func TestAFieldIsJudgedByItsNameAndItsSiblings(t *testing.T) {
	const value = "a8f3k29dk3jf92kdQ7x1"
	for _, body := range []string{
		`{"errors":[{"rejectedValue":"§","field":"password","code":"Size"},{"field":"city","rejectedValue":"Oslo"}]}`,
		`{"name":"ann","oldValue":"§","property":"user.password","newValue":null}`,
		`{"from":"§","attribute":"api_key","to":"§"}`,
		`{"ParameterValue":"§","ParameterKey":"DBPassword"}`,
		`{"value":"§","op":"replace","path":"/password"}`,
		`{"input":"§","loc":["body","password"],"msg":"too short"}`,
		`{"type":"password","value":"§"}`,
		`{"stripe_key":"§","shop_key":4111111111111111,"cookies":12}`,
		`{"cookies":{"theme":"§"},"credentials":{"key":"§"}}`,
		`{"session":"§","type":"reset_password","to":"A-1042","name":"Trade Secret","netValue":12.5}`,
	} {
		m := &message.Message{Body: []byte(strings.ReplaceAll(body, "§", value))}
		shown := show(new(Mask), m)
		if got := shown.Text("cannot use " + value); got != "cannot use ***" {
			t.Errorf("%s: the error is %s", body, got)
		}
		if got := string(shown.Body().Text); got != strings.ReplaceAll(body, "§", Placeholder) {
			t.Errorf("%s: got %s", body, got)
		}
	}
}
