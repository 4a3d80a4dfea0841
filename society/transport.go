package society

import (
	"cmp"
	"slices"
)

// The values of the key mts.
const (
	fullMTS    = "full"
	singleNode = "singlenode"
)

// sharedKeys are the society's attributes for which a node may have its own value.
var sharedKeys = []string{"insecure", "mts"}

// shared returns what holds for a node: a flag or a variable, or else the node's value, or else the society's.
func (in inputs) shared(key string, root, node *object) *value {
	return cmp.Or(in.given(societyType.attribute(key)), node.attrs[key], root.attrs[key])
}

func (in inputs) isSingle(root, node *object) bool {
	mts := in.shared("mts", root, node)
	return mts != nil && mts.text == singleNode
}

// defaultLinks returns the types of link of a node that lists none.
func (in inputs) defaultLinks(root, node *object) []string {
	_, hasTLS := in.catalog.Links[tlsLink]
	switch {
	case in.options.defaults != nil:
		return in.options.defaults
	case in.isSingle(root, node):
		return []string{loopbackLink}
	case hasTLS && cmp.Or(in.given(societyType.attribute("secret")), root.attrs["secret"]) != nil:
		return []string{loopbackLink, tlsLink}
	}
	return []string{loopbackLink, tcpLink}
}

// addDefaultLinks gives each node loopback if it lacks it, and the other default unless it lists its links.
func (s *Society) addDefaultLinks() {
	root := s.declared
	for node := range root.each(nodeType) {
		names := []string{loopbackLink}
		if !node.listsLinks {
			names = s.in.defaultLinks(root, node)
		}
		if node.name == s.self {
			s.defaults = s.in.defaultLinks(root, node)
		}
		var links []*object
		for _, name := range names {
			if node.child(linkType, name) == nil {
				links = append(links, &object{typ: linkType, name: name})
			}
		}
		node.children = slices.Concat(links, node.children)
	}
}

// defaulted returns the links that the running node has for want of a list, or nil if it has a list.
func (s *Society) defaulted() []string {
	if s.declared.child(nodeType, s.self).listsLinks {
		return nil
	}
	return s.defaults
}

// addressedLink returns the type of the link that takes the addresses of flags and
// variables: the default one or, if links lacks that, the other of tcp and tls.
func (s *Society) addressedLink(links []string) string {
	order := []string{tcpLink, tlsLink}
	if slices.Contains(s.defaults, tlsLink) {
		slices.Reverse(order)
	}
	if !slices.Contains(links, order[0]) && slices.Contains(links, order[1]) {
		return order[1]
	}
	return order[0]
}

// planWithoutFile keeps the stored tree, but lets its default link follow the secret and mts.
func (s *Society) planWithoutFile(last *state) *plan {
	defaults := s.in.defaultLinks(s.declared, last.tree.only(nodeType))
	if last.defaults == nil || slices.Equal(last.defaults, defaults) {
		return &plan{tree: last.tree}
	}
	file := slices.DeleteFunc(slices.Clone(last.file), func(o *object) bool { return o.typ == linkType })
	for _, name := range defaults {
		file = append(file, &object{typ: linkType, name: name})
	}
	p := mergeFile(last, file, nil)
	p.taken, p.defaults, p.cause = last.taken, defaults, "start with another default link"
	return p
}

// checkSingle refuses what would have a single node reach for others.
func checkSingle(node *object, nodes int, r *report) {
	if node.text("mts") != singleNode {
		return
	}
	if nodes > 1 {
		r.add(node.attrs["mts"].at, "mts: singlenode is for a society of one node, and this has %d; keep one, or use mts: full", nodes)
	}
	const remedy = "remove it, or use mts: full"
	for _, key := range []string{"gossip", "advertise", "join"} {
		if v := node.attrs[key]; v != nil {
			r.refuse(v, "%s is given, but with mts: singlenode there is no gossip; %s", key, remedy)
		}
	}
	for link := range node.each(linkType) {
		// A default link has no source, and the next start drops it.
		if link.name != loopbackLink && link.name != "" && link.at != (Source{}) {
			r.add(link.at, "the node has a %.60s link, but with mts: singlenode there is only loopback; %s", link.name, remedy)
		}
	}
}

// checkTransport applies the rules on sockets to each node of a resolved society.
func checkTransport(root *object, catalog Catalog, r *report) {
	nodes := len(root.names(nodeType))
	for node := range root.each(nodeType) {
		checkSafety(root, node, catalog, r)
		checkSingle(node, nodes, r)
	}
}
