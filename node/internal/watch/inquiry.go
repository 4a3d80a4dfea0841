package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/names"
)

// longBacklog is the mail that makes a handler slow, even if no sender waits for it.
const longBacklog = 100

// inquiry adds what one agent's details say to an explanation.
type inquiry struct {
	x *Explanation
	*Details
	work Work
}

// next returns the agent that this one waits for, or "" if the explanation is whole.
// The order of the cases is that in which one cause hides the next.
func (q *inquiry) next() string {
	if q.Move != nil {
		q.say(Move, "is moving from %s to %s, and after %v the move is waiting for %s", q.Move.From, q.Move.To, rounded(time.Since(q.Move.Began)), q.Move.WaitsFor)
	}
	switch {
	case q.Handling != nil:
		q.handler()
	case q.Database != "" && q.Status != unreachable:
		q.say(Database, "waits for the database: %s", q.Database)
		q.blame("", q.Node)
	case q.Move != nil:
		q.move()
	case q.Status != running:
		q.notRunning()
	case len(q.Out) > 0 && q.Out[0].Trouble != "" && q.Out[0].To != q.Name:
		return q.sending(q.Out[0])
	case len(q.In) > 0 && slices.Contains([]Cause{Stepper, Aspect, Database, Unreachable}, q.In[0].Trouble):
		c := q.In[0]
		q.say(c.Trouble, "waits for %s from %s", counted(c.Pending, "message"), senderOf(c.From))
		q.underWay(c, c.Node, q.Node)
	case q.Committing && slices.ContainsFunc(q.In, func(c Channel) bool { return c.Quiet >= stalledAfter.Seconds() }):
		q.say(Database, "waits for the database to store its commit")
		q.blame("", q.Node)
	case q.Backlog > 0:
		q.backlog()
	case len(q.Requests) > 0:
		r := q.Requests[0]
		q.say(Reply, "waits for a reply from %s, for up to %v more", r.To, rounded(time.Until(r.Due)))
		return q.follow(r.To)
	case q.gathering != nil:
		q.subscribers()
	case q.flushing:
		q.flush()
	case q.Background > 0:
		q.say(Background, "waits for %s that it runs in the background", counted(q.Background, "function"))
		q.blame(q.Name, q.Node)
	default:
		q.idle()
	}
	return ""
}

func (q *inquiry) say(cause Cause, format string, args ...any) {
	subject := q.Name
	if q.Node != "" {
		subject += " on " + q.Node
	}
	q.x.add(q.Details, cause, subject+" "+fmt.Sprintf(format, args...))
}

func (q *inquiry) blame(agent, node string) { q.x.Culprit, q.x.Node = agent, node }

// follow stops at a node's own agents, which have no details.
func (q *inquiry) follow(agent string) string {
	if node, own := strings.CutPrefix(agent, names.System); own {
		q.blame("", strings.TrimPrefix(node, names.System))
		return ""
	}
	return agent
}

func (q *inquiry) handler() {
	h, mail := q.Handling, ""
	if h.From != "" {
		mail = fmt.Sprintf("; its oldest unfinished message is a %s from %s", cmp.Or(h.Type, "message"), senderOf(h.From))
	}
	if q.Backlog > 1 {
		mail += fmt.Sprintf("; its mailbox has %d", q.Backlog)
	}
	q.say(SlowHandler, "has been in one call of its handler for %v%s", seconds(h.Seconds), mail)
	q.blame(q.Name, q.Node)
}

func (q *inquiry) move() {
	for _, node := range []string{q.Move.To, q.Move.From} {
		if slices.Contains(q.Silent, node) {
			q.x.add(q.Details, Unreachable, "node "+node+" does not answer")
			q.blame("", node)
			return
		}
		if strings.HasPrefix(q.Move.WaitsFor, node+" to ") {
			q.blame("", node)
			return
		}
	}
	q.blame("", q.Node)
}

func (q *inquiry) notRunning() {
	switch {
	case q.Status == unreachable:
		q.say(Unreachable, "cannot be reached: %s", cmp.Or(q.Problem, "its node has restarted"))
		q.blame("", q.Node)
	case q.Problem == noSuchName:
		q.x.add(q.Details, UnknownName, fmt.Sprintf("no agent is named %q, so its mail goes back once the grace for a name is over", q.Name))
		q.blame(q.Name, "")
	case q.Problem == dormant && len(q.In) == 0:
		q.say(Idle, "is not running: %s", dormant)
	case q.Problem == dormant:
		q.say(NotRunning, "has mail, and no node has started it yet")
		q.blame(q.Name, "")
	default:
		q.say(NotRunning, "is not running: %s", q.Problem)
		q.blame(q.Name, q.Node)
	}
}

func (q *inquiry) backlog() {
	awaited := q.x.Cause == FullChannel || q.x.Cause == Stalled
	switch {
	case q.relay:
		q.say(Busy, "is a %s that is holding back %s; its own status says why", q.Kind, counted(q.Backlog, "message"))
		q.blame(q.Name, q.Node)
	case awaited || q.Backlog >= longBacklog:
		q.say(SlowHandler, "handles its mail more slowly than that comes; its mailbox has %d", q.Backlog)
		q.blame(q.Name, q.Node)
	default:
		q.say(Busy, "is handling its mail; its mailbox has %d", q.Backlog)
	}
}

func (q *inquiry) idle() {
	switch {
	case q.work.Ready > 0 && q.work.Consumers == 0:
		q.say(Consumers, "is a queue with %s ready, and no consumer listens to it", counted(q.work.Ready, "message"))
		q.blame(q.Name, q.Node)
	case q.work.Ready > 0:
		q.say(Consumers, "is a queue with %s ready, and waits for its %s to take more", counted(q.work.Ready, "message"), counted(q.work.Consumers, "consumer"))
		q.blame(q.Name, q.Node)
	case q.x.Cause == Reply:
		q.say(Reply, "has no mail left, and has not replied")
		q.blame(q.Name, q.Node)
	case len(q.Timers) > 0:
		q.say(Idle, "is idle: it has no mail, and its next timer is due in %v", rounded(time.Until(q.Timers[0].Due)))
	default:
		q.say(Idle, "is idle: it has no mail, and waits for nothing")
	}
}

// senderOf names a node's gateway as its callers would.
func senderOf(name string) string {
	if node, own := strings.CutPrefix(name, names.System); own {
		return "a caller on " + node
	}
	return name
}

func seconds(s float64) time.Duration { return rounded(time.Duration(s * float64(time.Second))) }

func rounded(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Round(time.Second)
	case d >= time.Second:
		return d.Round(100 * time.Millisecond)
	}
	return max(time.Millisecond, d.Round(time.Millisecond))
}
