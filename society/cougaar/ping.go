package cougaar

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// noTimeout makes a ping wait for its answer, as Cougaar's do.
const noTimeout = ", Timeout: 0s"

// demoPing translates the tutorial's sender, which has one target.
func (im *importer) demoPing(a *agent, c *component) {
	if !im.displaced(a, c) {
		a.addPings(im.resolve(a, c, im.require(c, "target")), "Delay: "+millis(c.number("delayMillis", 5000))+noTimeout)
	}
}

// testPing translates the regression suite's sender, whose pace a sequencer sets at run time.
func (im *importer) testPing(a *agent, c *component) {
	if !im.displaced(a, c) {
		a.addPings(im.resolve(a, c, im.require(c, "targetAgent")), "Delay: 1s"+noTimeout)
		im.note(&a.comments, c.line, "%.80q pings once a second from the start, since no sequencer runs", a.name)
	}
}

// adderPing translates the sender of Cougaar's ping module.
func (im *importer) adderPing(a *agent, c *component) {
	if im.displaced(a, c) {
		return
	}
	c.scope = nil // it reads no properties
	nameByPosition(c.args)
	settings := "Delay: " + millis(c.number("delayMillis", 2000))
	if timeout := c.number("timeoutMillis", -1); timeout > 0 {
		settings += ", Timeout: " + millis(timeout) + ", GiveUp: true"
	} else {
		settings += noTimeout
	}
	// Without the plus it is a date, which has passed.
	if slices.ContainsFunc(c.args, func(a argument) bool { return a.name == "startMillis" && strings.HasPrefix(a.value, "+") }) {
		settings += ", Start: " + millis(c.number("startMillis", 0))
	}
	settings += positive("Count", c.number("limit", -1)) + size(c.number("sendFillerSize", -1))
	a.addPings(im.resolve(a, c, numberedTargets(c)...), settings)
}

// nameByPosition names the bare arguments of the module's first release.
func nameByPosition(args []argument) {
	first := []string{"startMillis", "timeoutMillis", "limit", "target"}
	for i, a := range args {
		switch {
		case a.name != "":
		case i < len(first):
			args[i].name = first[i]
		default:
			args[i].name = "target" + strconv.Itoa(i-2)
		}
	}
}

// numberedTargets returns target, target2, target3 and so on, up to the first gap.
func numberedTargets(c *component) (targets []string) {
	byName := map[string][]int{}
	for i, a := range c.args {
		byName[a.name] = append(byName[a.name], i)
	}
	seen := map[string]bool{}
	for n, name := 1, "target"; byName[name] != nil; n, name = n+1, "target"+strconv.Itoa(n+1) {
		target := c.agreed(byName[name]).value
		if !seen[target] {
			seen[target], targets = true, append(targets, target)
		}
	}
	return targets
}

// addPings joins the last series if that has the same settings.
func (a *agent) addPings(targets []string, settings string) {
	if last := len(a.pings) - 1; last >= 0 && a.pings[last].settings == settings {
		a.pings[last].targets = append(a.pings[last].targets, targets...)
	} else {
		a.pings = append(a.pings, series{targets, settings})
	}
}

// millis writes a duration. Cougaar has negative ones for none, and huge ones for never.
func millis(ms int64) string {
	const century = 100 * 365 * 24 * 3600 * 1000
	if ms = min(max(ms, 0), century); ms%1000 == 0 {
		return fmt.Sprintf("%ds", ms/1000)
	}
	return fmt.Sprintf("%dms", ms)
}

// positive writes one more setting, unless n says that there is none.
func positive(name string, n int64) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(", %s: %d", name, n)
}

func size(bytes int64) string { return positive("Size", min(bytes, math.MaxInt32)) }
