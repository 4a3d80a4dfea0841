package cougaar

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/rove-agents/rove/internal/names"
)

// nameBook gives out the names of nodes, or those of agents.
type nameBook struct {
	noun  string
	limit int
	// lines has every name that the file gives, and taken those of the result.
	lines map[string]int
	taken map[string]bool
	// renamed leads from a name in the file to the result's, where they differ.
	renamed map[string]string
	// numbers has the last number that was put behind each stem.
	numbers map[string]int
}

func newNameBook(noun string, limit int) *nameBook {
	return &nameBook{noun, limit, map[string]int{}, map[string]bool{}, map[string]string{}, map[string]int{}}
}

// name names everything. The valid names are reserved first, so that they all stay.
func (im *importer) name(root *element, fileStem string) {
	nodes := newNameBook("node", names.MaxNode)
	im.names = newNameBook("agent", names.MaxAgent)
	for _, n := range im.nodes {
		n.name = im.reserve(nodes, n.element)
		for _, a := range n.agents {
			a.name = im.reserve(im.names, a.element)
		}
	}
	for _, n := range im.nodes {
		n.name = im.settle(nodes, n.name, n.line, &n.comments)
		for _, a := range n.agents {
			a.name = im.settle(im.names, a.name, a.line, &a.comments)
		}
	}
	given := ""
	if root.tag == "society" {
		given, _ = im.attr(root, "name")
	}
	im.society = cmp.Or(mend(given, names.MaxNode), mend(strings.TrimLeft(fileStem, "."), names.MaxNode), "cougaar")
	if given != "" && given != im.society {
		im.note(&im.head, root.line, "the society %.80q is renamed %q, since Rove forbids that name", given, im.society)
	}
}

// reserve returns the name that the file gives to e.
func (r *report) reserve(b *nameBook, e *element) string {
	name, _ := r.attr(e, "name")
	if strings.TrimSpace(name) == "" {
		return ""
	}
	if first, used := b.lines[name]; used {
		r.refuse(e.line, "the %s %.80q is already on line %d; rename or remove one of them", b.noun, name, first)
	}
	b.lines[name] = e.line
	if mend(name, b.limit) == name {
		b.taken[name] = true
	}
	return name
}

func (r *report) settle(b *nameBook, given string, line int, c *comments) string {
	if given == "" {
		name := b.numbered(b.noun)
		r.note(c, line, "the %s has no name, and is called %q", b.noun, name)
		return name
	}
	if mend(given, b.limit) == given {
		return given
	}
	name := b.rename(given)
	r.note(c, line, "the %s %.80q is renamed %q, since Rove forbids that name", b.noun, given, name)
	// Arguments are trimmed, so they know it without its spaces.
	if bare := strings.TrimSpace(given); b.lines[bare] == 0 {
		b.lines[bare], b.renamed[bare] = line, name
	}
	return name
}

// resolve returns what an argument's name stands for, and whether the file declares it.
func (b *nameBook) resolve(given string) (name string, declared bool) {
	declared = b.lines[given] > 0
	switch name, ok := b.renamed[given]; {
	case ok:
		return name, declared
	case declared:
		return given, true
	}
	return b.rename(given), false
}

// rename returns a valid name that is free, and as near to the given one as can be.
func (b *nameBook) rename(given string) string {
	name := mend(given, b.limit)
	if b.taken[name] {
		const roomForNumber = 10
		name = b.numbered(mend(given, b.limit-roomForNumber))
	}
	b.taken[name], b.renamed[given] = true, name
	return name
}

func (b *nameBook) numbered(stem string) string {
	for {
		b.numbers[stem]++
		if name := stem + "-" + strconv.Itoa(b.numbers[stem]); !b.taken[name] {
			b.taken[name] = true
			return name
		}
	}
}

// mend returns name without what Rove forbids in one. Only a blank name comes back empty.
func mend(name string, limit int) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '_'
		}
		return r
	}, strings.TrimSpace(name))
	if rest, ok := strings.CutPrefix(name, names.System); ok {
		name = "_" + rest
	}
	return strings.TrimSpace(strings.ToValidUTF8(name[:min(len(name), limit)], ""))
}
