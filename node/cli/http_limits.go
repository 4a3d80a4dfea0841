package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/suggest"
	"github.com/rove-agents/rove/node/admin"
)

// httpLimits reads the ROVE_HTTP_ variables among NAME=value pairs.
func httpLimits(env []string) (l admin.Limits, err error) {
	const prefix = "ROVE_HTTP_"
	counts := map[string]*int{"RATE": &l.Rate, "CONCURRENCY": &l.Concurrency, "SUBSCRIPTIONS": &l.Subscriptions, "KEYS": &l.Keys}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		switch key, ours := strings.CutPrefix(name, prefix); {
		case !ours || value == "":
		case key == "BODY":
			if l.Body, err = params.Bytes(value); err != nil || l.Body < 1 {
				return l, fmt.Errorf("%s: %.40q is not a size above zero, such as 4MiB", name, value)
			}
		case counts[key] != nil:
			if *counts[key], err = strconv.Atoi(value); err != nil || *counts[key] < 1 {
				return l, fmt.Errorf("%s: %.40q is not a whole number above zero", name, value)
			}
		default:
			return l, fmt.Errorf("%s: there is no such limit; %s", name, suggest.Hint(key, append(slices.Sorted(maps.Keys(counts)), "BODY")))
		}
	}
	return l, nil
}
