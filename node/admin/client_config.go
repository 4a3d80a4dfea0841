package admin

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/society"
)

var methods = map[society.Op]string{
	society.Add: http.MethodPost, society.Replace: http.MethodPut, society.Patch: http.MethodPatch, society.Remove: http.MethodDelete,
}

// Object returns an object of any node's configuration, with its children. The name
// is empty for a type of which there is just one.
func (c *Client) Object(ctx context.Context, node string, t society.Type, name string) (society.Object, error) {
	if err := checkName(t, name); err != nil {
		return society.Object{}, err
	}
	return get[society.Object](ctx, c, pathOf(node, t, name), nil)
}

// Objects lists a node's agents, links, aspects or rules.
func (c *Client) Objects(ctx context.Context, node string, t society.Type) ([]society.Object, error) {
	if _, named := collection(t); !named {
		return nil, fault.Invalid.New("a node has no list of %s", t)
	}
	return get[[]society.Object](ctx, c, pathOf(node, t, ""), nil)
}

// Edit changes any node's configuration. After nil the change is stored, and the outcome
// says if the node has not followed. Errors keep their identity, such as [society.ErrStale].
func (c *Client) Edit(ctx context.Context, node string, e society.Edit) (out Outcome, err error) {
	r := changeRequest(methods[e.Op], pathOf(node, e.Type, e.Name), e.Request, e.Body)
	switch {
	case r.method == "":
		return out, fault.Invalid.New("%q is not an edit", e.Op)
	case e.Op == society.Add:
		r.path = root + pathOf(node, e.Type, "")
		r.query.Set(nameParam.name, e.Name)
	case checkName(e.Type, e.Name) != nil:
		return out, checkName(e.Type, e.Name)
	case e.Op == society.Patch:
		r.media = patchMedia
	}
	if e.Count != 0 {
		r.query.Set(countParam.name, strconv.Itoa(e.Count))
	}
	err = c.call(ctx, r, &out)
	return out, err
}

func checkName(t society.Type, name string) error {
	if _, named := collection(t); named && name == "" {
		return fault.Invalid.New("the %s has no name", t)
	}
	return nil
}

// History returns a node's latest versions, oldest first.
func (c *Client) History(ctx context.Context, node string) ([]society.Revision, error) {
	return get[[]society.Revision](ctx, c, pathOf(node, society.TypeNode, "")+"/history", nil)
}

// Rollback makes a node's tree what it was at a version. It ends as [Client.Edit] does.
func (c *Client) Rollback(ctx context.Context, node string, version uint64, req society.Request) (out Outcome, err error) {
	body, err := marshal(rollbackOrder{version})
	if err == nil {
		err = c.call(ctx, changeRequest(http.MethodPost, pathOf(node, society.TypeNode, "")+"/rollback", req, body), &out)
	}
	return out, err
}

func changeRequest(method, path string, req society.Request, body []byte) request {
	query := url.Values{causeParam.name: {req.Cause}, dryRunParam.name: {strconv.FormatBool(req.DryRun)}}
	return request{method: method, path: root + path, query: query, body: body, ifVersion: req.IfVersion}
}

// Export returns the live nodes' trees as one society file.
func (c *Client) Export(ctx context.Context, format society.Format) (Export, error) {
	return get[Export](ctx, c, "config/export", url.Values{formatParam.name: {string(format)}})
}

// Diff returns what [Client.Apply] would do to each node, or why that node would refuse.
func (c *Client) Diff(ctx context.Context, name string, text []byte) ([]Outcome, error) {
	return c.upload(ctx, "diff", url.Values{fileParam.name: {name}}, text)
}

// Apply makes each node's tree equal to its part of a society file. If one refuses
// its trial, that is the error and nothing changes. Each outcome says how it then went.
func (c *Client) Apply(ctx context.Context, name string, text []byte, cause string) ([]Outcome, error) {
	return c.upload(ctx, "apply", url.Values{fileParam.name: {name}, causeParam.name: {cause}}, text)
}

func (c *Client) upload(ctx context.Context, verb string, query url.Values, text []byte) (out []Outcome, err error) {
	if len(text) > maxFile {
		return nil, fault.TooBig.New("the file is over the limit of %d MiB", maxFile>>20)
	}
	err = c.call(ctx, request{method: http.MethodPost, path: root + "config/" + verb, query: query, body: text, media: fileMedia}, &out)
	return out, err
}
