package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/suggest"
)

// Policy is how a route chooses among its targets.
type Policy string

// The policies.
const (
	// ByRecipient takes the target that the sender names with [To].
	ByRecipient Policy = "recipient"
	// RoundRobin takes the reachable targets in turn.
	RoundRobin Policy = "round_robin"
	// LeastLoaded takes the reachable target with the fewest of the route's messages
	// unhandled. For a queue, what waits in it counts too.
	LeastLoaded Policy = "least_loaded"
	// ByType takes the target that Types gives for the message's type.
	ByType Policy = "type"
	// ByKey takes one target for all messages with the same [Key], or the same Field.
	ByKey Policy = "key"
	// Broadcast takes every target.
	Broadcast Policy = "broadcast"
	// ByFunc takes the targets that a [Func] returns.
	ByFunc Policy = "func"
)

const (
	maxNames    = 1000
	maxCredit   = 100_000
	maxKeep     = 10_000
	maxPatience = 365 * 24 * time.Hour
)

// Settings is all that defines a route. Those that its policy has no use for are
// kept, so that the policy can be changed alone.
type Settings struct {
	Policy Policy `json:"policy"`
	// Targets names up to 1,000 agents, queues, routes or pipelines.
	Targets []string `json:"targets,omitempty"`
	// Types gives [ByType] a target for each wire name, or last part of one.
	Types map[string]string `json:"types,omitempty"`
	// Default gets the messages that name no recipient, have no key, are of a type
	// that is not listed, or for which the function returns no target.
	Default string `json:"default,omitempty"`
	// Field is where [ByKey] finds the key of a message sent without [Key]: "Customer.ID".
	Field string `json:"field,omitempty"`
	// Func is the name under which the function of [ByFunc] is registered.
	Func string `json:"func,omitempty"`
	// Credit is how many unhandled messages [LeastLoaded] gives one target, 32 by
	// default. More is faster over a slow network, and leaves more with a slow target.
	Credit int `json:"credit,omitempty"`
	// Patience is how long a target may be unreachable before its messages return to
	// their senders, 30s by default. Until then it can hold up the route's senders.
	Patience time.Duration `json:"patience,omitempty"`

	// Allow lists the only senders, if any: names, or prefixes that end in "*". Callers
	// outside any agent send as "@" and their node's name.
	Allow []string `json:"allow,omitempty"`
	// Audit keeps a record of the last Keep messages, 1,000 by default and at most 10,000.
	Audit bool `json:"audit,omitempty"`
	Keep  int  `json:"keep,omitempty"`
	// Log writes such a record of every message to the node's log.
	Log bool `json:"log,omitempty"`
}

// Receivers returns, sorted, every name to which the route can forward under its policy.
func (s Settings) Receivers() []string {
	all := slices.Clone(s.Targets)
	if s.Policy == ByType {
		all = slices.Collect(maps.Values(s.Types))
	}
	if s.Default != "" && s.Policy != RoundRobin && s.Policy != LeastLoaded && s.Policy != Broadcast {
		all = append(all, s.Default)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Check returns the first thing that is wrong, as an error that begins with its key.
func (s Settings) Check() error {
	policies := []string{"recipient", "round_robin", "least_loaded", "type", "key", "broadcast", "func"}
	switch {
	case s.Policy == "":
		return fmt.Errorf("policy: a route needs one; %s", suggest.List(policies))
	case !slices.Contains(policies, string(s.Policy)):
		return fmt.Errorf("policy: there is no policy %.64q; %s", s.Policy, suggest.Hint(string(s.Policy), policies))
	case s.Policy == ByFunc && s.Func == "":
		return errors.New("func: this policy needs the name of a function")
	case s.Policy == ByType && len(s.Types) == 0 && s.Default == "":
		return errors.New("types: this policy needs a target for each type, such as {Order: orders}")
	case len(s.Field) > names.MaxAgent || s.Field != "" && slices.Contains(strings.Split(s.Field, "."), ""):
		return fmt.Errorf("field: %.64q is not a field's name, or several with dots between them", s.Field)
	case s.Credit < 0 || s.Credit > maxCredit:
		return fmt.Errorf("credit: %d is not from 1 to %d", s.Credit, maxCredit)
	case s.Keep < 0 || s.Keep > maxKeep:
		return fmt.Errorf("keep: %d is not from 1 to %d", s.Keep, maxKeep)
	case s.Patience != 0 && (s.Patience < time.Second || s.Patience > maxPatience):
		return fmt.Errorf("patience: %v is not from 1s to a year", s.Patience)
	}
	return s.checkNames()
}

func (s Settings) checkNames() error {
	types := slices.Sorted(maps.Keys(s.Types))
	for _, list := range []struct {
		key   string
		items []string
		check func(string) error
	}{
		{"targets", s.Targets, names.CheckAgent},
		{"types", types, s.checkType},
		{"allow", s.Allow, checkSender},
	} {
		if len(list.items) > maxNames {
			return fmt.Errorf("%s: %d are over the limit of %d", list.key, len(list.items), maxNames)
		}
		for i, item := range list.items {
			if err := list.check(item); err != nil {
				return fmt.Errorf("%s: %w", list.key, err)
			}
			if slices.Contains(list.items[:i], item) {
				return fmt.Errorf("%s: %q is listed twice", list.key, item)
			}
		}
	}
	if err := names.CheckAgent(s.Default); err != nil && s.Default != "" {
		return fmt.Errorf("default: %w", err)
	}
	return nil
}

func (s Settings) checkType(name string) error {
	if name == "" || len(name) > codec.MaxTypeName {
		return fmt.Errorf("a type's name has from 1 to %d bytes", codec.MaxTypeName)
	}
	if err := names.CheckAgent(s.Types[name]); err != nil {
		return fmt.Errorf("the target for %s: %w", name, err)
	}
	return nil
}

func checkSender(pattern string) error {
	name, prefix := strings.CutSuffix(strings.TrimPrefix(pattern, names.System), "*")
	switch {
	case strings.Contains(name, "*"):
		return fmt.Errorf("%.64q has a * before its end; only a prefix can be given", pattern)
	case prefix && name == "":
		return nil
	}
	return names.CheckAgent(name)
}
