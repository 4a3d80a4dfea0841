package stock

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society/cougaar"
)

func TestImportedLinksAndAspectsAreTheStockOnes(t *testing.T) {
	const aspects = `AgentStatusAspect StatisticsAspect DeliveryVerificationAspect(warn-time=99) MessageSendTimeAspect
		MessageTraceAspect TraceAspect ForwardMessageLoggingAspect StubDumperAspect WatcherAspect SecurityAspect
		MessageProtectionAspect ChecksumStreamsAspect CompressingStreamsAspect RMISocketControlAspect SerializationAspect
		ScrambleAspect StepperAspect`
	file := func(classes string) string {
		var components strings.Builder
		for class := range strings.FieldsSeq(classes) {
			fmt.Fprintf(&components, "<component class='org.cougaar.mts.std.%s'/>", class)
		}
		xml := fmt.Sprintf("<society><node name='a'>%s</node><node name='b'>%[1]s<agent name='x'/></node></society>", &components)
		result, err := cougaar.Import("test.xml", strings.NewReader(xml))
		if err != nil {
			t.Fatal(err)
		}
		return string(result.YAML)
	}
	options := []node.Option{node.WithEnv([]string{"ROVE_SECRET=a-secret-for-these-tests"})}
	for _, kind := range Kinds() {
		options = append(options, node.WithKinds(kind.Kind))
	}
	links := file("RMILinkProtocol SSLRMILinkProtocol HTTPLinkProtocol HTTPSLinkProtocol CorbaLinkProtocol NNTPLinkProtocol")
	if _, err := node.Check(append(options, node.WithFileText("links.yaml", []byte(links)))...); err != nil {
		t.Error(err)
	}
	everyAspect := file("SSLRMILinkProtocol " + aspects)
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, everyAspect, options...)
		if got := nodetest.Ask[int](s, "a", "x", 7); got != 7 {
			t.Errorf("x answers %d", got)
		}
		if status, err := s.Node("b").Status(t.Context()); err != nil || status.Aspects["signing"] == nil {
			t.Errorf("%v, and the reports are %v", err, status.Aspects)
		}
	})
}
