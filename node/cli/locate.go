package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

var errPostgres = errors.New("its database is PostgreSQL; use pg_dump and pg_restore, as docs/durable.md describes")

// site is where a society keeps its files on this machine.
type site struct {
	society, data string
	up, postgres  bool
}

func (s site) database() string { return society.DatabaseFile(s.data, s.society) }

// locate finds the one society that flags, variables and the program's options
// can mean, among those that are up and those in the data folder.
func (p *program) locate(ctx context.Context, flags society.Flags) (site, error) {
	config, err := node.Check(p.options(node.WithFlags(flags))...)
	if err != nil {
		return site{}, err
	}
	if config.Database() != "" {
		return site{}, fmt.Errorf("the society has a database URL, so %w", errPostgres)
	}
	name, data := config.Name(), config.Data()
	anyFolder := slices.ContainsFunc(config.Settings(), func(s society.Setting) bool {
		return s.Key == "data" && s.Source.Layer == society.FromDefault
	})
	sites := slices.DeleteFunc(sitesUp(ctx, strings.Join(config.Secrets(), ",")), func(s site) bool { return !anyFolder && !sameFolder(s.data, data) })
	for _, stored := range societiesIn(data) {
		if !slices.ContainsFunc(sites, func(s site) bool { return s.society == stored && sameFolder(s.data, data) }) {
			sites = append(sites, site{society: stored, data: data})
		}
	}
	sites = slices.DeleteFunc(sites, func(s site) bool { return name != "" && s.society != name })

	switch {
	case len(sites) > 1:
		var list []string
		for _, s := range sites {
			list = append(list, fmt.Sprintf("--society %s --data %s", s.society, s.data))
		}
		slices.Sort(list)
		return site{}, fmt.Errorf("it could be one of several societies; give %s", strings.Join(list, ", or "))
	case len(sites) == 0 && name == "":
		return site{}, fmt.Errorf("found no society in %s, nor one that is up; give --data, and --society if it has never run there", data)
	case len(sites) == 0:
		return site{society: name, data: data}, nil
	case sites[0].postgres:
		return site{}, fmt.Errorf("society %s: %w", sites[0].society, errPostgres)
	}
	return sites[0], nil
}

// sitesUp returns the societies that answer on this machine.
func sitesUp(ctx context.Context, secret string) (sites []site) {
	entries, _ := registered() // without the list, the data folder still leads somewhere
	found, _ := survey(ctx, entries, secret)
	for _, s := range found {
		if here := (site{s.Society, s.Data, true, s.Postgres}); !slices.Contains(sites, here) {
			sites = append(sites, here)
		}
	}
	return sites
}

func societiesIn(data string) (societies []string) {
	folders, _ := os.ReadDir(data) // one that cannot be read shows none
	for _, folder := range folders {
		if name, err := url.PathUnescape(folder.Name()); err == nil && !folder.Type().IsRegular() && names.Folder(name) == folder.Name() {
			societies = append(societies, name)
		}
	}
	return societies
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return cmp.Or(errA, errB) == nil && os.SameFile(first, second)
}
