package cougaar

import "strings"

// counterpart is what a Java class becomes. One field is set.
type counterpart struct {
	// link and aspect are types that a node gets.
	link, aspect string
	// plugin makes an agent behave as the class did.
	plugin func(*importer, *agent, *component)
	// builtIn is for a class whose work Rove does without being told.
	builtIn bool
	// single is for the transport of a node that is alone.
	single bool
}

const meshClass = "org.cougaar.demo.mesh.MeshPlugin"

// counterparts is the whole mapping; docs/cougaar.md repeats it. The message
// transport's classes changed package between releases, so a key without one
// stands for any package under org.cougaar.
var counterparts = map[string]counterpart{
	"RMILinkProtocol":            {link: "tcp"},
	"SerializedRMILinkProtocol":  {link: "tcp"},
	"IncomingSocketLinkProtocol": {link: "tcp"},
	"OutgoingSocketLinkProtocol": {link: "tcp"},
	"SSLRMILinkProtocol":         {link: "tls"},
	"HTTPLinkProtocol":           {link: "http"},
	"SOAPLinkProtocol":           {link: "http"},
	"HTTPSLinkProtocol":          {link: "https"},
	"CorbaLinkProtocol":          {link: "grpc"},
	"IncomingEmailLinkProtocol":  {link: "database"},
	"OutgoingEmailLinkProtocol":  {link: "database"},
	"NNTPLinkProtocol":           {link: "database"},
	"FileLinkProtocol":           {link: "database"},
	"JMSLinkProtocol":            {link: "database"},
	"LoopbackLinkProtocol":       {builtIn: true},
	"SingleNodeMTSProvider":      {single: true},

	"AgentStatusAspect":           {aspect: "agent-status"},
	"StatisticsAspect":            {aspect: "statistics"},
	"DeliveryVerificationAspect":  {aspect: "delivery-verification"},
	"MessageSendTimeAspect":       {aspect: "send-time"},
	"MessageTraceAspect":          {aspect: "message-trace"},
	"TraceAspect":                 {aspect: "trace"},
	"ForwardMessageLoggingAspect": {aspect: "forward-log"},
	"StubDumperAspect":            {aspect: "stub-dumper"},
	"WatcherAspect":               {aspect: "watcher"},
	"SecurityAspect":              {aspect: "signing"},
	"MessageProtectionAspect":     {aspect: "protection"},
	"ChecksumStreamsAspect":       {aspect: "checksum"},
	"CompressingStreamsAspect":    {aspect: "compression"},
	"RMISocketControlAspect":      {aspect: "socket-control"},
	"SerializationAspect":         {aspect: "serialization"},
	"ScrambleAspect":              {aspect: "scramble"},
	"StepperAspect":               {aspect: "stepper"},

	"SequenceAspect":                  {builtIn: true},
	"MessageTimeoutAspect":            {builtIn: true},
	"MulticastAspect":                 {builtIn: true},
	"OldIncarnationAspect":            {builtIn: true},
	"MinCostLinkSelectionPolicy":      {builtIn: true},
	"MessageTransportServiceProvider": {builtIn: true},
	"StatisticsPlugin":                {builtIn: true},

	"org.cougaar.demo.ping.PingSender":         {plugin: (*importer).demoPing},
	"org.cougaar.demo.ping.PingReceiver":       {plugin: answers},
	"org.cougaar.test.ping.PingSenderPlugin":   {plugin: (*importer).testPing},
	"org.cougaar.test.ping.PingReceiverPlugin": {plugin: answers},
	"PingAdderPlugin":                          {plugin: (*importer).adderPing},
	"PingTimerPlugin":                          {builtIn: true},
	meshClass:                                  {plugin: (*importer).mesh},

	"org.cougaar.demo.community.PingSender":       {plugin: (*importer).communityPing},
	"org.cougaar.demo.community.LegacyPingSender": {plugin: (*importer).communityPing},
	communityReceiver:                             {plugin: answers},
	legacyReceiver:                                {plugin: answers},

	"org.cougaar.core.wp.server.Server":                    {builtIn: true},
	"org.cougaar.core.mobility.ldm.MobilityDomain":         {builtIn: true},
	"org.cougaar.core.mobility.service.RootMobilityPlugin": {builtIn: true},
	"org.cougaar.core.mobility.service.RedirectMovePlugin": {builtIn: true},
}

// plainAgents are the classes of an agent that only runs its components.
var plainAgents = []string{"", "org.cougaar.core.agent.SimpleAgent", "org.cougaar.core.agent.AgentImpl", "org.cougaar.core.agent.ClusterImpl"}

func counterpartOf(class string) counterpart {
	if !strings.HasPrefix(class, "org.cougaar.") {
		return counterpart{}
	}
	if c, ok := counterparts[class]; ok {
		return c
	}
	return counterparts[class[strings.LastIndexByte(class, '.')+1:]]
}

// answers is for a receiver of pings. Each kind that an agent can get answers them.
func answers(*importer, *agent, *component) {}
