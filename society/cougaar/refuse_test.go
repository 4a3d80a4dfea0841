package cougaar

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

// withPlugin returns a society whose one component is on line 2, with its arguments below.
func withPlugin(class string, args ...string) string {
	text := "<node name='n'><agent name='a'>\n<component class='org.cougaar." + class + "'>"
	for _, a := range args {
		text += "\n<argument>" + a + "</argument>"
	}
	return text + "</component></agent></node>"
}

func TestRefusals(t *testing.T) {
	const ping, mesh = "demo.ping.PingSender", "demo.mesh.MeshPlugin"
	laughs := `<!ENTITY e0 "` + strings.Repeat("x", 1000) + `">`
	for i := range 6 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, c := range []struct{ xml, want string }{
		{"", "1: not a Cougaar society: the file has no element"},
		{"\nsociety: shop", "2: not XML"},
		{"\n<runtime/>", "2: not a Cougaar society: <runtime>"},
		{"<project><node/></project>", "1: not a Cougaar society: the root is <project>"},
		{"<society><host name='h'/></society>", "1: the society has no node"},
		{"\n\n<?xml version='1.0'\n?><node>\n<agent></node>", "5: not valid XML"},
		{"<society>\n<node>\n<agent/>", "3: the file ends inside the <node> of line 2"},
		{"<node/>\n<node/>", "2: <node> follows the end of the root"},
		{"<?xml version='1.0' encoding='runic'?><node name='\xff'/>", `1: the encoding "runic" is not known`},
		{"<host><node name='n'/>\r\n<node name='n'/></host>", `2: the node "n" is already on line 1`},
		{"<host><node><agent name='a'/></node>\n<node><agent name='a'/></node></host>", `2: the agent "a" is already on line 1`},
		{"<node name='a' name='b'/>", "1: <node> gives name twice"},
		{"<society><node/>\n<agent/></society>", "2: this agent is in no node"},
		{"<node>\n<node/></node>", "2: <node> is inside <node>"},
		{"<node><group>\n<agent/></group></node>", "2: <agent> is inside <group>"},
		{"<node>\n<xi:include href='more.xml'/></node>", "2: <include> refers to another file"},
		{withPlugin(ping), "2: org.cougaar.demo.ping.PingSender needs the argument target"},
		{withPlugin(ping, "target=a", "target=b"), `4: the argument target is "b" here and "a" on line 3`},
		{withPlugin(ping, "target=a", "delayMillis=1,000"), `4: the argument delayMillis is "1,000"`},
		{withPlugin(mesh, "targets=a[x..y]"), `2: the target "a[x..y]" has no range`},
		{withPlugin(mesh, "targets="+strings.Repeat("a", 500)+"[0..999999999]"), "2: the targets expand to more than 64 MiB"},
		{"<!DOCTYPE node [<!ENTITY x SYSTEM 'testdata/harbour.xml'>]>\n<node>&x;</node>", "2: the entity &x; is external"},
		{"<!DOCTYPE node SYSTEM 'x.dtd'>\n<node>&x;</node>", "2: not valid XML: invalid character entity &x;"},
		{"<!DOCTYPE node [<!ENTITY x '&x;'>]>\n<node>&x;</node>", "2: the entity &x; is inside itself"},
		{"<!DOCTYPE node [" + laughs + "]>\n<node>&e6;</node>", "2: entities expand to more than 16 MiB"},
		{strings.Repeat("<a>\n", 70), "65: elements are nested more than 64 deep"},
		{"<host>" + strings.Repeat("<node/>\n", maxNodes+1) + "</host>", "10001: the society has more than 10000 nodes"},
		{"<society>" + strings.Repeat("<host/>\n", maxNodes+1) + "</society>", "10001: the society has more than 10000 hosts"},
		{"<host><facet a='" + strings.Repeat("x", 30<<10) + "'/>" + strings.Repeat("<node/>", 3000) + "</host>", "1: with this node the society file would be larger"},
		{strings.Repeat(" ", maxBytes+1), " the file is larger than 64 MiB"},
	} {
		result, err := Import("in.xml", strings.NewReader(c.xml))
		if faults, _ := errors.AsType[society.Faults](err); len(faults) != 1 || !strings.HasPrefix(err.Error(), "in.xml:"+c.want) || result.YAML != nil {
			t.Errorf("%.80q gives %v, want %s", c.xml, err, c.want)
		}
	}
}
