package node

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/society"
)

// Option configures a node. Those that set what a society file also sets
// override the file, as flags do.
type Option func(*setup.Options)

// WithKinds gives the node kinds of agent to run. Of two with one name, given
// in different calls, the later wins.
func WithKinds(kinds ...agent.Kind) Option {
	return func(o *setup.Options) { o.Kinds = override(o.Kinds, kinds, agent.Kind.Name) }
}

// WithMessages lists message types that none of the node's kinds lists, such as
// those that a program sends to agents on other nodes.
func WithMessages(samples ...any) Option {
	return func(o *setup.Options) { o.Messages = append(o.Messages, samples...) }
}

// WithName names the node.
func WithName(name string) Option { return func(o *setup.Options) { o.Flags.Name = name } }

// WithSociety names the society. Without it or a file, a node learns the name
// from the nodes that it joins, and otherwise takes "rove".
func WithSociety(name string) Option { return func(o *setup.Options) { o.Flags.Society = name } }

// WithJoin gives gossip addresses of other nodes, which need not be up yet.
func WithJoin(addresses ...string) Option {
	return func(o *setup.Options) { o.Flags.Join = append(o.Flags.Join, addresses...) }
}

// WithGossip sets the address to gossip on; by default a free port on loopback.
func WithGossip(address string) Option { return func(o *setup.Options) { o.Flags.Gossip = address } }

// WithLabel gives the node a label, which agents can require.
func WithLabel(key, value string) Option {
	return func(o *setup.Options) { o.Flags.Labels = append(o.Flags.Labels, key+"="+value) }
}

// WithSecret sets the secret that all nodes of the society must have: at least 16
// bytes, and no comma. Of several with commas between them the node uses the
// first, and accepts all. With a secret the default link is tls.
func WithSecret(secret string) Option { return func(o *setup.Options) { o.Secret = secret } }

// WithInsecure lets the node listen beyond loopback with no secret. Whoever
// reaches it can then read its messages and control the society.
func WithInsecure() Option { return func(o *setup.Options) { o.Flags.Insecure = true } }

// WithSingleNode runs the node alone, with no gossip and no link but loopback, so
// that it opens no socket.
func WithSingleNode() Option { return func(o *setup.Options) { o.Flags.MTS = "singlenode" } }

// WithData keeps the node's files in dir/SOCIETY/NODE, so that it starts its
// agents again after a restart. Without it the node stores nothing, and its
// agents end with it. Unless there is a [WithDatabase], durable agents are kept in
// dir/SOCIETY/society.db, so all of the society's nodes need the same dir.
func WithData(dir string) Option { return func(o *setup.Options) { o.Flags.Data = dir } }

// WithDatabase keeps durable agents in the PostgreSQL database at a postgres://
// URL. All of the society's nodes need the same database.
func WithDatabase(url string) Option { return func(o *setup.Options) { o.Flags.Database = url } }

// WithOnDemand adds rules by which the first message to a name starts an agent.
// Each replaces an earlier one, or the file's, with the same prefix. All of the
// society's nodes need the same rules.
func WithOnDemand(rules ...society.OnDemand) Option {
	return func(o *setup.Options) { o.OnDemand = append(o.OnDemand, rules...) }
}

// WithLimits overrides the limits that are not zero.
func WithLimits(limits society.Limits) Option { return func(o *setup.Options) { o.Limits = limits } }

// WithFile runs a node of a society file: its only one, or the one named by
// [WithName]. The process's environment then applies, unless [WithEnv] gives another.
func WithFile(path string) Option { return func(o *setup.Options) { o.File, o.FileText = path, nil } }

// WithFileText is [WithFile] for a file's content. The extension of name gives its format.
func WithFileText(name string, text []byte) Option {
	return func(o *setup.Options) { o.File, o.FileText = name, text }
}

// WithEnv gives the NAME=value pairs for ROVE_* settings and for ${NAME} in the file.
func WithEnv(env []string) Option { return func(o *setup.Options) { o.Env, o.HasEnv = env, true } }

// WithFlags sets each setting that is not empty in flags.
func WithFlags(flags society.Flags) Option {
	return func(o *setup.Options) { o.Flags = overrideFlags(o.Flags, flags) }
}

// WithAdminAddress tells other nodes where the program serves the admin API.
func WithAdminAddress(address string) Option { return func(o *setup.Options) { o.Admin = address } }

// WithLogger sets the logger; by default it is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(o *setup.Options) { o.Logger = logger } }

// WithLinkTypes adds types of link that a society file can list.
func WithLinkTypes(types ...mts.Plugin[mts.Link]) Option {
	return func(o *setup.Options) { o.LinkTypes = append(o.LinkTypes, types...) }
}

// WithAspectTypes adds types of aspect that a society file can list.
func WithAspectTypes(types ...mts.Plugin[mts.Aspect]) Option {
	return func(o *setup.Options) { o.AspectTypes = append(o.AspectTypes, types...) }
}

// WithAspects wraps the node's stations, after the aspects of its file.
func WithAspects(aspects ...mts.Aspect) Option {
	return func(o *setup.Options) { o.Aspects = append(o.Aspects, aspects...) }
}

// WithPolicy replaces the choice of the link with the lowest cost.
func WithPolicy(policy mts.Policy) Option { return func(o *setup.Options) { o.Policy = policy } }

// override adds values, each in place of any older one with its name. Those with no
// name were not made properly, and stay to be reported.
func override[T any](old, added []T, name func(T) string) []T {
	return append(slices.DeleteFunc(old, func(v T) bool {
		return name(v) != "" && slices.ContainsFunc(added, func(other T) bool { return name(other) == name(v) })
	}), added...)
}

func overrideFlags(old, f society.Flags) society.Flags {
	return society.Flags{
		Society: cmp.Or(f.Society, old.Society), Data: cmp.Or(f.Data, old.Data), Name: cmp.Or(f.Name, old.Name),
		Gossip: cmp.Or(f.Gossip, old.Gossip), Advertise: cmp.Or(f.Advertise, old.Advertise), Admin: cmp.Or(f.Admin, old.Admin),
		Listen: cmp.Or(f.Listen, old.Listen), LinkAdvertise: cmp.Or(f.LinkAdvertise, old.LinkAdvertise),
		Database: cmp.Or(f.Database, old.Database), Store: cmp.Or(f.Store, old.Store),
		MTS: cmp.Or(f.MTS, old.MTS), Insecure: f.Insecure || old.Insecure,
		Join: slices.Concat(old.Join, f.Join), Labels: slices.Concat(old.Labels, f.Labels),
	}
}
