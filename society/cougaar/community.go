package cougaar

import (
	"slices"
	"strings"
)

const (
	communityReceiver = "org.cougaar.demo.community.PingReceiver"
	legacyReceiver    = "org.cougaar.demo.community.LegacyPingReceiver"
	joinClass         = "org.cougaar.core.agent.service.community.JoinCommunity"
)

// communities is what the file says of who answers pings to a community.
type communities struct {
	receivers []string
	// joined has the receivers in each community that any agent joins.
	joined map[string][]string
}

func findCommunities(agents []*agent) communities {
	found := communities{joined: map[string][]string{}}
	for _, a := range agents {
		receives := slices.ContainsFunc(a.components, func(c *component) bool {
			return c.class == communityReceiver || c.class == legacyReceiver
		})
		if receives {
			found.receivers = append(found.receivers, a.name)
		}
		for _, name := range joinedBy(a) {
			members := found.joined[name]
			if receives {
				members = append(members, a.name)
			}
			found.joined[name] = members
		}
	}
	return found
}

func joinedBy(a *agent) (names []string) {
	for _, c := range a.components {
		for _, arg := range c.args {
			if c.class == joinClass && arg.name == "community" {
				for name := range strings.SplitSeq(arg.value, ",") {
					names = append(names, strings.TrimSpace(name))
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// communityPing translates a sender to a community into one to its members.
func (im *importer) communityPing(a *agent, c *component) {
	if im.displaced(a, c) {
		return
	}
	community, named := c.get("community-name")
	members, joined := im.communities.joined[community.value]
	if !named || !joined {
		members = im.communities.receivers
		im.note(&a.comments, c.line, "%.80q pings every agent that has a community's PingReceiver, since this file does not list its community", a.name)
	}
	var targets []string
	for _, name := range members {
		if !im.afford(c, name) {
			return
		}
		if name != a.name {
			targets = append(targets, name)
		}
	}
	a.addPings(targets, "Delay: "+millis(c.number("delayMillis", 5000))+noTimeout)
}
