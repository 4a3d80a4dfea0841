// Package names says which texts may name a society, a node or an agent.
package names

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Longest names, in bytes. A node's and its society's are also those of folders,
// where a byte may take three.
const (
	MaxAgent = 512
	MaxNode  = 64
)

// System begins the names under which nodes themselves send and receive.
const System = "@"

// CheckAgent says why name cannot name an agent, or returns nil.
func CheckAgent(name string) error { return check(name, MaxAgent) }

// CheckNode says why name cannot name a node or a society, or returns nil.
func CheckNode(name string) error { return check(name, MaxNode) }

func check(name string, limit int) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > limit:
		return fmt.Errorf("name %.20q… is %d bytes long; the limit is %d", name, len(name), limit)
	case !utf8.ValidString(name):
		return fmt.Errorf("name %q is not valid UTF-8", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("name %q holds a control character", name)
	case strings.TrimSpace(name) != name:
		return fmt.Errorf("name %q begins or ends with a space", name)
	case strings.HasPrefix(name, System):
		return fmt.Errorf("name %q begins with %q, which is kept for nodes", name, System)
	}
	return nil
}

// Folder returns name as one path element. Letters, digits, '-', '_' and inner
// dots stay; every other byte becomes %XX, so no name leaves its parent folder.
func Folder(name string) string {
	var b strings.Builder
	for i, r := range name {
		innerDot := r == '.' && i > 0 && i < len(name)-1
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' || innerDot {
			b.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}
