package cougaar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// output is the result so far.
type output struct {
	text   []byte
	values int
}

func (im *importer) write() {
	o := &im.out
	o.comments("", append(comments{"Imported from a Cougaar society."}, im.head...))
	o.line(1, "society: %s", value(im.society))
	if im.single {
		o.line(1, "mts: singlenode")
	}
	if im.secret {
		o.line(1, "secret: ${ROVE_SECRET}")
	}
	o.line(0, "nodes:")
	for _, n := range im.nodes {
		o.node(n)
		if len(o.text)+o.values*valueWeight > maxResult {
			im.refuse(n.line, "with this node the society file would be larger than %d MiB", maxResult>>20)
			return
		}
	}
}

// line writes a line that holds so many values.
func (o *output) line(values int, format string, args ...any) {
	o.text = append(fmt.Appendf(o.text, format, args...), '\n')
	o.values += values
}

func (o *output) node(n *node) {
	o.comments("  ", n.comments)
	o.line(2, "  - name: %s", value(n.name))
	if labels := n.scope.labels; len(labels) > 0 {
		o.line(1+len(labels), "    labels: %s", labels.yaml())
	}
	o.types("links", n.links)
	o.types("aspects", n.aspects)
	if len(n.agents) > 0 {
		o.line(1, "    agents:")
	}
	for _, a := range n.agents {
		o.agent(a)
	}
}

func (o *output) types(key string, types []entry) {
	if len(types) > 0 {
		o.line(1, "    %s:", key)
	}
	for _, t := range types {
		o.line(2+strings.Count(t.settings, ":"), "      - {type: %s%s}", t.name, t.settings)
	}
}

func (o *output) agent(a *agent) {
	o.comments("      ", a.comments)
	all := a.pings
	if a.mesh != nil {
		all = []series{*a.mesh}
	}
	if all == nil {
		o.line(3, "      - {name: %s, kind: %s}", value(a.name), a.kind())
		return
	}
	o.line(3, "      - name: %s\n        kind: %s", value(a.name), a.kind())
	if len(all) == 1 {
		o.series("        params: {%s}", all[0])
		return
	}
	o.series("        params: {%s, More: [", all[0])
	for _, s := range all[1:] {
		o.series("          {%s},", s)
	}
	o.line(1, "          ]}")
}

func (o *output) series(format string, s series) {
	targets := make([]string, len(s.targets))
	for i, target := range s.targets {
		targets[i] = value(target)
	}
	o.line(2+len(targets)+strings.Count(s.settings, ":"), format, "Targets: ["+strings.Join(targets, ", ")+"], "+s.settings)
}

// comments escapes whatever would end a comment, or that YAML forbids in one.
func (o *output) comments(indent string, lines comments) {
	for _, line := range lines {
		var b strings.Builder
		for _, r := range line {
			if strconv.IsPrint(r) {
				b.WriteRune(r)
			} else {
				b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
			}
		}
		o.line(0, "%s# %s", indent, strings.TrimSpace(b.String()))
	}
}

var (
	word = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	// keyword has the words that some version of YAML does not take for text.
	keyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// quote writes text so that any reader of YAML takes it as it is. Go's escapes are all YAML's too.
func quote(text string) string {
	if word.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// value is quote for a value, in which a society file would expand variables.
func value(text string) string {
	if strings.Contains(text, "${") || strings.Contains(text, "$$") {
		text = strings.ReplaceAll(text, "$", "$$")
	}
	return quote(text)
}
