package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/proto/gossippb"
)

// A meeting runs:
//
//	caller    Greeting
//	answerer  Greeting
//	caller    Profiles, unless it objects
//	answerer  Profiles, unless it objects
//
// and then the caller has the two memberlists exchange their state. A node is
// listed only with its profile, so one that withholds it disturbs nobody.

var errSelf = errors.New("that is this node's own address")

// meet holds a meeting with whoever is at a host:port address, trying each
// address of a host name in turn. After success each side lists the other.
func (c *Cluster) meet(addr string) error {
	candidates, err := wire.Resolve(c.ctx, addr)
	if err != nil {
		return err
	}
	for _, at := range candidates {
		peer, failure := c.call(at)
		_, contested := errors.AsType[*contestedError](failure)
		switch {
		case failure == nil:
			c.seeds.answered(addr, peer)
			return nil
		case contested, errors.Is(failure, ErrRefused):
			return failure
		case err == nil || errors.Is(err, errSelf):
			err = failure
		}
	}
	if errors.Is(err, errSelf) {
		c.seeds.answered(addr, c.table.me.id)
	}
	return err
}

// call is the caller's side. It returns the id of the run that answered.
func (c *Cluster) call(at netip.AddrPort) (string, error) {
	s, err := c.port.Dial(c.ctx, at, wire.ForMeeting)
	if err != nil {
		return "", err
	}
	defer func() { _ = s.Close() }()
	if s.Peer == c.table.me.id {
		return "", errSelf
	}
	c.calls.Add(1)
	defer c.calls.Add(-1)
	ours := c.table.greeting()
	if err := s.SendProto(ours.encode()); err != nil {
		return "", err
	}
	theirs, err := receiveGreeting(s)
	if err != nil {
		return "", err
	}
	if err := c.vet(ours, theirs); err != nil {
		return "", err
	}
	offer, answer := c.table.profiles(theirs, nil), new(gossippb.Profiles)
	offer.Wanted = c.table.wanted(theirs)
	if err := s.SendProto(offer); err != nil {
		return "", err
	}
	if err := s.ReceiveProto(answer); err != nil {
		return "", fmt.Errorf("it broke off the meeting: %w", err)
	}
	c.table.merge(theirs, answer.GetById())
	return theirs.self.id, c.exchangeState(theirs)
}

// exchangeState brings the two memberlists up to date. A node that was given up
// learns so from one exchange, and only the next carries its denial.
func (c *Cluster) exchangeState(theirs greeting) error {
	peer := theirs.self
	us, _ := theirs.about(c.table.me.id)
	for again := true; ; again = false {
		if _, err := c.list.Join([]string{peer.addr.String()}); err != nil {
			c.log.Debug("cannot exchange state", "peer", peer.name, "err", err)
			return fmt.Errorf("node %q does not answer at the address that it advertises, %s", peer.name, peer.addr)
		}
		if !again || !us.failed && c.table.isUp(peer.id) {
			return nil
		}
	}
}

// answer is the other side.
func (c *Cluster) answer(s *wire.Stream) error {
	theirs, err := receiveGreeting(s)
	if err != nil {
		return err
	}
	ours := c.table.greeting()
	if err := s.SendProto(ours.encode()); err != nil {
		return err
	}
	if err := c.vet(ours, theirs); err != nil {
		return err
	}
	offer := new(gossippb.Profiles)
	if err := s.ReceiveProto(offer); err != nil {
		return err
	}
	c.table.merge(theirs, offer.GetById())
	return s.SendProto(c.table.profiles(theirs, offer.GetWanted()))
}

func (c *Cluster) vet(ours, theirs greeting) error {
	err := ours.vet(theirs)
	if errors.Is(err, ErrNameInUse) || errors.Is(err, ErrSuperseded) {
		c.evict(err)
	}
	return err
}

func receiveGreeting(s *wire.Stream) (greeting, error) {
	var g gossippb.Greeting
	if err := s.ReceiveProto(&g); err != nil {
		return greeting{}, err
	}
	return decodeGreeting(&g)
}
