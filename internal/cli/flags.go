package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/replay"
)

func (sh *shell) addGlobalFlags(root *cobra.Command) {
	f, o := root.PersistentFlags(), &sh.options
	f.SortFlags, root.Flags().SortFlags = false, false
	f.Var(names(&o.URLs), "url", "broker `URL`; repeat for a cluster ($ACEMQ_URL; default amqp://guest:guest@localhost:5672/)")
	f.Var(name(&o.ManagementURL), "management-url", "management API `URL`, or none ($ACEMQ_MANAGEMENT_URL; default: port 15672)")
	f.Var(name(&o.StreamAddress), "stream-address", "stream `HOST:PORT` ($ACEMQ_STREAM_ADDRESS; default: port 5552)")
	f.Var(name(&o.ConfigFile), "config", "config `FILE` to use in place of your own ($ACEMQ_CONFIG)")
	f.Var(name(&o.Profile), "profile", "profile `NAME` in the config file ($ACEMQ_PROFILE)")
	sh.addVhostFlags(root)
	f.BoolVar(&o.ReadOnly, "read-only", false, "refuse every change ($ACEMQ_READ_ONLY)")
	f.VarP(&sh.format, "output", "o", "table, json, jsonl or csv")
	f.BoolVar(&o.ShowSecrets, "show-secrets", false, "show passwords, tokens and card numbers; the profile's own masks stay")
	f.StringVar(&o.CAFile, "ca-file", "", "PEM `FILE` of a private certificate authority")
	f.StringVar(&o.CertFile, "cert-file", "", "PEM `FILE` of a client certificate")
	f.StringVar(&o.KeyFile, "key-file", "", "PEM `FILE` of the client certificate's key")
	f.StringVar(&o.ServerName, "server-name", "", "`NAME` to expect in the broker's certificate")
	f.StringVar(&o.Assume, "assume", "", "queue `TYPE` without the management API: classic, stream, quorum:LIMIT, quorum:unlimited")
	f.Var(hazards(&o.Allow), "allow", "accept the `HAZARD` that a refusal has named; repeatable")
	f.BoolFunc("spend-delivery", "the same as --allow spend-delivery", func(value string) error {
		on, err := strconv.ParseBool(value)
		if on {
			o.Allow = o.Allow.With(hazard.SpendDelivery)
		}
		return err
	})
	f.DurationVar(&o.Wait, "wait", 0, "how long to wait for messages that another client holds")
	f.Var(positive(&o.MaxHeld), "max-held", "hold at most `N` messages at once (default 100000)")
	f.Var(size(&o.MaxHeldBytes), "max-held-bytes", "hold at most `SIZE` at once (default 256MiB)")
	f.DurationVar(&o.Timeout, "timeout", 0, "how long to wait for a blocked, silent or lost broker (default 1m)")
	f.StringArrayVar(&o.Schemas.Proto, "proto", nil, ".proto `FILE` or descriptor set, for protobuf bodies")
	f.StringVar(&o.Schemas.ProtoMessage, "proto-message", "", "protobuf message `NAME` to read bodies as")
	f.StringVar(&o.Schemas.AvroSchema, "avro-schema", "", "schema `FILE`, for Avro bodies")
	f.StringVar(&sh.debugPath, "debug", "", "append a log to `FILE`")
	sh.completeFlag(root, "output", cobra.FixedCompletions([]string{"table", "json", "jsonl", "csv"}, cobra.ShellCompDirectiveNoFileComp))
	sh.completeFlag(root, "allow", completeHazards)
	sh.completeFlag(root, "profile", sh.completeProfiles)
}

// flags returns a command's flags, which help lists in the order that they are added.
func flags(cmd *cobra.Command) *pflag.FlagSet {
	cmd.Flags().SortFlags = false
	return cmd.Flags()
}

// takesName has a command take one stream's name.
func (sh *shell) takesName(cmd *cobra.Command, s *app.Source) {
	cmd.ValidArgsFunction = sh.completeSource
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 {
			return surplus(args[1])
		}
		s.Name = strings.Join(args, "")
		if s.Name == "" {
			return errors.New("name the stream; acemq-tui stream list shows them")
		}
		return nil
	}
}

// takesSource has a command take queues, streams with a range, or a file. force is as in takesQueues.
func (sh *shell) takesSource(cmd *cobra.Command, s *app.Source, force *bool) {
	sh.takesQueues(cmd, s, force)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return mistookSource(cmd, s, run(cmd, args)) }
	if !s.Stream {
		flags(cmd).Var(name(&s.File), "file", "read the archive at `PATH`, not a queue; - is standard input")
		sh.addRunFlag(cmd, s)
		sh.takesPipedArchive(cmd, s)
	}
	addRangeFlags(cmd, &s.Range)
	flags(cmd).BoolVar(&s.Range.Follow, "follow", false, "in a stream, go on as messages arrive")
}

func addRangeFlags(cmd *cobra.Command, r *app.Range) {
	f := flags(cmd)
	f.Var(name(&r.From), "from", "in a stream, start at `WHEN`: first, an offset, a time (03:10) or an age (15m)")
	f.Var(name(&r.To), "to", "in a stream, end with `WHEN` (default: the end at the start)")
	f.Var(positive(&r.Last), "last", "in a stream, the last `N` messages")
}

func (sh *shell) addRunFlag(cmd *cobra.Command, s *app.Source) {
	flags(cmd).Var(name(&s.Run), "run", "read the originals that `RUN` has kept")
	sh.completeFlag(cmd, "run", sh.completeRuns)
}

func (sh *shell) addSelectFlags(cmd *cobra.Command, s *replay.Selection, source *app.Source) {
	f := flags(cmd)
	f.Var(conjunction(&s.Where), "where", "only messages that match `EXPR`, such as 'body.amount > 100'")
	if !source.Stream {
		f.Var(within(&s.Where), "since", "only messages that have failed within `DURATION`, such as 10m")
	}
	f.Var(names(&s.IDs), "id", "only the message with this `ID` or message_id; repeatable")
	sh.addIDFileFlag(cmd, s, source)
	f.Var(groupIDs(&s.Causes), "cause", "only the cause with this `ID`, as groups shows it; repeatable")
	f.Var(groupIDs(&s.Groups), "group", "")
	_ = f.MarkHidden("group") // It is the older name of --cause.
	f.Var(name(&s.By), "by", "group by `EXPR`, such as body.tenant, and not by cause")
	f.Var(positive(&s.Limit), "limit", "only the first `N` that match")
	f.BoolVar(&s.All, "all", false, "every message")
	sh.completeFlag(cmd, "where", sh.completeFilter)
	sh.completeFlag(cmd, "by", sh.completeField)
	sh.completeFlag(cmd, "cause", sh.completeCauses)
}

func addOrderingFlags(cmd *cobra.Command, r *app.Request) {
	f, o := flags(cmd), &r.Ordering
	f.Var(name(&o.UniqueBy), "unique-by", "of those with one value of `EXPR`, send only the first; identity tells a retry loop's copies")
	f.Var(name(&o.LatestBy), "latest-by", "of those with one value of `EXPR`, send only the last")
	if !r.Source.Stream {
		f.BoolVar(&o.DiscardSuperseded, "discard-superseded", false, "discard the others, once their sibling is confirmed; undo puts them back")
	}
	f.Var(name(&o.OrderBy), "order-by", "send in ascending order of `EXPR`")
	f.Var(name(&o.Key), "key", "let no message overtake an older one with the same value of `EXPR`")
}

func (sh *shell) addTargetFlags(cmd *cobra.Command, t *replay.Target) {
	sh.addToQueueFlag(cmd, t, "send to `QUEUE`, not to where each failed")
	f := flags(cmd)
	f.Var(name(&t.Exchange), "to-exchange", "send to `EXCHANGE`")
	f.Var(optional(&t.RoutingKey), "routing-key", "routing `KEY` for --to-exchange (default: each message's own)")
	f.BoolVar(&t.ViaExchange, "via-exchange", false, "take the original exchange and key, to every queue bound there")
	f.Var(name(&t.JMS), "to-jms", "send to a JMS `DESTINATION`, such as 'queue://orders?amqp=true'")
	f.StringArrayVar(&t.Redirect, "redirect", nil, "send what failed in one queue to another, as `OLD=NEW`; repeatable")
	sh.addToProfileFlag(cmd, t)
}

func (sh *shell) addToQueueFlag(cmd *cobra.Command, t *replay.Target, usage string) {
	flags(cmd).Var(name(&t.Queue), "to-queue", usage)
	sh.completeFlag(cmd, "to-queue", sh.completeQueues)
}

func (sh *shell) addToProfileFlag(cmd *cobra.Command, t *replay.Target) {
	flags(cmd).Var(name(&t.Profile), "to-profile", "the target is on the broker and vhost of `PROFILE`")
	sh.completeFlag(cmd, "to-profile", sh.completeProfiles)
}

func addEditFlags(cmd *cobra.Command, r *app.Request) {
	f, e := flags(cmd), &r.Edits
	f.StringArrayVar(&e.Set, "set", nil, "change a body field, as `PATH=TEXT` or PATH:=JSON; += adds a new one")
	f.StringArrayVar(&e.Unset, "unset", nil, "remove the body field at `PATH`")
	f.StringArrayVar(&e.Compute, "compute", nil, "work out a body field or headers.NAME, as `PATH=EXPR`, such as 'cents=body.amount * 100'")
	f.StringArrayVar(&e.Rename, "rename", nil, "rename or move a body field, as `OLD=NEW`")
	f.StringArrayVar(&e.SetHeader, "set-header", nil, "set a header, as `NAME=TEXT` or NAME:=JSON")
	f.StringArrayVar(&e.RemoveHeader, "remove-header", nil, "remove the header `NAME`")
	f.StringArrayVar(&e.SetProperty, "set-property", nil, "set a property, as `NAME=VALUE`")
	f.Var(name(&e.Transform), "transform", "pipe each body through the shell `COMMAND`")
	f.Var(schemaFile(&r.Schema), "schema", "send only the bodies that, after their edits, keep to the JSON Schema in `FILE`")
	f.BoolVar(&r.KeepDeaths, "keep-deaths", false, "keep x-death and its companions")
}

func addRateFlag(cmd *cobra.Command, p *replay.Pace) {
	flags(cmd).Var(rate(&p.Rate), "rate", "at most `N` messages a second")
}

func addPaceFlags(cmd *cobra.Command, p *replay.Pace) {
	addRateFlag(cmd, p)
	f := flags(cmd)
	f.Var(zeroOrMore(&p.Canary), "canary", "send `N` first, and stop if they fail again; 0 for none")
	f.DurationVar(&p.CanaryWait, "canary-wait", 0, "the least time to watch the canary (default 5s)")
	f.Var(percentage(&p.Tolerate), "tolerate", "let this `PERCENT` of a canary fail for a new cause (default 20)")
	f.Var(zeroOrMore(&p.MaxTargetDepth), "max-target-depth", "pause while a target has `N` messages ready")
}

// liftedPace tells a pace flag that was given as 0 from one that was left out, for a command that starts from a stored pace.
func liftedPace(cmd *cobra.Command, p replay.Pace) replay.Lifted {
	given := cmd.Flags().Changed
	return replay.Lifted{
		Rate:           given("rate") && p.Rate == 0,
		Canary:         given("canary") && p.Canary == 0,
		MaxTargetDepth: given("max-target-depth") && p.MaxTargetDepth == 0,
	}
}

// addCatchFlag comes after addRotateFlag.
func addCatchFlag(cmd *cobra.Command, s *app.Source) {
	flags(cmd).Var(patience(&s.Catch), "catch", "wait up to `DURATION` for a message that a live consumer keeps returning")
	cmd.MarkFlagsMutuallyExclusive("catch", "rotate")
}

func addRotateFlag(cmd *cobra.Command, rotate *bool) {
	flags(cmd).BoolVar(rotate, "rotate", false, "reach past the hold cap by putting skipped messages back at the tail")
}
