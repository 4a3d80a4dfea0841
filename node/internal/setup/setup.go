// Package setup holds what a node's options come to, so that the test kit can
// set the ones that users have no need of.
package setup

import (
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/society"
)

// Options is everything that a node is started with.
type Options struct {
	Kinds        []agent.Kind
	Messages     []any
	LinkTypes    []mts.Plugin[mts.Link]
	AspectTypes  []mts.Plugin[mts.Aspect]
	Aspects      []mts.Aspect
	Policy       mts.Policy
	RouteFuncs   map[string]route.Func
	Stages       []pipeline.Stage
	Endpoints    []flow.Endpoint
	Interceptors []flow.Interceptor
	Logger       *slog.Logger
	// TracerProvider is nil unless the node traces.
	TracerProvider trace.TracerProvider

	File     string
	FileText []byte // in place of reading File
	Env      []string
	HasEnv   bool
	Secret   string
	Flags    society.Flags
	Limits   society.Limits
	OnDemand []society.OnDemand
	Admin    string

	// Network is the operating system's if nil.
	Network netx.Network
	// IgnoreAddresses makes the node pass over those of its file. It gossips and
	// joins as Flags say, and its links take free ports.
	IgnoreAddresses bool
	// Disk stands in for a data folder.
	Disk *Disk
	// Database stands in for the society's, wherever that is said to be.
	Database *vault.Memory
	// PluginDatabase is the SQLite file, or the URL, that then stands in for links, aspects, queues and flows.
	PluginDatabase string
}
