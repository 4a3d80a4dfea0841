package observe

import (
	"time"

	"github.com/rove-agents/rove/mts"
)

// SendTime is the attribute that "send-time" gives each message: when it was sent
// by its sender's clock, in UTC and the form [time.RFC3339Nano].
const SendTime = "rove/send-time"

func newSendTime(struct{}, mts.Env) (mts.Aspect, error) {
	return mts.Aspect{Pace: mts.Prompt, SendLink: func(sender mts.Agent, next mts.SendLink) mts.SendLink {
		if sender.Control() {
			return next
		}
		return mts.SendLinkFunc(func(e *mts.Envelope) error {
			e.SetAttribute(SendTime, time.Now().UTC().Format(time.RFC3339Nano))
			return next.Send(e)
		})
	}}, nil
}
