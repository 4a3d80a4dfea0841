package admin

import (
	"context"
	"net/url"

	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/node"
)

func pipelines(ctx context.Context, n *node.Node, query url.Values) ([]pipeline.Status, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if err := n.Sync(ctx); err != nil {
		return nil, err
	}
	if name := query.Get("pipeline"); name != "" {
		status, err := n.Pipeline(ctx, name)
		return []pipeline.Status{status}, err
	}
	return n.Pipelines(ctx), nil
}

// Pipelines returns the status of a pipeline or, for no name, of all the society's.
func (c *Client) Pipelines(ctx context.Context, name string) ([]pipeline.Status, error) {
	query := url.Values{}
	if name != "" {
		query.Set("pipeline", name)
	}
	return get[[]pipeline.Status](ctx, c, "pipelines", query)
}
