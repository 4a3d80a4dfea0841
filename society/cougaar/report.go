package cougaar

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rove-agents/rove/society"
)

// How many faults, and how many notes of the summary, are worth reading.
const (
	maxFaults = 20
	maxNotes  = 50
)

// A fate is what became of something that is not in the result, but for a comment.
type fate int

const (
	noCounterpart fate = iota
	noEffect
	notNeeded
	onlyComment
)

var fates = [...]struct{ comment, heading string }{
	noCounterpart: {"no counterpart", "Classes with no counterpart, named in comments:"},
	noEffect:      {"no effect", "Arguments with no effect:"},
	notNeeded:     {"not needed", "Classes that are not needed, since Rove does their work:"},
	onlyComment:   {"not imported", "Also left out, and noted in comments:"},
}

// comments are the lines above one object of the result.
type comments []string

// report collects all that the user is told.
type report struct {
	file    string
	faults  society.Faults
	notes   []string
	tallies [len(fates)]map[string]int
	// head is the comments at the top of the result.
	head comments
}

func newReport(file string) *report {
	r := &report{file: file}
	for i := range r.tallies {
		r.tallies[i] = map[string]int{}
	}
	return r
}

func (r *report) at(line int) society.Source {
	return society.Source{Layer: society.FromFile, Name: r.file, Line: line}
}

// refuse fails the import.
func (r *report) refuse(line int, format string, args ...any) {
	fault := society.Fault{Source: r.at(line), Message: fmt.Sprintf(format, args...)}
	if len(r.faults) < maxFaults && !slices.Contains(r.faults, fault) {
		r.faults = append(r.faults, fault)
	}
}

// note tells of one change or doubt, in a comment and in the summary.
func (r *report) note(c *comments, line int, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	*c = append(*c, text)
	r.notes = append(r.notes, r.at(line).String()+": "+text)
}

// leave puts text in a comment, and counts it in the summary under a title.
func (r *report) leave(c *comments, f fate, title, text string) {
	*c = append(*c, fates[f].comment+": "+text)
	r.tallies[f][title]++
}

func (r *report) summary(nodes []*node) []string {
	agents, kinds := 0, map[string]int{}
	for _, n := range nodes {
		agents += len(n.agents)
		for _, a := range n.agents {
			kinds[a.kind()]++
		}
	}
	total := fmt.Sprintf("%s: imported %s and %s", r.file, counted(len(nodes), "node"), counted(agents, "agent"))
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		parts = append(parts, fmt.Sprintf("%d %s", kinds[kind], kind))
	}
	if agents > 0 {
		total += " (" + strings.Join(parts, ", ") + ")"
	}
	lines := append([]string{total}, r.notes[:min(len(r.notes), maxNotes)]...)
	if more := len(r.notes) - maxNotes; more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %d more like these, all in comments", r.file, more))
	}
	for f, tally := range r.tallies {
		if len(tally) > 0 {
			lines = append(lines, fates[f].heading)
		}
		for _, title := range slices.Sorted(maps.Keys(tally)) {
			lines = append(lines, fmt.Sprintf("%6d  %s", tally[title], title))
		}
	}
	return lines
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
