package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

var (
	fileParam   = parameter{name: "name", typ: "string", help: "The file's name, for faults and the history. Its extension gives the format."}
	formatParam = parameter{name: "format", typ: "string", help: "yaml, the default, or json."}
)

// societyRoutes are about the configuration of all nodes at once.
func societyRoutes() []route {
	return []route{
		query("config/types", "The types of configured object, and their attributes", types),
		query("config/schema", "A JSON Schema of society files", schema),
		query("config/export", "The live nodes' trees as one society file", export, formatParam),
		withFile("diff", "What applying a file would do to each node", diff),
		withFile("apply", "Try a file on all nodes and, unless one refuses, apply it", apply, causeParam),
	}
}

func types(context.Context, *node.Node, url.Values) ([]society.Description, error) {
	return society.Describe(), nil
}

func schema(_ context.Context, n *node.Node, _ url.Values) (json.RawMessage, error) {
	return n.Schema()
}

func export(ctx context.Context, n *node.Node, q url.Values) (Export, error) {
	format := cmp.Or(society.Format(q.Get(formatParam.name)), society.YAML)
	if format != society.YAML && format != society.JSON {
		return Export{}, fault.Invalid.New("format: %.60q is neither yaml nor json", format)
	}
	e, err := n.Export(ctx, format)
	return Export{string(e.File), e.Notes, e.Missing}, err
}

// upload is a society file that a request brought.
type upload struct {
	name, cause string
	text        []byte
}

func diff(ctx context.Context, n *node.Node, u upload) ([]node.Outcome, error) {
	return n.Diff(ctx, u.name, u.text)
}

func apply(ctx context.Context, n *node.Node, u upload) ([]node.Outcome, error) {
	return n.Apply(ctx, u.name, u.text, u.cause)
}

func withFile(id, summary string, f func(context.Context, *node.Node, upload) ([]node.Outcome, error), params ...parameter) route {
	return route{
		method: http.MethodPost, path: "config/" + id, id: id, summary: summary, params: append(params, fileParam),
		in: shape{media: fileMedia}, out: shapeOf[[]Outcome](),
		handle: func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
			text, err := readBody(w, r, maxFile)
			if err != nil {
				return nil, err
			}
			q := r.URL.Query()
			outcomes, err := f(ctx, n, upload{cmp.Or(q.Get(fileParam.name), "upload"), q.Get(causeParam.name), text})
			list := make([]Outcome, len(outcomes))
			for i, o := range outcomes {
				list[i] = outcomeOf(o.Node, o.Result, o.Err)
			}
			return list, err
		},
	}
}
