package remedy

// Option is something that the operator can set, by the name of its flag. Files store these names.
type Option string

func (o Option) String() string { return "--" + string(o) }

// How the broker is reached.
const (
	URL           Option = "url"
	Profile       Option = "profile"
	Vhost         Option = "vhost"
	ManagementURL Option = "management-url"
	StreamAddress Option = "stream-address"
	CAFile        Option = "ca-file"
	CertFile      Option = "cert-file"
	KeyFile       Option = "key-file"
	ServerName    Option = "server-name"
	Timeout       Option = "timeout"
)

// How a source is read.
const (
	Assume       Option = "assume"
	MaxHeld      Option = "max-held"
	MaxHeldBytes Option = "max-held-bytes"
	Wait         Option = "wait"
	Rotate       Option = "rotate"
	Shared       Option = "shared"
	From         Option = "from"
	To           Option = "to"
	Last         Option = "last"
	Follow       Option = "follow"
	Exchange     Option = "exchange"
	For          Option = "for"
	Catch        Option = "catch"
	ProtoMessage Option = "proto-message"
	AvroSchema   Option = "avro-schema"
	Like         Option = "like"
	Lines        Option = "lines"
	Out          Option = "out"
	Schema       Option = "schema"
)

// Which messages are meant.
const (
	Where   Option = "where"
	ID      Option = "id"
	Cause   Option = "cause"
	By      Option = "by"
	Limit   Option = "limit"
	All     Option = "all"
	Run     Option = "run"
	AllDLQs Option = "all-dlqs"
)

// What is said of a cause.
const (
	Mute   Option = "mute"
	Fixed  Option = "fixed"
	Reopen Option = "reopen"
)

// How they are compared with each other.
const (
	UniqueBy          Option = "unique-by"
	LatestBy          Option = "latest-by"
	OrderBy           Option = "order-by"
	Key               Option = "key"
	DiscardSuperseded Option = "discard-superseded"
)

// Where they go.
const (
	ToQueue     Option = "to-queue"
	ToStream    Option = "to-stream"
	ToExchange  Option = "to-exchange"
	RoutingKey  Option = "routing-key"
	ViaExchange Option = "via-exchange"
	ToJMS       Option = "to-jms"
	Redirect    Option = "redirect"
	ToProfile   Option = "to-profile"
)

// How they are changed.
const (
	Set          Option = "set"
	Compute      Option = "compute"
	Rename       Option = "rename"
	Unset        Option = "unset"
	SetHeader    Option = "set-header"
	RemoveHeader Option = "remove-header"
	SetProperty  Option = "set-property"
	Transform    Option = "transform"
)

// Client names the library of a stream's consumer.
const Client Option = "client"

// How fast they go.
const (
	Rate           Option = "rate"
	Canary         Option = "canary"
	CanaryWait     Option = "canary-wait"
	Tolerate       Option = "tolerate"
	MaxTargetDepth Option = "max-target-depth"
)

// What the operator agrees to.
const (
	Allow         Option = "allow"
	SpendDelivery Option = "spend-delivery"
	Force         Option = "force"
	Yes           Option = "yes"
	Confirm       Option = "confirm"
	DryRun        Option = "dry-run"
	SavePlan      Option = "save-plan"
	Abandon       Option = "abandon"
	WriteOff      Option = "write-off"
	Note          Option = "note"
	Originals     Option = "originals"
)
