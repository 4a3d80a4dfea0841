package cougaar

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	mtsProperty = "org.cougaar.society.xsl.param.mts"
	// plainLink stands for RMI, which a node of Cougaar has if it lists no link.
	plainLink, secureLink = "tcp", "tls"
	maxWarnSeconds        = 24 * 60 * 60
)

var (
	encryptedLinks = []string{secureLink, "https"}
	// keyedAspects need the secret, and by default refuse a peer that lacks them.
	keyedAspects = []string{"signing", "protection"}
	soundsSecure = regexp.MustCompile(`(SSL|Ssl|TLS|Tls|Secure)\w*$`)
)

// entry is a link or an aspect. Its settings are YAML, each after a comma.
type entry struct {
	name, settings string
	line           int
}

func find(entries []entry, names ...string) int {
	return slices.IndexFunc(entries, func(e entry) bool { return slices.Contains(names, e.name) })
}

func appendOnce(entries []entry, e entry) []entry {
	if find(entries, e.name) >= 0 {
		return entries
	}
	return append(entries, e)
}

func (im *importer) translateForNode(n *node, c *component) {
	switch to := counterpartOf(c.class); {
	case to.link != "":
		n.links = appendOnce(n.links, entry{name: to.link, line: c.line})
		im.leaveUnused(&n.comments, c)
	case to.aspect != "":
		if find(n.aspects, to.aspect) < 0 {
			n.aspects = append(n.aspects, entry{to.aspect, aspectSettings(to.aspect, c), c.line})
		}
		im.leaveUnused(&n.comments, c)
	case to.single:
		n.single = c.line
		im.leaveUnused(&n.comments, c)
	case to.builtIn:
		im.leaveComponent(&n.comments, notNeeded, c)
	default:
		im.leaveComponent(&n.comments, noCounterpart, c)
		if !strings.HasSuffix(c.class, "LinkProtocol") {
			return
		}
		link, what := plainLink, "plain tcp, which is not encrypted,"
		if soundsSecure.MatchString(c.class) {
			link, what = secureLink, secureLink
		}
		n.links = appendOnce(n.links, entry{name: link, line: c.line})
		im.note(&n.comments, c.line, "%s stands in for %s", what, c.class)
	}
}

func aspectSettings(aspect string, c *component) string {
	if aspect != "delivery-verification" {
		return ""
	}
	if seconds := c.number("warn-time", 0); seconds > 0 {
		return fmt.Sprintf(", after: %ds", min(seconds, maxWarnSeconds))
	}
	return ""
}

// connect settles what depends on the links and aspects of all nodes together.
func (im *importer) connect() {
	im.chooseTransport()
	im.shareALink()
	for _, aspect := range keyedAspects {
		if !slices.ContainsFunc(im.nodes, func(n *node) bool { return find(n.aspects, aspect) < 0 }) {
			continue
		}
		for _, n := range im.nodes {
			if i := find(n.aspects, aspect); i >= 0 {
				n.aspects[i].settings += ", required: false"
				im.note(&n.comments, n.aspects[i].line, "some nodes lack %s, so it is not required, and messages to and from those go without it", aspect)
			}
		}
	}
	for _, n := range im.nodes {
		entries := slices.Concat(n.links, n.aspects)
		if i := find(entries, slices.Concat(encryptedLinks, keyedAspects)...); i >= 0 {
			im.secret = true
			im.note(&im.head, entries[i].line, "%s needs a secret: make one with the command keygen, and set ROVE_SECRET to it", entries[i].name)
			return
		}
	}
}

func (im *importer) chooseTransport() {
	for _, n := range im.nodes {
		if a, _ := n.scope.property(mtsProperty); a.value == "singlenode" || a.value == "single_node" {
			n.single = a.line
		}
		switch {
		case n.single == 0:
		case len(im.nodes) > 1:
			im.note(&n.comments, n.single, "%.80q keeps the full MTS, since singlenode is for a society of one node", n.name)
		default:
			for _, link := range n.links {
				im.note(&n.comments, link.line, "the link %s is left out, since the MTS is singlenode", link.name)
			}
			im.single, n.links = true, nil
		}
	}
}

// shareALink sees to it that any two nodes have a link in common, which Rove needs
// even if their agents never meet. It adds no plain link to a node that encrypts.
func (im *importer) shareALink() {
	if !slices.ContainsFunc(im.nodes, func(n *node) bool { return n.links != nil }) {
		return
	}
	shared, sets := plainLink, map[string][]string{}
	for _, n := range im.nodes {
		if n.links == nil { // written out, since a secret would change the default
			n.links = []entry{{name: plainLink, line: n.line}}
		}
		if find(n.links, encryptedLinks...) >= 0 {
			shared = secureLink
		}
		var set []string
		for _, link := range n.links {
			set = append(set, link.name)
		}
		slices.Sort(set)
		sets[strings.Join(set, " ")] = set
	}
	apart := false
	for _, set := range sets {
		apart = apart || slices.ContainsFunc(im.nodes, func(n *node) bool { return find(n.links, set...) < 0 })
	}
	for _, n := range im.nodes {
		if apart && find(n.links, shared) < 0 {
			n.links = append(n.links, entry{name: shared, line: n.line})
			im.note(&n.comments, n.line, "%.80q gets the link %s too, since some nodes have none in common", n.name, shared)
		}
	}
}
