package agent

import (
	"time"

	"github.com/rove-agents/rove/internal/hosting"
)

// SendOption changes how one message is sent.
type SendOption func(*hosting.SendOptions)

// Deadline makes a message expire at t if it has not been handled. It then
// returns with [ErrExpired]. The receiver's node judges by its own clock.
func Deadline(t time.Time) SendOption {
	return func(o *hosting.SendOptions) { o.Deadline = t }
}

// Timeout is a [Deadline] at d after the send.
func Timeout(d time.Duration) SendOption {
	return func(o *hosting.SendOptions) { o.Timeout, o.HasTimeout = d, true }
}

// Attribute attaches text that the receiver reads with [Context.Attribute].
// Keys and values are UTF-8, and together up to 64 KiB.
func Attribute(key, value string) SendOption {
	return func(o *hosting.SendOptions) {
		if o.Attributes == nil {
			o.Attributes = map[string]string{}
		}
		o.Attributes[key] = value
	}
}

// NoCopy saves the copy that is made of a message with pointers, slices or
// maps. Neither the sender nor the receiver may change it afterwards. A type with
// fields that are of type any, left out, or encode themselves is still copied.
func NoCopy() SendOption { return func(o *hosting.SendOptions) { o.Shared = true } }

// Encrypted keeps a message, and the reply to it, off links that do not encrypt. It
// waits for one that is down, and so do the messages behind it. If the two nodes
// share none, it returns with [ErrRefused].
func Encrypted() SendOption { return func(o *hosting.SendOptions) { o.Encrypted = true } }

// SpawnOption changes how an agent is spawned.
type SpawnOption func(*hosting.SpawnOptions)

// Params gives the first values of the agent's exported fields, as a map, a
// struct or a JSON object in a [encoding/json.RawMessage]; up to 256 KiB.
func Params(values any) SpawnOption { return func(o *hosting.SpawnOptions) { o.Params = values } }

// On spawns the agent on a node other than the caller's.
func On(node string) SpawnOption { return func(o *hosting.SpawnOptions) { o.Node = node } }

// Restart is a society file's "restart: true": when the agent's node fails,
// another starts it afresh at once. After a false alarm two copies run for a while.
func Restart() SpawnOption { return func(o *hosting.SpawnOptions) { o.Restart = true } }

// Durable is a society file's "durable: true": the agent's state, timers and
// sends are committed to the society's database, and when its node fails it
// resumes on another with nothing lost. It cannot be combined with [Restart].
func Durable() SpawnOption { return func(o *hosting.SpawnOptions) { o.Durable = true } }

// Requires keeps the agent to nodes that have a label.
func Requires(label, value string) SpawnOption {
	return func(o *hosting.SpawnOptions) {
		if o.Requires == nil {
			o.Requires = map[string]string{}
		}
		o.Requires[label] = value
	}
}

// Declared adds the agent to the stored configuration of its first node, as if
// the society file listed it there. That node is then its home.
func Declared() SpawnOption { return func(o *hosting.SpawnOptions) { o.Declare = true } }
