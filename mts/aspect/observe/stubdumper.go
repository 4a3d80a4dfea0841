package observe

import (
	"cmp"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/internal/stock"
)

type stubSettings struct {
	// Every is how often it looks for new addresses; 2 s by default.
	Every time.Duration `json:"every"`
}

func (s stubSettings) Check() error {
	return stock.Within("every", s.Every, 100*time.Millisecond, 24*time.Hour)
}

// stub is the address that a node has given for one of its links.
type stub struct {
	Node      string `json:"node"`
	Link      string `json:"link"`
	Address   string `json:"address"`
	Encrypted bool   `json:"encrypted"`
}

func stubsOf(registry mts.Registry) []stub {
	stubs := []stub{}
	for _, w := range registry.Ways() {
		if w.Address != "" {
			stubs = append(stubs, stub{w.Node, w.Link, w.Address, w.Encrypted})
		}
	}
	return stubs
}

func newStubDumper(s stubSettings, env mts.Env) (mts.Aspect, error) {
	every := cmp.Or(s.Every, 2*time.Second)
	var known map[stub]bool
	look := func() {
		present := map[stub]bool{}
		for _, s := range stubsOf(env.Registry) {
			if !known[s] {
				env.Logger.Info("a link has an address", "peer", s.Node, "link", s.Link, "address", s.Address, "encrypted", s.Encrypted)
			}
			present[s] = true
		}
		for s := range known {
			if !present[s] {
				env.Logger.Info("a link's address is gone", "peer", s.Node, "link", s.Link, "address", s.Address)
			}
		}
		known = present
	}
	return mts.Aspect{Pace: mts.Prompt, Report: func() any { return stubsOf(env.Registry) }, Close: stock.Repeat(every, look)}, nil
}
