package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/society"
)

// parts is what a node has made of its configuration. A change replaces it whole,
// and shares with it the links and aspects that stay.
type parts struct {
	limits  society.Limits
	stores  stores
	links   []*madeLink
	aspects []*madeAspect
}

type madeLink struct {
	society.Link
	additions
	made mts.Link // nil while its port is still its predecessor's
}

type madeAspect struct {
	society.Aspect
	additions
	made mts.Aspect
}

// makeParts returns the parts for a configuration. After an error there are no new ones.
func (n *Node) makeParts(old *parts, config society.Node) (_ *parts, err error) {
	next := &parts{limits: config.Limits, stores: n.storesOf(config)}
	defer func() {
		if err != nil {
			err = errors.Join(err, next.closeAllBut(old))
		}
	}()
	for _, entry := range config.Links {
		link, err := n.makeLink(old.link(entry.Type), entry, next.stores)
		if err != nil {
			return nil, err
		}
		next.links = append(next.links, link)
	}
	for _, entry := range config.Aspects {
		aspect := &madeAspect{Aspect: entry, additions: additions{stores: useOf(next.stores)}}
		if i := slices.IndexFunc(old.aspects, func(a *madeAspect) bool {
			return a.Type == entry.Type && bytes.Equal(a.Settings, entry.Settings) && a.stores.holdsIn(next.stores)
		}); i >= 0 {
			aspect = old.aspects[i]
		} else if aspect.made, err = create(n.program.aspects, "aspect", entry.Type, entry.Settings, n.envFor(&aspect.additions, "aspect", entry.Type)); err != nil {
			return nil, err
		}
		next.aspects = append(next.aspects, aspect)
	}
	return next, next.checkStreams(n.program.Aspects)
}

// checkStreams refuses a link that would carry bytes past a required stream.
func (p *parts) checkStreams(own []mts.Aspect) error {
	for _, a := range p.woven(own) {
		for _, l := range p.namedLinks() {
			if _, ok := l.Link.(mts.Streamer); !ok && l.Type != "loopback" && a.Stream != nil && a.Stream.Required {
				return fmt.Errorf("the stream aspect %s is required, and link %s has no streams to wrap", a.Stream.Name, l.Type)
			}
		}
	}
	return nil
}

func (p *parts) link(name string) *madeLink {
	if i := slices.IndexFunc(p.links, func(l *madeLink) bool { return l.Type == name }); i >= 0 {
		return p.links[i]
	}
	return nil
}

func (n *Node) makeLink(old *madeLink, entry society.Link, stores stores) (*madeLink, error) {
	if old != nil && old.made != nil && bytes.Equal(old.Settings, entry.Settings) && old.stores.holdsIn(stores) {
		return old, nil
	}
	link := &madeLink{Link: entry, additions: additions{stores: useOf(stores)}}
	err := n.openLink(link)
	host, port := listenAddress(entry.Settings)
	if err == nil || old == nil || !old.listensOn(port) {
		return link, err
	}
	// It needs the port of the link that it replaces, so it is tried on another.
	trial := &madeLink{Link: entry, additions: link.additions}
	trial.Settings = editSettings(entry.Settings, func(s map[string]json.RawMessage) {
		s["listen"], _ = json.Marshal(net.JoinHostPort(host, "0"))
	})
	if err := n.openLink(trial); err != nil {
		return nil, err
	}
	return link, trial.made.Close()
}

func (n *Node) openLink(link *madeLink) (err error) {
	settings := link.Settings
	if n.program.IgnoreAddresses {
		settings = editSettings(settings, func(s map[string]json.RawMessage) {
			for _, key := range []string{"listen", "advertise", "url", "offload"} {
				delete(s, key)
			}
		})
	}
	made, err := create(n.program.links, "link", link.Type, settings, n.envFor(&link.additions, "link", link.Type))
	if err == nil {
		link.made = made
	}
	return err
}

func editSettings(text []byte, edit func(map[string]json.RawMessage)) []byte {
	settings := map[string]json.RawMessage{}
	_ = json.Unmarshal(text, &settings)
	edit(settings)
	text, _ = json.Marshal(settings)
	return text
}

func listenAddress(settings []byte) (host, port string) {
	var s struct{ Listen string }
	_ = json.Unmarshal(settings, &s)
	host, port, _ = net.SplitHostPort(s.Listen)
	return host, port
}

func (l *madeLink) listensOn(port string) bool {
	if l.made == nil || port == "" || port == "0" {
		return false
	}
	_, own := listenAddress(l.Settings)
	_, advertised, _ := net.SplitHostPort(l.made.Address())
	return port == own || port == advertised
}

func create[T any](plugins map[string]mts.Plugin[T], what, name string, settings []byte, env mts.Env) (made T, err error) {
	plugin, ok := plugins[name]
	if !ok {
		return made, fmt.Errorf("its stored configuration has a %s of type %q, which this program lacks", what, name)
	}
	if made, err = plugin.New(settings, env); err != nil {
		err = fmt.Errorf("%s %w", what, err)
	}
	return made, err
}

// closeAllBut closes the links and aspects that kept does not share.
func (p *parts) closeAllBut(kept *parts) (err error) {
	for _, a := range p.aspects {
		if a.made.Close != nil && !slices.Contains(kept.aspects, a) {
			a.made.Close()
		}
	}
	for _, l := range slices.Backward(p.links) {
		if l.made != nil && !slices.Contains(kept.links, l) {
			err = errors.Join(err, l.made.Close())
		}
	}
	return err
}

func (p *parts) transportLimits() mts.Limits {
	l := p.limits
	return mts.Limits{Message: int(l.Message), Channel: int(l.Channel), Node: int(l.Node), Grace: l.Grace, Blocking: l.Blocking, Compute: l.Compute}
}

func (p *parts) namedLinks() (links []mts.NamedLink) {
	for _, l := range p.links {
		if l.made != nil {
			links = append(links, mts.NamedLink{Type: l.Type, Link: l.made})
		}
	}
	return links
}

func (p *parts) addresses() map[string]string {
	addresses := map[string]string{}
	for _, l := range p.namedLinks() {
		if address := l.Address(); address != "" {
			addresses[l.Type] = address
		}
	}
	return addresses
}

// woven returns the configuration's aspects, and then the program's.
func (p *parts) woven(own []mts.Aspect) (aspects []mts.Aspect) {
	for _, a := range p.aspects {
		aspects = append(aspects, a.made)
	}
	return append(aspects, own...)
}
