// Package linking joins a node to the packages under mts/link, so that neither
// side exports the joint.
package linking

import (
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/stage"
)

// Joint travels in mts.Env. It has no methods, since those would be public.
type Joint struct {
	types *codec.Registry
	pool  *stage.Pool
}

// New returns the joint of a node. The pool may be nil.
func New(types *codec.Registry, pool *stage.Pool) Joint { return Joint{types, pool} }

// Types returns the messages that the node knows.
func Types(j Joint) *codec.Registry { return j.types }

// Pool returns what runs the node's agents, or nil.
func Pool(j Joint) *stage.Pool { return j.pool }
