package letter

import (
	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

// Described is what the message's AMQP 1.0 form says beyond its headers and properties. The values are masked as headers
// of the same names would be.
func (l *Letter) Described() amqp10.Description {
	if l.original != nil {
		l = l.original
	}
	d := amqp10.Describe(l.Message)
	for _, table := range []*message.Table{&d.Footer, &d.Others} {
		if len(*table) == 0 {
			continue
		}
		// Beside the message's own headers and body, a secret of those is found here too.
		beside := l.Clone()
		for name, value := range *table {
			beside.Headers[name] = value
		}
		shown := l.reader.Read(beside).Whole().Headers
		for name := range *table {
			if (*table)[name] = shown[name]; shown[name] == nil {
				delete(*table, name) // Its very name is a secret.
			}
		}
	}
	return d
}
