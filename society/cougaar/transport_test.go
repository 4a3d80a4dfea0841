package cougaar

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestTheTransportOfASociety(t *testing.T) {
	const single = "<vm_parameter>-D" + mtsProperty + "=singlenode</vm_parameter>"
	node := func(name string, classes ...string) string {
		var xml strings.Builder
		for _, class := range classes {
			fmt.Fprintf(&xml, "<component class='org.cougaar.%s'/>", class)
		}
		return fmt.Sprintf("<node name='%s'>%s</node>", name, &xml)
	}
	transport := regexp.MustCompile(`(?m)^(?:mts|secret): .*|- name: (.*)|- \{type: (.*)\}`)
	for _, c := range []struct{ xml, want, note string }{
		{node("a") + node("b"), "a b", ""},
		{node("a", "mts.corba.CorbaLinkProtocol", "core.mts.RMILinkProtocol") + node("b"), "a grpc tcp b tcp", ""},
		{node("a", "mts.std.email.IncomingEmailLinkProtocol", "mts.std.email.OutgoingEmailLinkProtocol"), "a database", ""},
		{node("a", "mts.http.HTTPLinkProtocol") + node("b"), "a http tcp b tcp", `"a" gets the link tcp too`},
		{node("a", "mts.http.HTTPSLinkProtocol") + node("b"), "secret: ${ROVE_SECRET} a https tls b tcp tls", "https needs a secret"},
		{node("a", "mts.jms.SSLJMSLinkProtocol"), "secret: ${ROVE_SECRET} a tls", "tls stands in for"},
		{node("a", "mts.udp.LosslessLinkProtocol"), "a tcp", "plain tcp, which is not encrypted, stands in"},
		{node("a", "mts.std.DeliveryVerificationAspect(warn-time=99)"), "a delivery-verification, after: 99s", ""},
		{
			node("a", "mts.std.SecurityAspect", "mts.std.MessageProtectionAspect") + node("b", "mts.std.MessageProtectionAspect"),
			"secret: ${ROVE_SECRET} a signing, required: false protection b protection", "some nodes lack signing",
		},
		{single + node("a", "mts.rmi.SSLRMILinkProtocol", "mts.std.TraceAspect"), "mts: singlenode a trace", "the link tls is left out"},
		{node("a", "core.mts.singlenode.SingleNodeMTSProvider"), "mts: singlenode a", ""},
		{single + node("a") + node("b"), "a b", `"b" keeps the full MTS`},
	} {
		result := mustImport(t, "<society>"+c.xml+"</society>")
		load(t, result.YAML)
		var got []string
		for _, m := range transport.FindAllStringSubmatch(string(result.YAML), -1) {
			if m[1]+m[2] != "" {
				m[0] = m[1] + m[2]
			}
			got = append(got, m[0])
		}
		if summary := strings.Join(result.Summary, "\n"); strings.Join(got, " ") != c.want || !strings.Contains(summary, c.note) {
			t.Errorf("want %q and %q:\n%s\n%s", c.want, c.note, result.YAML, summary)
		}
	}
}
