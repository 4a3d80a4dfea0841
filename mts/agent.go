package mts

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/names"
)

// Agent is an agent on this node, as aspects see it.
type Agent struct{ ep *Endpoint }

// Name returns the agent's name.
func (a Agent) Name() string { return a.ep.name }

// Control reports whether it is the node's own agent for moves and other orders,
// whose name begins with "@@". Holding back or refusing its mail stops those.
func (a Agent) Control() bool { return a.ep.system }

// IsControl is [Agent.Control] for an agent on any node.
func IsControl(name string) bool { return strings.HasPrefix(name, names.System+names.System) }

// Pending describes the messages of one channel whose fate is open.
type Pending struct {
	From, To string
	// Incarnation is the sender's.
	Incarnation uint64
	// Node is where the receiver is thought to be, or "".
	Node            string
	Messages, Bytes int
	// Oldest is the first of them, and Newest the last, by number.
	Oldest, Newest uint64
	// Quiet is about how long none of the channel's messages has met its fate.
	Quiet time.Duration
}

// Pending lists the agent's channels that have messages.
func (a Agent) Pending() []Pending { return a.ep.Pending() }

// Waiting returns how many messages the agent has received and not yet handled.
func (a Agent) Waiting() int {
	in := &a.ep.in
	in.mu.Lock()
	defer in.mu.Unlock()
	_, waiting := in.counts()
	return waiting
}

// maxKept bounds the JSON of one [Kept].
const maxKept = 64 << 10

// Kept is an aspect's state for one agent. It moves with the agent, and is stored
// with a durable one, as JSON of up to 64 KiB; one that is larger, or cannot be
// encoded, starts afresh there.
type Kept[T any] struct {
	mu    sync.Mutex
	value T
}

// Keep returns the agent's state under a key, such as the aspect's type. It is the
// zero T at first, and again if the key was last used with a T that does not fit.
func Keep[T any](a Agent, key string) *Kept[T] {
	k := a.ep.kept()
	k.mu.Lock()
	defer k.mu.Unlock()
	kept, ok := k.states[key].(*Kept[T])
	if !ok {
		kept = new(Kept[T])
		if old := k.states[key]; old != nil && json.Unmarshal(old.encode(), &kept.value) != nil {
			kept = new(Kept[T])
		}
		k.states[key] = kept
	}
	return kept
}

// Use calls f with the state, which nobody else uses meanwhile. f must not call a
// station or the agent's methods.
func (k *Kept[T]) Use(f func(*T)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f(&k.value)
}

func (k *Kept[T]) encode() (text []byte) {
	k.Use(func(value *T) { text, _ = json.Marshal(value) })
	return text
}

// carried is state that no aspect on this node has asked for.
type carried []byte

func (c carried) encode() []byte { return c }

type keptStates struct {
	mu     sync.Mutex
	states map[string]interface{ encode() []byte }
}

func (ep *Endpoint) kept() *keptStates {
	if ep.states.Load() == nil {
		ep.states.CompareAndSwap(nil, &keptStates{states: map[string]interface{ encode() []byte }{}})
	}
	return ep.states.Load()
}

func (ep *Endpoint) saveKept() map[string][]byte {
	k := ep.states.Load()
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	saved := make(map[string][]byte, len(k.states))
	for key, state := range k.states {
		if text := state.encode(); len(text) <= maxKept {
			saved[validText(key)] = text
		}
	}
	return saved
}

// restoreKept comes before any aspect sees the endpoint.
func (ep *Endpoint) restoreKept(saved map[string][]byte) {
	for key, text := range saved {
		ep.kept().states[key] = carried(text)
	}
}
