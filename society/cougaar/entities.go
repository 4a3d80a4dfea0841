package cougaar

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
)

var (
	entityDeclaration = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)'|(SYSTEM|PUBLIC))`)
	// entityUse also matches comments and CDATA, so as to step over them.
	entityUse = regexp.MustCompile(`(?s)<!--.*?(?:-->|\z)|<!\[CDATA\[.*?(?:\]\]>|\z)|&[^\s&;<]+;`)
	// quotes keeps an entity's text from ending the attribute that it is in.
	quotes = strings.NewReplacer(`"`, "&quot;", "'", "&apos;")
)

type entity struct {
	text     string
	external bool
}

// expander writes out the entities that a file declares itself. Package xml
// would take any elements in them for text, and sets no limit.
type expander struct {
	entities map[string]entity
	out      strings.Builder
	spent    int
}

// expandEntities returns text with its own entities written out, on the same lines.
func (r *report) expandEntities(text string) string {
	doctype, end := findDoctype(text)
	if doctype == "" {
		return text
	}
	r.note(&r.head, lineOf(text, end), "of the DOCTYPE only entities in the file itself are used; no DTD is read")
	x := expander{entities: map[string]entity{}}
	for _, m := range entityDeclaration.FindAllStringSubmatch(doctype, -1) {
		value := strings.ReplaceAll(m[2]+m[3], "\n", " ")
		if !strings.Contains(value, "<") {
			value = quotes.Replace(value)
		}
		if _, declared := x.entities[m[1]]; !declared {
			x.entities[m[1]] = entity{value, m[4] != ""}
		}
	}
	if len(x.entities) == 0 {
		return text
	}
	x.out.WriteString(text[:end])
	if err := x.expand(text[end:], 0); err != nil {
		r.refuse(lineOf(x.out.String(), x.out.Len()), "%v", err)
	}
	return x.out.String()
}

// findDoctype returns the declaration before the root, if any, and where it ends.
func findDoctype(text string) (string, int) {
	for dec := xml.NewDecoder(strings.NewReader(text)); ; {
		switch token, _ := dec.RawToken(); token := token.(type) { // the parser will report an error
		case xml.Directive:
			return string(token), int(dec.InputOffset())
		case xml.StartElement, nil:
			return "", 0
		}
	}
}

func (x *expander) expand(text string, depth int) error {
	for {
		at := entityUse.FindStringIndex(text)
		if at == nil {
			x.out.WriteString(text)
			return nil
		}
		x.out.WriteString(text[:at[0]])
		use := text[at[0]:at[1]]
		text = text[at[1]:]
		e, declared := x.entities[use[1:len(use)-1]]
		switch x.spent += len(e.text); {
		case !declared || use[0] != '&':
			x.out.WriteString(use)
		case e.external:
			return fmt.Errorf("the entity %.60s is external, and is not read; put its text in its place", use)
		case depth == maxEntityDepth:
			return fmt.Errorf("the entity %.60s is inside itself, or more than %d entities deep", use, maxEntityDepth)
		case x.spent > maxExpansion:
			return fmt.Errorf("entities expand to more than %d MiB", maxExpansion>>20)
		default:
			if err := x.expand(e.text, depth+1); err != nil {
				return err
			}
		}
	}
}
