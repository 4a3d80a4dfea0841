package cougaar

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	bracketed = regexp.MustCompile(`(?s)^([^\[]+)\[([^\]]*)\](.*)$`)
	bounds    = regexp.MustCompile(`^\s*(-?\d{1,9})\s*(?:\.\.\s*(-?\d{1,9})\s*)?$`)
)

func (im *importer) mesh(a *agent, c *component) {
	if im.displaced(a, c) {
		return
	}
	targets := im.resolve(a, c, im.expandTargets(c)...)
	rounds := c.number("maxIterations", -1)
	a.mesh = &series{settings: "Delay: " + millis(c.number("delayMillis", 5000)) +
		", Patience: " + millis(c.number("timeoutMillis", 30000)) +
		positive("Rounds", rounds) + size(c.number("bloatSize", -1))}
	switch {
	case !slices.Contains(targets, a.name):
		im.note(&a.comments, c.line, "%.80q is not among its own targets, so it takes no part in the mesh, as in Cougaar", a.name)
	case rounds == 0: // which is no limit to Rove
		im.note(&a.comments, c.line, "%.80q has maxIterations=0, so it takes no part in the mesh, as in Cougaar", a.name)
	default:
		a.mesh.targets = targets
	}
}

// expandTargets reads a list such as "Hub, Peer[0..3]", whose range ends with Peer2.
func (im *importer) expandTargets(c *component) (targets []string) {
	seen := map[string]bool{}
	add := func(name string) bool {
		if !seen[name] {
			seen[name], targets = true, append(targets, name)
		}
		return im.afford(c, name)
	}
	for item := range strings.SplitSeq(im.require(c, "targets"), ",") {
		item = strings.TrimSpace(item)
		m := bracketed.FindStringSubmatch(item)
		if m == nil {
			if !add(item) {
				return nil
			}
			continue
		}
		numbers := bounds.FindStringSubmatch(m[2])
		if numbers == nil {
			im.refuse(c.line, "the target %.60q has no range in its brackets; write one such as Peer[0..3]", item)
			return nil
		}
		first, _ := strconv.Atoi(numbers[1])
		end, err := strconv.Atoi(numbers[2])
		if err != nil { // a single number
			end = first + 1
		}
		for i := first; i < end; i++ {
			if !add(strings.TrimSpace(m[1]) + strconv.Itoa(i) + strings.TrimSpace(m[3])) {
				return nil
			}
		}
	}
	return targets
}

// checkMeshes tells of targets that do not name their sender in turn.
func (im *importer) checkMeshes(agents []*agent) {
	type edge struct{ from, to string }
	edges, declared := map[edge]bool{}, map[string]bool{}
	var meshes []*agent
	for _, a := range agents {
		if declared[a.name] = true; a.mesh != nil {
			meshes = append(meshes, a)
			for _, target := range a.mesh.targets {
				edges[edge{a.name, target}] = true
			}
		}
	}
	for _, a := range meshes {
		oneWay := slices.DeleteFunc(slices.Clone(a.mesh.targets), func(target string) bool {
			return !declared[target] || edges[edge{target, a.name}]
		})
		if len(oneWay) > 0 {
			im.note(&a.comments, a.line, "%.80q has %s in its mesh, but is not named in turn; Cougaar would wait for ever", a.name, someOf(oneWay))
		}
	}
}
