package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
)

// quota is the aspect type. A node calls newQuota for an entry of that type in its
// configuration, and again whenever the entry's settings change.
var quota = mts.NewPlugin("quota", newQuota)

// settings are the entry's keys. Any other key is refused, with its line in the file.
type settings struct {
	// Sends is how many messages an agent may send in each period.
	Sends int `json:"sends"`
	// Per is the period; a minute by default.
	Per time.Duration `json:"per"`
}

// Check refuses settings before any node uses them.
func (s settings) Check() error {
	if s.Sends < 1 || s.Per < 0 {
		return errors.New("sends must be at least 1, and per cannot be negative")
	}
	return nil
}

// usage is one agent's. Its exported fields move with the agent, and outlast a
// change of the settings.
type usage struct {
	Since time.Time
	Sends int
}

func usageOf(a mts.Agent) *mts.Kept[usage] { return mts.Keep[usage](a, "quota") }

// take reports whether there is room for one more send.
func (u *usage) take(s settings) bool {
	if now := time.Now(); now.Sub(u.Since) >= s.Per {
		*u = usage{Since: now}
	}
	if u.Sends >= s.Sends {
		return false
	}
	u.Sends++
	return true
}

func newQuota(s settings, env mts.Env) (mts.Aspect, error) {
	s.Per = cmp.Or(s.Per, time.Minute)
	refused := prometheus.NewCounter(prometheus.CounterOpts{Name: "quota_refused_total", Help: "Sends that were over their agent's quota."})
	if err := env.Metrics.Register(refused); err != nil {
		return mts.Aspect{}, err
	}
	// This is GET /api/v1/aspects/quota/used.
	env.Routes.HandleFunc("GET /used", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(used(env.Registry)) // the caller has gone
	})
	return mts.Aspect{
		Pace: mts.Prompt,
		SendLink: func(sender mts.Agent, next mts.SendLink) mts.SendLink {
			if isPlatform(sender) {
				return next
			}
			kept := usageOf(sender)
			return mts.SendLinkFunc(func(e *mts.Envelope) error {
				allowed := e.Header().Answers != 0 // answers to requests are free
				kept.Use(func(u *usage) { allowed = allowed || u.take(s) })
				if !allowed {
					refused.Inc()
					return fmt.Errorf("%s has made its %d sends in %v: %w", sender.Name(), s.Sends, s.Per, agent.ErrRefused)
				}
				return next.Send(e)
			})
		},
	}, nil
}

// isPlatform reports whether a is the node's control agent, or sends for outside callers.
func isPlatform(a mts.Agent) bool { return strings.HasPrefix(a.Name(), "@") }

func used(registry mts.Registry) map[string]int {
	sends := map[string]int{}
	for _, a := range registry.Agents() {
		if !isPlatform(a) {
			usageOf(a).Use(func(u *usage) { sends[a.Name()] = u.Sends })
		}
	}
	return sends
}
