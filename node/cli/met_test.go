package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rove-agents/rove/node/admin"
)

// registered is a node's entry in the registry.
type registered struct {
	Node, Admin string
	PID         int
}

// awaitMeeting returns the nodes of a registry once at least so many answer, and each has all the
// others' addresses, labels and names. A command asks whichever node answers first, so until then
// what it prints depends on gossip.
func awaitMeeting(registry string, least int) (nodes []registered, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if nodes, err = haveMet(ctx, registry, least); err == nil {
			break
		}
	}
	return nodes, err
}

func haveMet(ctx context.Context, registry string, least int) (nodes []registered, err error) {
	files, err := filepath.Glob(filepath.Join(registry, "*.json"))
	if err != nil {
		return nil, err
	}
	views := map[string][]admin.Member{}
	for _, file := range files {
		var n registered
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &n) != nil {
			continue // it has ended
		}
		// Members also brings the node's white pages up to date.
		if members, err := admin.NewClient(n.Admin, "").Members(ctx); err == nil {
			nodes, views[n.Node] = append(nodes, n), members
		}
	}
	if len(views) < least {
		return nil, fmt.Errorf("%d nodes answer, not %d", len(views), least)
	}
	member := func(viewer, name string) (m admin.Member) {
		if i := slices.IndexFunc(views[viewer], func(m admin.Member) bool { return m.Name == name }); i >= 0 {
			return views[viewer][i]
		}
		return m
	}
	for viewer := range views {
		for name := range views {
			if seen, own := member(viewer, name), member(name, name); !seen.Live() || seen.Admin != own.Admin || !maps.Equal(seen.Labels, own.Labels) {
				return nil, fmt.Errorf("node %s knows %+v as %+v", viewer, own, seen)
			}
		}
	}
	return nodes, nil
}

// met COUNT is awaitMeeting. It sets PID_a to the process id of node a, and so on.
func met(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	nodes, err := awaitMeeting(ts.Getenv("ROVE_REGISTRY"), count)
	ts.Check(err)
	for _, n := range nodes {
		ts.Setenv("PID_"+n.Node, strconv.Itoa(n.PID))
	}
}
