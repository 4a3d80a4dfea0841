package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/topics"
	"github.com/rove-agents/rove/node"
)

func topicRoutes() []route {
	return []route{
		query("topics", "The society's topics and patterns", listTopics, parameter{name: "pattern", typ: "string", help: "What their names must match."}),
		order("publish", "Publish messages, and wait until every copy is handled", publish).as(keyed),
		order("survey", "Publish a question, and gather the answers", survey).as(limited),
		subscribeRoute().as(limited),
	}
}

// Topic is a [node.Topic].
type Topic struct {
	Name        string   `json:"name"`
	Publishers  []string `json:"publishers"`
	Subscribers []string `json:"subscribers"`
	Published   uint64   `json:"published"`
	Unheard     uint64   `json:"unheard"`
	Dropped     uint64   `json:"dropped"`
	Rate        float64  `json:"rate"`
}

type topicList struct {
	Topics []Topic `json:"topics"`
	// Problems names the nodes that the counts leave out.
	Problems []string `json:"problems,omitempty"`
}

func listTopics(ctx context.Context, n *node.Node, q url.Values) (topicList, error) {
	list, pattern := topicList{Topics: []Topic{}}, ">"
	if q.Has("pattern") {
		pattern = q.Get("pattern")
	}
	if err := topics.CheckPattern(pattern); err != nil {
		return list, fault.Invalid.New("%v", err)
	}
	if err := n.Sync(ctx); err != nil {
		return list, err
	}
	all, err := n.Topics(ctx)
	list.Problems = problemsOf(err)
	var wanted topics.Tree[struct{}]
	wanted.At(pattern)
	for _, t := range all {
		matches := false
		if wanted.Match(t.Name, func(*struct{}) { matches = true }); matches {
			list.Topics = append(list.Topics, Topic{
				t.Name, append([]string{}, t.Publishers...), append([]string{}, t.Subscribers...), t.Published, t.Unheard, t.Dropped, t.Rate,
			})
		}
	}
	return list, nil
}

// Topics lists the society's topics and patterns whose names match a pattern; ">" is
// for all. If it also returns an error, the counts leave out the nodes that that names.
func (c *Client) Topics(ctx context.Context, pattern string) ([]Topic, error) {
	list, err := get[topicList](ctx, c, "topics", url.Values{"pattern": {pattern}})
	if err == nil && len(list.Problems) > 0 {
		err = fault.Unreachable.New("some counts are missing: %s", strings.Join(list.Problems, "; "))
	}
	return list.Topics, err
}

// Survey is a question in JSON for the subscribers to a topic.
type Survey struct {
	Topic string `json:"topic"`
	// Want is how many answers are enough, or 0 to wait for every subscriber's.
	Want int `json:"want,omitempty"`
	// The rest are as in a [Message].
	Type      string          `json:"type"`
	Body      json.RawMessage `json:"body,omitempty"`
	Encrypted bool            `json:"encrypted,omitempty"`
}

// Gathered is an [agent.Gathered].
type Gathered struct {
	Subscribers int          `json:"subscribers"`
	Answers     []Answer     `json:"answers"`
	Failed      []FailedCopy `json:"failed"`
	Silent      []string     `json:"silent"`
	// Error and Class say why there are too few answers, if there are.
	Error string `json:"error,omitempty"`
	Class string `json:"class,omitempty"`
}

// Answer is one reply to a survey.
type Answer struct {
	From string          `json:"from"`
	Body json.RawMessage `json:"body"`
}

func survey(ctx context.Context, n *node.Node, s Survey) (Gathered, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	question, err := n.ParseMessage("", s.Type, s.Body)
	if err == nil {
		err = n.Sync(ctx)
	}
	if err != nil {
		return Gathered{}, err
	}
	got, err := n.Survey(ctx, s.Topic, question, s.Want, sendOptions(s.Encrypted)...)
	if got.Subscribers == 0 {
		return Gathered{}, err
	}
	g := Gathered{Subscribers: got.Subscribers, Answers: []Answer{}, Failed: []FailedCopy{}, Silent: append([]string{}, got.Silent...)}
	for _, a := range got.Answers {
		if text, bad := codec.ToJSON(a.Message); bad == nil {
			g.Answers = append(g.Answers, Answer{a.From, text})
		} else {
			bad = fault.Other.New("%s replied with a %T that has no form in JSON: %v", a.From, a.Message, bad)
			got.Failed, err = append(got.Failed, agent.Failure{Agent: a.From, Err: bad}), errors.Join(err, bad)
		}
	}
	for _, f := range got.Failed {
		g.Failed = append(g.Failed, failedCopy(0, f.Agent, f.Err))
	}
	if err != nil {
		g.Error, g.Class = err.Error(), className(err)
	}
	return g, nil
}

// Survey gathers answers until there are enough or ctx's deadline is near. With too
// few it returns those that came, and an error.
func (c *Client) Survey(ctx context.Context, s Survey) (Gathered, error) {
	if err := checkJSON("the question", s.Body); err != nil {
		return Gathered{}, err
	}
	g, err := post[Gathered](ctx, c, "survey", s)
	if err == nil && g.Error != "" {
		err = failure{Error: g.Error, Class: g.Class}.err()
	}
	return g, err
}
