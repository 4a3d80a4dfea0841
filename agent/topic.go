package agent

import (
	"time"

	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Publish sends a message to every agent that subscribes to a topic, which is words
// joined by dots, such as "orders.eu.paid". Each gets it once, in order with the
// publisher's other messages. With no subscriber it is only counted.
//
// It is a [Context.Multicast], so a slow subscriber pauses the publisher, unless it
// has chosen [KeepLatest].
func (c *Context) Publish(topic string, msg any, options ...SendOption) error {
	if len(options) == 0 {
		return c.at().Publish(topic, msg, nil)
	}
	return c.at().Publish(topic, msg, sendOptions(hosting.SendOptions{}, options))
}

// PublishConfirmed is [Context.Publish] with a [Response] once every copy has been
// handled or has failed, or after timeout. Its Message is a [Gathered], and its Err
// is nil if all were handled. Copies that are late are still delivered.
func (c *Context) PublishConfirmed(topic string, msg any, timeout time.Duration, options ...SendOption) (ID, error) {
	id, err := c.at().Gather(topic, msg, All, sendOptions(hosting.SendOptions{Timeout: timeout, Receipt: true}, options))
	return ID(id), err
}

// All is the number of answers for a survey that wants every subscriber's.
const All = 0

// Survey publishes a question, to which each subscriber may reply. A [Response],
// whose Message is a [Gathered], follows when want of them have, or all have replied
// or failed, or after timeout. Its Err is nil if there are enough answers, which for
// [All] is one. With no subscriber, Survey fails at once with [ErrNoSubscriber].
func (c *Context) Survey(topic string, question any, want int, timeout time.Duration, options ...SendOption) (ID, error) {
	id, err := c.at().Gather(topic, question, want, sendOptions(hosting.SendOptions{Timeout: timeout, HasTimeout: true}, options))
	return ID(id), err
}

// Gathered is what came of a survey, or of a publication that was to be confirmed.
type Gathered struct {
	// Subscribers is how many copies there were.
	Subscribers int
	// Answers and Failed are in the order of their arrival.
	Answers []Answer
	Failed  []Failure
	// Silent are the subscribers from which nothing had come, sorted.
	Silent []string
}

// Answer is one reply to a survey.
type Answer struct {
	From    string
	Message any
}

// Failure is a copy that was not handled, or whose handler failed.
type Failure struct {
	Agent string
	Err   error
}

// Subscribe gives the agent what is published on the topics that match a pattern,
// until it unsubscribes or ends. In a pattern the word "*" stands for any one word,
// and a last word ">" for one or more. A second call replaces the options. Other
// nodes hear of it within moments; see [Context.Announce].
func (c *Context) Subscribe(pattern string, options ...SubscribeOption) error {
	i := hosting.Interest{Sort: agentpb.Interest_PATTERN, Name: pattern}
	for _, option := range options {
		option(&i)
	}
	return c.at().AddInterest(i)
}

// Unsubscribe ends the subscription to exactly that pattern. Copies that are on
// their way still arrive.
func (c *Context) Unsubscribe(pattern string) { c.at().DropInterest(agentpb.Interest_PATTERN, pattern) }

// SubscribeOption changes a subscription.
type SubscribeOption func(*hosting.Interest)

// KeepLatest keeps a subscriber from slowing its publishers. When n of one
// publisher's messages wait for it, the oldest that have not been transmitted are
// dropped, and [Dropped] says so. It does not apply to a topic that the agent also
// subscribes to without it, nor to surveys, confirmed publications and
// [Durable] publishers.
func KeepLatest(n int) SubscribeOption {
	return func(i *hosting.Interest) {
		if i.Amount = n; n == 0 {
			i.Amount = -1 // to be refused
		}
	}
}

// Dropped comes in the place of publications that a subscriber with [KeepLatest]
// has missed. [Context.Sender] is their publisher.
type Dropped struct{ Count int }

// Topic returns the topic on which the present message was published, or "".
func (c *Context) Topic() string { return c.at().Topic() }

// Offer lists the agent as a publisher of a topic, until it retracts that or ends.
// It is for operators to see, and publishing does not need it.
func (c *Context) Offer(topic string) error {
	return c.at().AddInterest(hosting.Interest{Sort: agentpb.Interest_OFFER, Name: topic})
}

// Retract undoes [Context.Offer].
func (c *Context) Retract(topic string) { c.at().DropInterest(agentpb.Interest_OFFER, topic) }

// Topic is a topic whose messages are of one type. It can be a constant, or part of
// an agent's state:
//
//	const Paid agent.Topic[Order] = "orders.paid"
//
// A node checks a topic and finds its subscribers once, and again only when
// subscriptions have changed.
type Topic[T any] string

// Publish is [Context.Publish].
func (t Topic[T]) Publish(c *Context, msg T, options ...SendOption) error {
	return c.Publish(string(t), msg, options...)
}

// Subscribe is [Context.Subscribe].
func (t Topic[T]) Subscribe(c *Context, options ...SubscribeOption) error {
	return c.Subscribe(string(t), options...)
}

// Match returns the present message as a T, if it was published on this topic.
func (t Topic[T]) Match(c *Context, msg any) (T, bool) {
	typed, ok := msg.(T)
	return typed, ok && c.Topic() == string(t)
}
