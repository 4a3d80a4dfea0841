package admin

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

const nodePath = "config/nodes/{node}"

// collection returns the path segment under which a node has the objects of a
// type, and whether they have names there.
func collection(t society.Type) (segment string, named bool) {
	if t == society.TypeNode {
		return "", false
	}
	for _, d := range society.Describe() {
		if d.Type == t && d.NamedBy != "" && t != society.TypeSociety {
			return "/" + string(t) + "s", true
		}
	}
	return "/" + url.PathEscape(string(t)), false
}

// pathOf returns the path of an object below root or, with no name, of its collection.
func pathOf(node string, t society.Type, name string) string {
	segment, named := collection(t)
	if named && name != "" {
		segment += "/" + escapeSegment(name)
	}
	return "config/nodes/" + escapeSegment(node) + segment
}

// escapeSegment also keeps the names "." and ".." from being cleaned away.
func escapeSegment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// treeRoutes makes resources of every type that package society describes.
func treeRoutes() (all []route) {
	for _, d := range society.Describe() {
		t, noun := d.Type, string(d.Type)
		segment, named := collection(t)
		path := nodePath + segment
		attributes := shape{media: jsonMedia, attributes: t}
		edit := func(method, path string, op society.Op, summary string, in shape) route {
			rt := route{
				method: method, path: path, id: string(op) + "-" + noun, summary: summary, params: changeParams,
				in: in, out: shapeOf[Outcome](), tagged: true, creates: named && (op == society.Add || op == society.Replace),
				handle: editObject(op, t),
			}
			if t == society.TypeAgent {
				rt.params = append(slices.Clip(rt.params), countParam)
			}
			if op == society.Add {
				rt.params = append(slices.Clip(rt.params), nameParam)
			}
			return rt
		}
		if named {
			all = append(all, route{
				method: http.MethodGet, path: path, id: "list-" + noun + "s", summary: "The node's " + noun + "s",
				out: shape{jsonMedia, reflect.TypeFor[[]society.Object](), t}, tagged: true, handle: listObjects(t),
			}, edit(http.MethodPost, path, society.Add, "Add the "+noun, attributes))
			path += "/{name...}" // so a name's slashes need no escape
		}
		get := route{
			method: http.MethodGet, path: path, id: "read-" + noun, summary: "The " + noun + ", with any children",
			out: shape{jsonMedia, reflect.TypeFor[society.Object](), t}, tagged: true, handle: getObject(t),
		}
		if t == society.TypeSociety { // it changes only with a file, at a start
			get.out.attributes = ""
			all = append(all, get)
			continue
		}
		all = append(all, get,
			edit(http.MethodPut, path, society.Replace, "Set all attributes of the "+noun, attributes),
			edit(http.MethodPatch, path, society.Patch, "Set some attributes of the "+noun+"; null unsets one", shape{media: patchMedia}))
		if t != society.TypeNode {
			all = append(all, edit(http.MethodDelete, path, society.Remove, "Remove the "+noun, shape{}))
		}
	}
	return append(all, route{
		method: http.MethodGet, path: nodePath + "/history", id: "list-versions", summary: "The node's latest versions, oldest first",
		out: shapeOf[[]society.Revision](), handle: history,
	}, route{
		method: http.MethodPost, path: nodePath + "/rollback", id: "rollback", summary: "Make the node's tree what it was at a version",
		params: changeParams, in: shapeOf[rollbackOrder](), out: shapeOf[Outcome](), tagged: true, handle: rollback,
	})
}

func getObject(t society.Type) handler {
	return func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
		o, err := n.Configuration(r.PathValue("node")).Get(ctx, t, r.PathValue("name"))
		if err == nil {
			w.Header().Set("ETag", etag(o.Version))
		}
		return o, err
	}
}

func listObjects(t society.Type) handler {
	return func(ctx context.Context, n *node.Node, w http.ResponseWriter, r *http.Request) (any, error) {
		objects, version, err := n.Configuration(r.PathValue("node")).List(ctx, t)
		if err == nil {
			w.Header().Set("ETag", etag(version))
		}
		return append([]society.Object{}, objects...), err
	}
}

func history(ctx context.Context, n *node.Node, _ http.ResponseWriter, r *http.Request) (any, error) {
	revisions, err := n.Configuration(r.PathValue("node")).History(ctx)
	return append([]society.Revision{}, revisions...), err
}
