package flow

import (
	"bytes"
	"time"

	"github.com/rove-agents/rove/internal/flowing"
)

// Option changes a message, or the flow from that message on.
type Option func(*flowing.Options)

func apply(options []Option) flowing.Options {
	if len(options) == 0 {
		return flowing.Options{}
	}
	var o flowing.Options
	for _, option := range options {
		option(&o)
	}
	return o
}

// State is what the stage that gets the message finds as its state.
func State(state any) Option { return func(o *flowing.Options) { o.State = state } }

// Delay keeps the message from its stage for at least d after it is stored.
func Delay(d time.Duration) Option { return func(o *flowing.Options) { o.Delay = d } }

// Sideload sends named bytes or a string beside the message, to its stage only.
func Sideload[T ~string | ~[]byte](name string, data T) Option {
	return func(o *flowing.Options) {
		if o.Sideloads == nil {
			o.Sideloads = map[string][]byte{}
		}
		o.Sideloads[name] = bytes.Clone([]byte(data))
	}
}

// Property sets text that follows the flow through requests and replies. A flow's
// names and values are together up to 64 KiB.
func Property(name, value string) Option {
	return func(o *flowing.Options) {
		if o.Properties == nil {
			o.Properties = map[string]string{}
		}
		o.Properties[name] = value
	}
}

// Interactive says that a person is waiting. At every stage the flow passes the
// ordinary ones, and has workers reserved for it.
func Interactive() Option { return func(o *flowing.Options) { o.Interactive = true } }

// TTL makes the flow's message dead if a stage comes to it later than d from now,
// by that node's clock.
func TTL(d time.Duration) Option { return func(o *flowing.Options) { o.TTL = d } }

// NonPersistent is for an initiation. The flow's messages skip the database, and go
// from node to node as those of agents do. They are lost with a node that crashes.
func NonPersistent() Option { return func(o *flowing.Options) { o.NonPersistent = true } }

// Key is for a persistent initiation, which can then be repeated safely: for a day,
// another with that key to the same endpoint does nothing.
func Key(key string) Option { return func(o *flowing.Options) { o.Key = key } }
