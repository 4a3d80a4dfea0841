package cougaar

import (
	"strconv"
)

// translate gives each agent its kind and parameters.
func (im *importer) translate() {
	var agents []*agent
	for _, n := range im.nodes {
		agents = append(agents, n.agents...)
	}
	im.communities = findCommunities(agents)
	for _, a := range agents {
		// A mesh goes first: an agent has one kind, and the other members depend on it.
		for _, c := range a.components {
			if c.class == meshClass {
				im.translateForAgent(a, c)
			}
		}
		for _, c := range a.components {
			if c.class != meshClass {
				im.translateForAgent(a, c)
			}
		}
	}
	im.checkMeshes(agents)
}

func (im *importer) translateForAgent(a *agent, c *component) {
	switch to := counterpartOf(c.class); {
	case to.plugin != nil:
		to.plugin(im, a, c)
		im.leaveUnused(&a.comments, c)
	case to.builtIn:
		im.leaveComponent(&a.comments, notNeeded, c)
	default:
		im.leaveComponent(&a.comments, noCounterpart, c)
	}
}

// displaced reports whether a is a mesh already, and if so accounts for c.
func (im *importer) displaced(a *agent, c *component) bool {
	if a.mesh == nil {
		return false
	}
	im.note(&a.comments, c.line, "%.80q is a mesh, and has one kind, so this %s is left out; give it an agent of its own", a.name, c.class)
	return true
}

// resolve returns the targets under the names that they have in the result.
func (im *importer) resolve(a *agent, c *component, given ...string) []string {
	var targets, missing []string
	for _, text := range given {
		if text == "" {
			continue
		}
		name, declared := im.names.resolve(text)
		if targets = append(targets, name); !declared {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		im.note(&a.comments, c.line, "%.80q sends to %s, which the file does not declare as an agent", a.name, someOf(missing))
	}
	return targets
}

// afford reports whether there is room for one more target.
func (im *importer) afford(c *component, target string) bool {
	if im.targetWeight += valueWeight + len(target); im.targetWeight > maxResult {
		im.refuse(c.line, "the targets expand to more than %d MiB", maxResult>>20)
	}
	return len(im.faults) == 0
}

func someOf(names []string) string {
	if len(names) == 1 {
		return strconv.Quote(names[0])
	}
	return strconv.Quote(names[0]) + " and " + counted(len(names)-1, "other")
}
