package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/engine/publish"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

// largestBody is the default max_message_size of RabbitMQ 3.13. Later versions take less.
const largestBody = 128 << 20

type publishOptions struct {
	*change
	body             *string
	bodyFile, stream string
	client           streams.Language
	lines            bool
}

func newPublish(sh *shell) *cobra.Command {
	o := &publishOptions{change: &change{shell: sh}}
	cmd := &cobra.Command{
		Use:        "publish --body TEXT --to-queue QUEUE",
		SuggestFor: []string{"send", "put", "produce"},
		Short:      "Send new messages to a queue, an exchange or a stream",
		GroupID:    changing,
		Long: `Send one new message to a queue, an exchange or a stream, and wait for the broker's confirm.

The body is sent byte for byte, and the message is persistent. In a super stream the
routing key chooses the partition. With --lines, each line that is not blank is a message.`,
		Example: `  acemq-tui publish --to-queue billing --body '{"id":7}' --set-property content_type=application/json
  acemq-tui publish --to-exchange events --routing-key order.placed --body-file order.json
  acemq-tui publish --to-queue billing --body-file orders.jsonl --lines
  jq -c . order.json | acemq-tui publish --to-stream orders --routing-key customer-7 --body-file - --yes`,
		Args: arguments(0, 0),
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return o.publish(ctx, a) }),
	}
	f := flags(cmd)
	f.Var(optional(&o.body), "body", "the body, as `TEXT`")
	f.Var(name(&o.bodyFile), "body-file", "read the body from `FILE`; - is standard input")
	f.BoolVar(&o.lines, "lines", false, "send one message for each line, up to 100,000")
	sh.addToQueueFlag(cmd, &o.Target, "send to `QUEUE`")
	f.Var(name(&o.stream), "to-stream", "send to `STREAM`, which may be a super stream")
	f.Var(name(&o.Target.Exchange), "to-exchange", "send to `EXCHANGE`")
	f.Var(optional(&o.Target.RoutingKey), "routing-key", "routing `KEY`, for an exchange or a super stream")
	f.Var(language(&o.client), "client", "hash the key as the stream client `NAME` does: "+streams.LanguageNames)
	f.Var(name(&o.Target.JMS), "to-jms", "send to a JMS `DESTINATION`, such as 'queue://orders?amqp=true'")
	sh.addToProfileFlag(cmd, &o.Target)
	f.StringArrayVar(&o.Edits.SetHeader, "set-header", nil, "set a header, as `NAME=TEXT` or NAME:=JSON")
	f.StringArrayVar(&o.Edits.SetProperty, "set-property", nil, "set a property, as `NAME=VALUE`")
	o.addDryRunFlag(cmd)
	o.addConsentFlags(cmd)
	cmd.MarkFlagsOneRequired("body", "body-file")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
	cmd.MarkFlagsMutuallyExclusive("to-queue", "to-stream", "to-exchange", "to-jms")
	return cmd
}

func (o *publishOptions) publish(ctx context.Context, a *app.App) error {
	r := publish.Request{Target: o.Target, ToStream: o.stream != "", Client: o.client, Allowed: o.Allowed()}
	r.Target.Queue = cmp.Or(o.stream, r.Target.Queue)
	err := r.Check()
	if err == nil {
		r.Message, err = o.compose(ctx, a)
	}
	if err == nil && o.lines {
		if r.Lines, err = publish.SplitLines(r.Message.Body); err != nil {
			return app.Usage(fmt.Errorf("--lines: %w", err))
		}
		r.Message.Body = r.Lines[0].Body // The plan shows it.
	}
	if err == nil {
		err = o.checkWritable(a, app.Publishing(r))
	}
	if err != nil {
		return err
	}
	p, err := a.PlanPublish(ctx, r)
	if err != nil {
		return err
	}
	_, err = o.carryOut(ctx, p)
	switch {
	case o.dryRun:
		return o.printIfJSON(struct {
			dryRunJSON
			*publish.Sending
		}{newDryRunJSON(p.Staying), p.Sending})
	case p.Result.Run != "":
		return cmp.Or(err, o.printIfJSON(struct {
			app.Result
			publish.Sent
		}{p.Result, p.Sent}))
	}
	return err
}

func (o *publishOptions) compose(ctx context.Context, a *app.App) (*message.Message, error) {
	const persistent = 2
	editor, err := edit.New(o.Edits, a.Reader.Decoder)
	if err != nil {
		return nil, app.Usage(err)
	}
	m := &message.Message{Headers: message.Table{}, Properties: message.Properties{DeliveryMode: persistent}}
	patch, err := editor.Patch(ctx, a.Reader.Read(m))
	if err != nil {
		return nil, app.Usage(err)
	}
	m = patch.Apply(m)
	m.Body, err = o.readBody(ctx)
	return m, err
}

func (o *publishOptions) readBody(ctx context.Context) ([]byte, error) {
	if o.body != nil && *o.body != standardInput {
		return []byte(*o.body), nil
	}
	var from io.Reader
	if o.body != nil || o.bodyFile == standardInput {
		from = o.stdin(ctx)
	} else {
		file, err := os.Open(o.bodyFile)
		if err != nil {
			return nil, fmt.Errorf("--body-file: %w", err)
		}
		defer file.Close()
		from = file
	}
	body, err := io.ReadAll(io.LimitReader(from, largestBody+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("--body-file: %w", err)
	case len(body) > largestBody && o.lines:
		return nil, app.Usage(fmt.Errorf("--lines: the file is over %d MiB: split it", largestBody>>20))
	case len(body) > largestBody:
		return nil, app.Usage(fmt.Errorf("the body is over %d MiB, which is more than a broker takes", largestBody>>20))
	case len(body) == 0 && !o.lines:
		// A command that failed earlier in the pipeline leaves just this.
		return nil, app.Usage(errors.New("--body-file gave nothing to read: to send an empty body, write --body ''"))
	}
	return body, nil
}
