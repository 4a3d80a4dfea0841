package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

var (
	causeParam   = parameter{name: "cause", typ: "string", help: "A note for the history."}
	dryRunParam  = parameter{name: "dry_run", typ: "boolean", help: "Try the change and report it, but do not make it."}
	countParam   = parameter{name: "count", typ: "integer", help: "Edit the agents NAME-0, NAME-1 and so on, this many, as one change."}
	nameParam    = parameter{name: "name", typ: "string", help: "The object's name, unless the body has it."}
	changeParams = []parameter{causeParam, dryRunParam}
)

func editObject(op society.Op, t society.Type) handler {
	return func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (_ any, err error) {
		q := r.URL.Query()
		e := society.Edit{Op: op, Type: t, Name: cmp.Or(r.PathValue("name"), q.Get(nameParam.name))}
		if q.Has(countParam.name) {
			if e.Count, err = strconv.Atoi(q.Get(countParam.name)); err != nil || e.Count < 1 {
				return nil, fault.Invalid.New("count: %.60q is not a number above zero", q.Get(countParam.name))
			}
		}
		if op != society.Remove {
			if e.Body, err = readBody(w, r, maxBody); err != nil {
				return nil, err
			}
		}
		c := n.Configuration(r.PathValue("node"))
		e.Request, err = requestOf(r, func() (society.Object, error) {
			if op == society.Add || e.Count > 0 {
				return c.Get(ctx, society.TypeNode, "")
			}
			return c.Get(ctx, t, e.Name)
		})
		if err != nil {
			return nil, err
		}
		result, err := c.Edit(ctx, e)
		return changed(w, r.PathValue("node"), e.Request, result, err)
	}
}

func rollback(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
	var o rollbackOrder
	if err := decode(http.MaxBytesReader(w, r.Body, maxBody), &o); err != nil {
		return nil, err
	}
	c := n.Configuration(r.PathValue("node"))
	req, err := requestOf(r, func() (society.Object, error) { return c.Get(ctx, society.TypeNode, "") })
	if err != nil {
		return nil, err
	}
	result, err := c.Rollback(ctx, o.Version, req)
	return changed(w, r.PathValue("node"), req, result, err)
}

// changed answers 201 for a new object, and 202 for a change that is stored but not followed.
func changed(w http.ResponseWriter, node string, req society.Request, result society.Result, err error) (any, error) {
	if err != nil && !errors.Is(err, society.ErrNotFollowed) {
		return nil, err
	}
	answer := reply{http.StatusOK, outcomeOf(node, result, err)}
	if o := result.Object; o != nil && !req.DryRun {
		w.Header().Set("ETag", etag(o.Version))
		if result.Created {
			w.Header().Set("Location", root+pathOf(node, o.Type, o.Name))
		}
	}
	if err != nil {
		answer.status = http.StatusAccepted
	} else if result.Created && !req.DryRun {
		answer.status = http.StatusCreated
	}
	return answer, nil
}

func outcomeOf(node string, result society.Result, err error) Outcome {
	o := Outcome{Node: node, Result: result}
	if err != nil {
		o.Error = err.Error()
	}
	return o
}

// requestOf reads what every change takes. current gets what If-Match is about.
func requestOf(r *http.Request, current func() (society.Object, error)) (req society.Request, err error) {
	q := r.URL.Query()
	if req.Cause = q.Get(causeParam.name); q.Has(dryRunParam.name) {
		if req.DryRun, err = params.Bool(q.Get(dryRunParam.name)); err != nil {
			return req, fault.Invalid.New("dry_run: %v", err)
		}
	}
	if r.Header.Get("If-None-Match") != "" {
		return req, fault.Invalid.New("a change takes no If-None-Match; POST adds an object only if it is new")
	}
	if given := r.Header.Values("If-Match"); given != nil {
		req.IfVersion, err = matchedVersion(strings.Split(strings.Join(given, ","), ","), current)
	}
	return req, err
}

func etag(version uint64) string { return `"` + strconv.FormatUint(version, 10) + `"` }

// matchedVersion turns the tags of If-Match into the one version that the store is to insist on.
func matchedVersion(tags []string, current func() (society.Object, error)) (uint64, error) {
	for i := range tags {
		tags[i] = strings.TrimSpace(tags[i])
		if tag := strings.TrimPrefix(tags[i], "W/"); tags[i] != "*" && (len(tag) < 2 || tag[0] != '"' || tag[len(tag)-1] != '"') {
			return 0, fault.Invalid.New(`If-Match: %.60q is not a tag; write it with its quotes, as in "7"`, tags[i])
		}
	}
	if version, _ := strconv.ParseUint(strings.Trim(tags[0], `"`), 10, 64); len(tags) == 1 && version > 0 && etag(version) == tags[0] {
		return version, nil
	}
	switch o, err := current(); {
	case errors.Is(err, society.ErrNotFound):
		return 0, classified{society.ErrStale, "If-Match: " + err.Error()}
	case err != nil, slices.Contains(tags, "*"):
		return 0, err
	case !slices.Contains(tags, etag(o.Version)):
		return 0, classified{society.ErrStale, "If-Match: the tag of " + o.ID + " is " + etag(o.Version)}
	default:
		return o.Version, nil
	}
}
