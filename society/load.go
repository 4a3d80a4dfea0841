package society

import (
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/internal/suggest"
)

// Options is what loading needs beside the file.
type Options struct {
	Catalog Catalog
	Env     []string // NAME=value pairs, as from os.Environ
	Flags   Flags
	// OnDemand is added to the file's rules, in place of those with the same prefixes.
	OnDemand []OnDemand
	// Limits that are not 0 override the others, as flags would.
	Limits Limits

	// A running node reads further files with these.
	secrets  secretVariables
	defaults []string // its default links, which only a start changes
	applied  bool     // the file need not list the node
	unnamed  bool     // the node's own file left its name out
}

// Catalog lists what a program can run. Each name leads to the struct type that
// its params or settings are checked against, or to nil if it takes none. A
// setting tagged `rove:"secret"` must be written as ${NAME}, and is never shown.
// Settings with a method Check() error must pass it.
type Catalog struct {
	Kinds   map[string]reflect.Type
	Links   map[string]reflect.Type
	Aspects map[string]reflect.Type
	// Unsaved has the kinds whose state cannot be saved, each with the cause.
	Unsaved map[string]error
	Relays  Relays
	// Endpoints has the settings that the program gives each endpoint of flows, as a
	// struct. An entry is checked against its type.
	Endpoints map[string]any
}

// Flags holds the command line's settings. An empty one was not given. All but
// Society, Data, Database, Store, MTS and Insecure apply to the node being run.
type Flags struct {
	Society       string
	Data          string
	Database      string
	Store         string // file, sql or memory
	MTS           string // full or singlenode
	Insecure      bool   // allows listening beyond loopback with no secret
	Name          string
	Gossip        string
	Advertise     string
	Admin         string
	Listen        string   // the address of the default link, tcp or tls
	LinkAdvertise string   // that link's address as peers dial it
	Join          []string // replaces the node's join list
	Labels        []string // key=value pairs, added to the node's labels
}

// Load reads the society file at path, or no file if path is empty, and layers
// variables and flags over it. A bad configuration yields [Faults].
func Load(path string, opts Options) (*Society, error) {
	if path == "" {
		opts.secrets = opts.secrets.with(new(value), nil)
		return resolve(&object{typ: societyType}, false, opts, new(report))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the society file: %w", err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the society file: %w", err)
	}
	return Parse(path, data, opts)
}

// Parse is [Load] for a file's content. The name appears in faults, and its
// extension gives the format; with any other name the content does.
func Parse(name string, data []byte, opts Options) (*Society, error) {
	s, err := parseFile(name, data, opts)
	if err != nil {
		return nil, hideBareSecrets(err, data)
	}
	return s, nil
}

func parseFile(name string, data []byte, opts Options) (*Society, error) {
	doc, err := read(data, Source{Layer: FromFile, Name: name})
	if err != nil {
		return nil, err
	}
	if doc.kind != mapValue {
		return nil, faultAt(doc.at, "the file holds %s; write a map with the keys society and nodes", doc.describe())
	}
	r := new(report)
	env := newEnvironment(opts.Env)
	opts.secrets = opts.secrets.with(doc, env)
	x := expander{env: env, secrets: opts.secrets, report: r}
	if err := x.walk(doc, maxDepth); err != nil {
		return nil, err
	}
	b := builder{report: r}
	return resolve(b.object(societyType, doc), true, opts, r)
}

func resolve(root *object, hasFile bool, opts Options, r *report) (*Society, error) {
	s := &Society{declared: root, hasFile: hasFile, in: newInputs(opts, r)}
	s.selectNode(r)
	s.addDefaultLinks()
	if self := root.child(nodeType, s.self); self != nil {
		s.in.link = s.addressedLink(self.names(linkType))
	}
	s.resolved = s.in.layerSociety(root, s.self, r)
	if hasFile && s.resolved.attrs["society"] == nil {
		r.add(root.at, "the society has no name; add one, such as society: shop")
	}
	check(s.resolved, s.in.catalog, r)
	if err := r.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// selectNode decides which node is being run, and adds it to the declared tree
// if it is a newcomer that the file does not list.
func (s *Society) selectNode(r *report) {
	root, wanted := s.declared, s.in.given(nodeType.attribute("name"))
	nodes := slices.Collect(root.each(nodeType))
	if len(nodes) == 1 && nodes[0].attrs["name"] == nil {
		s.unnamed = true
		if nodes[0].name = soleNode; wanted != nil && (!s.in.options.applied || s.in.options.unnamed) {
			nodes[0].name = wanted.text
		}
		nodes[0].attrs["name"] = verbatim(nodes[0].name, Source{})
	}
	for _, node := range nodes {
		if node.attrs["name"] == nil {
			r.add(node.at, "the node has no name; add one, such as name: a")
		}
	}
	switch {
	case wanted == nil && len(nodes) == 1:
		s.self = nodes[0].name
	case wanted == nil && len(nodes) == 0 && s.hasFile && len(r.faults) == 0:
		r.add(root.at, "the file has no nodes; list them under nodes, or give --name")
	case wanted == nil || wanted.broken:
	case root.child(nodeType, wanted.text) != nil:
		s.self = wanted.text
	case len(nodes) == 0 || s.in.given(nodeType.attribute("join")) != nil || s.in.options.applied:
		s.self, s.unlisted = wanted.text, true
		root.children = append(root.children, &object{typ: nodeType, name: s.self, at: wanted.at})
	default:
		r.add(wanted.at, "%s has no node %q (a node that it does not list needs --join); %s",
			root.at.Name, wanted.text, suggest.Hint(wanted.text, root.names(nodeType)))
	}
}

// plugins returns the types of link or of aspect. Every program has loopback.
func (c Catalog) plugins(t *objectType) map[string]reflect.Type {
	if !t.isPlugin() {
		return nil
	}
	if t != linkType {
		return c.Aspects
	}
	links := map[string]reflect.Type{loopbackLink: nil}
	maps.Copy(links, c.Links)
	return links
}

func (c Catalog) clone() Catalog {
	return Catalog{maps.Clone(c.Kinds), maps.Clone(c.Links), maps.Clone(c.Aspects), maps.Clone(c.Unsaved), c.Relays, maps.Clone(c.Endpoints)}
}
