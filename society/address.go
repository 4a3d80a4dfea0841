package society

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

type address struct {
	host string
	port uint16 // 0 lets the system choose
}

var hostName = regexp.MustCompile(`^([\w-]+\.)*[\w-]*[a-zA-Z][\w-]*\.?$`)

// parseAddress checks the form of host:port. It looks nothing up.
func parseAddress(text string) (address, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil || strings.Contains(text, "://") {
		return address{}, fmt.Errorf("%.80q is not an address; write host:port, such as %s", text, addressLike(text))
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return address{}, fmt.Errorf("%.80q has no valid port; write one from 0 to 65535", text)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	} else if host != "" && !hostName.MatchString(host) {
		return address{}, fmt.Errorf("%.80q has no valid host; write an IP address or a host name", text)
	}
	return address{strings.ToLower(host), uint16(port)}, nil
}

// addressLike returns a valid address that resembles text.
func addressLike(text string) string {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		return "127.0.0.1:" + text
	}
	if _, err := netip.ParseAddr(text); err == nil || hostName.MatchString(text) {
		return net.JoinHostPort(text, "7101")
	}
	return "127.0.0.1:7101"
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(int(a.port))) }

func (a address) isWildcard() bool { return a.host == "" || a.host == "0.0.0.0" || a.host == "::" }

// machine tells hosts apart. It is empty for those that every machine calls its own.
func (a address) machine() string {
	if ip, err := netip.ParseAddr(a.host); a.isWildcard() || a.host == "localhost" || err == nil && ip.IsLoopback() {
		return ""
	}
	return a.host
}

func checkAdvertised(text string) error {
	a, err := parseAddress(text)
	if err == nil && a.isWildcard() {
		return fmt.Errorf("other nodes cannot dial %s; write a host at which they reach the node", text)
	}
	return err
}

func checkSeed(text string) error {
	if a, err := parseAddress(text); err == nil && a.port == 0 {
		return fmt.Errorf("%s has no fixed port; write the port on which that node gossips", text)
	}
	return checkAdvertised(text)
}

func (o *object) address(key string) (address, bool) {
	if o.text(key) == "" {
		return address{}, false
	}
	a, err := parseAddress(o.text(key))
	return a, err == nil
}

// dialled returns the address at which peers reach the socket that o's
// attribute key opens, and whether that address is fixed.
func dialled(o *object, key string) (address, bool) {
	a, _ := o.address(key)
	if advertised, ok := o.address("advertise"); ok {
		a.host = advertised.host
		if advertised.port != 0 {
			a.port = advertised.port
		}
	}
	return a, !a.isWildcard() && a.port != 0
}

// portBook finds fixed addresses that are used twice. A loopback or wildcard
// address may recur on nodes whose gossip addresses put them on different machines.
type portBook struct {
	report *report
	claims map[portKey]portClaim
}

type portKey struct {
	machine string
	address
}

// anyHost keys the first claim on a machine's port, whatever its host.
const anyHost = "*"

type portClaim struct {
	owner string
	at    Source
}

func checkAddresses(root *object, r *report) {
	book := portBook{r, map[portKey]portClaim{}}
	for node := range root.each(nodeType) {
		home, _ := dialled(node, "gossip")
		claim := func(o *object, key, use string) {
			owner := fmt.Sprintf("%s of node %q", use, node.name)
			if a, ok := o.address(key); ok && a.port != 0 {
				book.claim(a, home.machine(), portClaim{owner, o.attrs[key].at})
			}
		}
		claim(node, "gossip", "the gossip")
		claim(node, "advertise", "the gossip")
		claim(node, "admin", "the admin API")
		for link := range node.each(linkType) {
			claim(link, "listen", "the "+link.name+" link")
			claim(link, "advertise", "the "+link.name+" link")
		}
	}
}

func (b *portBook) claim(a address, home string, c portClaim) {
	machine, typed := a.machine(), a
	if machine == "" {
		machine = home
	}
	rivals := []string{a.host, ""}
	switch {
	case a.isWildcard():
		a.host, rivals = "", []string{anyHost}
	case a.host == "localhost":
		a.host, rivals[0] = "127.0.0.1", "127.0.0.1"
	}
	for _, host := range rivals {
		if first, ok := b.claims[portKey{machine, address{host, a.port}}]; ok && first.owner != c.owner {
			b.report.add(c.at, "%s is already taken by %s (%s); choose another port", typed, first.owner, first.at)
			return
		}
	}
	for _, host := range []string{a.host, anyHost} {
		if key := (portKey{machine, address{host, a.port}}); b.claims[key].owner == "" {
			b.claims[key] = c
		}
	}
}
