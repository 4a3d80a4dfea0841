package suggest

import (
	"strings"
	"testing"
)

func TestHint(t *testing.T) {
	for _, c := range []struct{ word, choices, want string }{
		{"gosip", "admin gossip", `did you mean "gossip"?`},
		{"tpc", "loopback tcp", `did you mean "tcp"?`},
		{"TOTAL", "Title Total", `did you mean "Total"?`},
		{"cat", "cut bat", `did you mean "bat"?`},
		{"zürik", "zürich zürip", `did you mean "zürip"?`},
		{"database", "name admin", "choose from admin, name"},
		{"x", "echo", "the only choice is echo"},
		{"x", "", "there are none to choose from"},
		{"nothing", "a b c d e f g h i j k l m n", "choose from a, b, c, d, e, f, g, h, i, j, k, l and 2 more"},
	} {
		if got := Hint(c.word, strings.Fields(c.choices)); got != c.want {
			t.Errorf("Hint(%q, %s) = %s, want %s", c.word, c.choices, got, c.want)
		}
	}
}
