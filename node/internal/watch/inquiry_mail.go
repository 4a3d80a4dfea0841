package watch

import (
	"fmt"
	"time"
)

// sending explains the agent's worst channel, and returns its receiver if the fault may lie there.
func (q *inquiry) sending(c Channel) string {
	mail, to := counted(c.Pending, "message"), senderOf(c.To)
	switch c.Trouble {
	case FullChannel:
		paused := ""
		if q.Paused {
			paused = ", and takes no mail until that shrinks"
		}
		q.say(FullChannel, "has a full channel to %s, with %s of %d bytes%s", to, mail, c.Bytes, paused)
	case Stalled:
		q.say(Stalled, "has waited %v for %s to handle %s", seconds(c.Quiet), to, mail)
	case UnknownName:
		q.say(UnknownName, "has %s for %s", mail, to)
	default:
		q.say(c.Trouble, "has %s for %s", mail, to)
		q.underWay(c, q.Node, c.Node)
		return ""
	}
	return q.follow(c.To)
}

// underWay says what keeps a channel's mail from going from one node to the other.
func (q *inquiry) underWay(c Channel, from, to string) {
	var text string
	switch q.blame("", from); c.Trouble {
	case Stepper:
		text = fmt.Sprintf("the stepper of node %s holds the mail for %s; step or release it", from, c.To)
	case Aspect:
		text = fmt.Sprintf("an aspect of node %s has not passed that mail on in %v", from, seconds(c.Quiet))
	case Database:
		text = fmt.Sprintf("that mail leaves once the database has stored the commit of %s on %s", c.From, from)
	default:
		text = fmt.Sprintf("node %s cannot reach node %s, where %s is", from, to, c.To)
		q.blame("", to)
	}
	q.x.add(q.Details, c.Trouble, text)
}

// subscribers blames nobody, since none of them owes an answer.
func (q *inquiry) subscribers() {
	g, awaited := q.gathering, "answers"
	if g.Receipts {
		awaited = "receipts"
	}
	q.say(Reply, "waits for %s on the topic %s, for up to %v more; it has not heard from %s, first %s",
		awaited, g.Topic, rounded(time.Until(g.Due)), counted(g.Silent, "subscriber"), senderOf(g.First))
}

// flush is for mail that is making progress; any other has been explained.
func (q *inquiry) flush() {
	mail := ""
	if len(q.Out) > 0 {
		mail = fmt.Sprintf("; %s has yet to handle %s", senderOf(q.Out[0].To), counted(q.Out[0].Pending, "message"))
	}
	q.say(Reply, "waits for a flush of what it has sent%s", mail)
}
