// Package model has only a test. It runs the decisions of packages hold, reconcile and journal against
// a small model of a queue, in random sequences, to find the losses that nobody has thought of.
//
// The model is no evidence of what RabbitMQ does. What it assumes is tested on real brokers, and the
// same kind of sequence runs against those in `make test-faults`.
package model
