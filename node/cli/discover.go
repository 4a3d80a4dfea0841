package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/admin"
)

// probeTime is how long a node has to say who it is.
const probeTime = 5 * time.Second

func probe(ctx context.Context, client *admin.Client) (admin.View, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	return client.View(ctx)
}

// sighting is what came of asking at an entry's address.
type sighting struct {
	entry
	view admin.View
	err  error
}

// covers reports whether the node of e belongs to the society that was sighted.
// The name alone does not tell, since one file can be up twice.
func (s sighting) covers(e entry) bool {
	if s.err != nil {
		return s.Society == e.Society
	}
	return s.Society == e.Society && slices.ContainsFunc(s.view.Members, func(m admin.Member) bool {
		return m.Name == e.Node && port(m.Admin) == port(e.Admin)
	})
}

// isGoing reports whether the node is draining or has left, and so may not answer again.
func (s sighting) isGoing() bool {
	return slices.ContainsFunc(s.view.Members, func(m admin.Member) bool { return m.Name == s.view.Node && m.Status != "alive" })
}

func port(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// discover finds a node of the one society that is up on this machine, or of the one with a name.
func (p *program) discover(ctx context.Context, society, secret string) (sighting, error) {
	entries, err := registered()
	if err != nil {
		return sighting{}, err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return society != "" && e.Society != society })
	found, silent := survey(ctx, entries, secret)
	switch {
	case len(found) == 1:
		return found[0], found[0].err
	case len(found) > 1:
		var list []string
		for _, s := range found {
			list = append(list, fmt.Sprintf("%s (--admin %s)", s.Society, s.Admin))
		}
		slices.Sort(list)
		return sighting{}, fmt.Errorf("several societies are up on this machine: %s; choose one with --admin or --society", strings.Join(list, ", "))
	case silent != nil:
		return sighting{}, silent
	case society != "":
		society = " named " + society
	}
	return sighting{}, fmt.Errorf("no society%s is up on this machine; start one with %q, or give --admin", society, p.name+" up FILE")
}

// survey returns one sighting for each society, and the error of a node that was
// too slow. It waits for no node that another has vouched for, unless that other is going.
func survey(ctx context.Context, entries []entry, secret string) (found []sighting, silent error) {
	var probes sync.WaitGroup
	defer probes.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sightings := make(chan sighting, len(entries))
	for _, e := range entries {
		probes.Go(func() {
			view, err := probe(ctx, admin.NewClient(e.Admin, secret))
			sightings <- sighting{e, view, err}
		})
	}
	for pending := slices.Clone(entries); len(pending) > 0; {
		s := <-sightings
		if !slices.Contains(pending, s.entry) {
			continue
		}
		// A node that wants another secret is up all the same.
		up := s.err == nil && s.view.Society == s.Society && s.view.Node == s.Node || errors.Is(s.err, agent.ErrRefused)
		pending = slices.DeleteFunc(pending, func(e entry) bool { return e == s.entry || up && !s.isGoing() && s.covers(e) })
		if up {
			found = append(slices.DeleteFunc(found, func(old sighting) bool { return s.covers(old.entry) || old.covers(s.entry) }), s)
		} else if errors.Is(s.err, agent.ErrTimeout) {
			silent = cmp.Or(silent, s.err)
		}
	}
	return found, silent
}
