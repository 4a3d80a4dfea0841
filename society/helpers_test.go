package society_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/society"
)

type counter struct {
	Total int
	Title string
	Every time.Duration
	Tags  map[string]string
	Peers []string
}

type tcpSettings struct {
	Listen, Advertise string
	Timeout           time.Duration
}

type auditSettings struct {
	Level int
	Token string `rove:"secret"`
	PIN   int    `rove:"secret"`
	Peers []struct {
		Key string `rove:"secret"`
	}
}

func options(env ...string) society.Options {
	return society.Options{Env: env, Catalog: society.Catalog{
		Kinds:   map[string]reflect.Type{"echo": nil, "counter": reflect.TypeFor[counter]()},
		Links:   map[string]reflect.Type{"tcp": reflect.TypeFor[tcpSettings]()},
		Aspects: map[string]reflect.Type{"statistics": nil, "trace": nil, "audit": reflect.TypeFor[auditSettings]()},
		Relays:  relays(),

		Endpoints: map[string]any{"orders": endpointSettings{Workers: 4}, "mail": endpointSettings{}},
	}}
}

func parse(t *testing.T, name, text string, opts society.Options) *society.Society {
	t.Helper()
	s, err := society.Parse(name, []byte(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func self(t *testing.T, s *society.Society) society.Node {
	t.Helper()
	n, err := s.Self()
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// withAgents returns a file whose only node, a, has these agents from line 5 on.
func withAgents(agents ...string) string {
	text := "society: shop\nnodes:\n- name: a\n  agents:\n"
	for _, a := range agents {
		text += "  - " + a + "\n"
	}
	return text
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// refused checks that err lists exactly these faults. In each, … stands for any text.
func refused(t *testing.T, err error, want ...string) {
	t.Helper()
	faults, _ := errors.AsType[society.Faults](err)
	ok := len(faults) == len(want)
	for i := 0; ok && i < len(want); i++ {
		rest := faults[i].Error()
		for j, part := range strings.Split(want[i], "…") {
			before, after, found := strings.Cut(rest, part)
			ok, rest = ok && found && (j > 0 || before == ""), after
		}
	}
	if !ok {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(want, "\n"))
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// withoutSources drops what differs between two spellings of one society.
func withoutSources(nodes []society.Node) []society.Node {
	for i := range nodes {
		nodes[i].Settings = nil
	}
	return nodes
}
