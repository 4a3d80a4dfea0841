package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// supervisor keeps track of the processes of "up".
type supervisor struct {
	*program
	children []*child
	events   chan event
	waiters  sync.WaitGroup
	output   sync.Mutex
}

func newSupervisor(p *program, nodes int) *supervisor {
	// With room for all that a child says, its output flows while nobody listens.
	return &supervisor{program: p, events: make(chan event, 4*nodes)}
}

// next waits for an event, and returns its child if it was that child's end.
func (s *supervisor) next(ctx context.Context) (ended *child, err error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case e := <-s.events:
		c := e.child
		switch {
		case e.exited:
			if c.exited = true; c.failure == "" && e.status != nil {
				c.failure = fmt.Sprintf("node %s died: %v", c.name, e.status)
			}
			return c, nil
		case e.Failure != "":
			c.failure = e.Failure
		case e.Met:
			c.met = true
		default:
			c.gossip, c.admin = e.Gossip, e.Admin
		}
		return nil, nil
	}
}

// lagging returns the first child that is not done, or nil.
func (s *supervisor) lagging(done func(*child) bool) *child {
	if i := slices.IndexFunc(s.children, func(c *child) bool { return !done(c) }); i >= 0 {
		return s.children[i]
	}
	return nil
}

func hasStarted(c *child) bool { return c.admin != "" }
func hasMet(c *child) bool     { return c.met }
func hasExited(c *child) bool  { return c.exited }

// await waits until every child has come so far in its start. None may end meanwhile.
func (s *supervisor) await(ctx context.Context, done func(*child) bool) error {
	for s.lagging(done) != nil {
		switch c, err := s.next(ctx); {
		case err != nil:
			return err
		case c != nil && c.failure != "":
			return errors.New(c.failure)
		case c != nil:
			return fmt.Errorf("node %s ended before all were ready", c.name)
		}
	}
	return nil
}

// watch reports the children that end, until ctx does or none is left. It fails
// if none is left and the last one died.
func (s *supervisor) watch(ctx context.Context) error {
	for ctx.Err() == nil {
		c, _ := s.next(ctx)
		switch last := s.lagging(hasExited) == nil; {
		case c == nil:
		case last && c.failure != "":
			return errors.New(c.failure)
		case last:
			s.note("node %s has left, and was the last", c.name)
			return nil
		case c.failure != "":
			s.note("%s; the others carry on", c.failure)
		default:
			s.note("node %s has left; the others carry on", c.name)
		}
	}
	return nil
}

// dismiss shuts all children down at once, and kills those that are too slow or
// that abort catches. On return none is left.
func (s *supervisor) dismiss(abort context.Context) {
	for _, c := range s.children {
		_ = c.lifeline.Close() // it is closed already if the child has ended
	}
	ctx, cancel := context.WithTimeout(abort, shutdownTime+answerTime+flushTime+time.Second)
	defer cancel()
	for s.lagging(hasExited) != nil && ctx.Err() == nil {
		if c, _ := s.next(ctx); c != nil && c.failure != "" && c.met {
			s.note("%s", c.failure)
		}
	}
	for _, c := range s.children {
		if !c.exited && c.process.Kill() == nil && abort.Err() == nil {
			s.note("node %s did not stop in time, and was killed", c.name)
		}
	}
	s.waiters.Wait()
}
