package cougaar

import (
	"fmt"
	"slices"
	"strings"
)

// levels are the elements of a layout, outermost first. Any may be missing.
var levels = []string{"society", "host", "node", "agent"}

func (e *element) level() int { return slices.Index(levels, e.tag) }

// layOut finds the nodes and their agents.
func (im *importer) layOut(root *element) {
	switch {
	case root.tag == "runtime":
		im.refuse(root.line, "not a Cougaar society: <runtime> holds only JVM settings; import the society file that is run with it")
	case root.level() < 0:
		im.refuse(root.line, "not a Cougaar society: the root is <%.60s>, not <society>, <host>, <node> or <agent>", root.tag)
	case root.tag == "society":
		im.group(root, nil)
	default:
		im.group(&element{tag: "society", line: root.line, children: []*element{root}}, nil)
	}
	if len(im.nodes) == 0 && len(im.faults) == 0 {
		im.refuse(root.line, "the %s has no node and no agent, so there is nothing to run", root.tag)
	}
}

// group reads a society or a host.
func (im *importer) group(e *element, outer *scope) {
	var own comments
	s, before := im.newScope(e, outer, &own), len(im.nodes)
	var loose []*element
	for _, child := range im.sift(e, &own) {
		switch child.tag {
		case "host":
			if im.hosts++; im.hosts > maxNodes {
				im.refuse(child.line, "the society has more than %d hosts", maxNodes)
				return
			}
			im.group(child, s)
		case "node":
			im.node(child, s)
		case "agent":
			loose = append(loose, child)
		case "component":
			im.leaveComponent(&own, noCounterpart, im.component(child, nil))
		}
	}
	switch {
	case len(loose) > 0 && len(im.nodes) > before:
		im.refuse(loose[0].line, "this agent is in no node, though its %s has some; move it into one", e.tag)
	case len(loose) > 0:
		im.node(&element{tag: "node", line: loose[0].line, children: loose}, s)
	case len(im.nodes) == before:
		im.leave(&own, onlyComment, "hosts without a node", fmt.Sprintf("it has no node; its labels are %.200s", s.labels.yaml()))
	}
	prefix := ""
	if name, _ := im.attr(e, "name"); e.tag == "host" {
		prefix = fmt.Sprintf("host %.64s: ", name)
	}
	for _, text := range own {
		im.head = append(im.head, prefix+text)
	}
}

func (im *importer) node(e *element, outer *scope) {
	if len(im.nodes) == maxNodes {
		im.refuse(e.line, "the society has more than %d nodes", maxNodes)
	}
	if len(im.faults) > 0 {
		return
	}
	n := &node{element: e}
	n.scope = im.newScope(e, outer, &n.comments)
	for _, child := range im.sift(e, &n.comments) {
		switch child.tag {
		case "agent":
			n.agents = append(n.agents, im.agent(child, n.scope))
		case "component":
			im.translateForNode(n, im.component(child, n.scope))
		}
	}
	im.nodes = append(im.nodes, n)
}

func (im *importer) agent(e *element, s *scope) *agent {
	a := &agent{element: e}
	for _, child := range im.sift(e, &a.comments) {
		if child.tag == "component" {
			a.components = append(a.components, im.component(child, s))
		} else {
			a.comments = append(a.comments, "facet: "+describeFacet(child))
			im.tallies[onlyComment]["facets of agents, which have no labels"]++
		}
	}
	return a
}

// sift returns e's components, facets and inner levels, and accounts for all else in it.
func (im *importer) sift(e *element, c *comments) (known []*element) {
	for _, a := range e.attrs {
		switch key := strings.ToLower(a.Name.Local); {
		case key == "name" || key == "class" && slices.Contains(plainAgents, a.Value):
		case key == "class":
			im.leave(c, noCounterpart, a.Value, a.Value)
		default:
			im.leave(c, onlyComment, fmt.Sprintf("attributes %s of <%s>", key, e.tag), key+"="+a.Value)
		}
	}
	if text := e.text(); text != "" {
		im.leave(c, onlyComment, "stray texts", strings.Join(strings.Fields(text), " "))
	}
	jvm := 0
	for _, child := range e.children {
		switch {
		case child.level() > e.level():
			known = append(known, child)
			continue
		case child.tag == "component" || child.tag == "facet":
			known = append(known, child)
		case child.tag == "class" || strings.HasSuffix(child.tag, "_parameter"):
			jvm++
		default:
			im.leave(c, onlyComment, "elements <"+child.tag+">", "the element <"+child.tag+">")
		}
		im.refuseHidden(child, e)
	}
	if jvm > 0 { // only counted, since they hold paths and passwords
		im.leave(c, onlyComment, jvmTitle, counted(jvm, "JVM setting"))
		im.tallies[onlyComment][jvmTitle] += jvm - 1
	}
	return known
}

const jvmTitle = "JVM settings"

// refuseHidden makes sure that passing over e loses no node and no agent.
func (im *importer) refuseHidden(e, parent *element) {
	switch {
	case e.level() >= 0:
		im.refuse(e.line, "<%s> is inside <%.60s>, which leaves its place unclear; the order is society, host, node, agent", e.tag, parent.tag)
	case e.tag == "include":
		im.refuse(e.line, "<include> refers to another file, which is not read; put its text in its place")
	default:
		for _, child := range e.children {
			im.refuseHidden(child, e)
		}
	}
}
