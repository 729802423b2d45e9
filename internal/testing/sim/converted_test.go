package sim_test

import (
	"strings"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

// listenOverAMQP10 gives a queue a consumer that speaks AMQP 1.0, and takes nothing.
func (s *shop) listenOverAMQP10(t *testing.T, queue string) {
	session, _ := s.NativeSession()
	if _, err := session.NewReceiver(t.Context(), "/queues/"+queue, &native.ReceiverOptions{Credit: -1}); err != nil {
		t.Fatal(err)
	}
	time.Sleep(time.Minute) // The statistics show the consumer.
}

func (s *shop) addTracedMessage() {
	s.Broker.PublishNative(s.Name, "", dlq, &native.Message{
		Annotations: native.Annotations{"x-opt-a": true}, Properties: &native.MessageProperties{Subject: new("traced")}, Data: [][]byte{{1}},
	})
}

func TestASignOfAMQP10KeepsWhatCannotBeCompared(t *testing.T) {
	t.Parallel()
	for _, obstacle := range []string{"single active consumer", "no further connection"} {
		for _, sign := range []string{"none", "consumer", "trace"} {
			t.Run(obstacle+"/"+sign, func(t *testing.T) {
				sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
					w.Queue(dlq, "classic", amqp.Table{"x-single-active-consumer": obstacle == "single active consumer"})
					s := newShopAround(w, "classic")
					if sign != "none" {
						s.kinds = "n"
					}
					s.add(dlq, s.orders(dlq, 3, longAgo))
					switch sign {
					case "consumer":
						s.listenOverAMQP10(t, billing)
					case "trace":
						s.addTracedMessage()
					}
					m := w.Machine()
					run := func(args ...string) sim.Output {
						command := m.Command(args...)
						command.OnStep = func(step simbroker.Step) simbroker.Fault {
							if step.Request == "channel.open" && strings.Contains(step.Connection, "over AMQP 1.0") {
								return simbroker.Fault{Kind: simbroker.Cut}
							}
							return simbroker.Fault{}
						}
						return command.Start().Wait()
					}
					if sign == "none" {
						run("replay", dlq, "--all", "--yes").Exits(0)
						s.hasWhole(t, 3)
						return
					}
					run("export", dlq, "--out", "-").Exits(3).Says("--allow converted")
					run("replay", dlq, "--all", "--to-queue", billing, "--yes").Exits(4).Says("--allow converted")
					s.hasWhole(t, 0)
					run("replay", dlq, "--all", "--to-queue", billing, "--yes", "--allow", "converted").Exits(0)
				})
			})
		}
	}
}

func TestARenewalWaitsForMessagesToBeReadWhole(t *testing.T) {
	eachMixedShop(t, func(t *testing.T, s *shop, m *sim.Machine) {
		s.kinds = "n"
		s.fail(3)
		for range 17 {
			s.lookAsAnotherTool()
		}
		s.listenOverAMQP10(t, billing)
		m.Run(0, "groups", dlq).Says("was not renewed")
		m.Run(0, "groups", dlq).Says("put back in the same order")
		m.Run(0, "replay", dlq, "--all", "--yes")
		s.hasWhole(t, 3)
	}, "quorum")
}
