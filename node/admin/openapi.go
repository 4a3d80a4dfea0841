package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/rove-agents/rove/node"
)

const ownRoutes = "Links and aspects add routes of their own below " + root + "links/{type}/ and " + root + "aspects/{type}/, which are not listed here. They take the parameter node too."

// object is a part of the description.
type object = map[string]any

var (
	wildcard  = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)
	separator = regexp.MustCompile(`\W+.`)
)

// describe returns the OpenAPI description. It has the parameters of the node's own kinds.
func describe(_ context.Context, n *node.Node, _ url.Values) (json.RawMessage, error) {
	file, err := n.Schema()
	if err != nil {
		return nil, err
	}
	s, err := newSchemas(file)
	if err != nil {
		return nil, err
	}
	failed := s.response("Why the request failed", shapeOf[failure]())
	paths := map[string]object{readyPath: {"get": object{
		"operationId": "getReady", "summary": "Whether the node runs", "security": []object{},
		"responses": object{"200": s.response("It has started its agents", shapeOf[string]()), "default": failed},
	}}}
	paths[healthPath] = object{"get": object{
		"operationId": "getHealth", "summary": "Whether the node is starting or alive, and so needs no restart", "security": []object{},
		"responses": object{"200": s.response("It is not stuck", shapeOf[string]()), "default": failed},
	}}
	paths[metricsPath] = object{"get": object{
		"operationId": "getMetrics", "summary": "This node's metrics, for Prometheus",
		"responses": object{"200": object{"description": "Its own, and those of its links and aspects", "content": object{"text/plain": object{}}}, "default": failed},
	}}
	for _, rt := range routes() {
		path := root + wildcard.ReplaceAllString(rt.path, "{$1}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(rt.method)] = s.operation(rt, failed)
	}
	return marshal(object{
		"openapi":  "3.1.0",
		"info":     object{"title": "Rove admin API", "version": "1", "description": ownRoutes},
		"paths":    paths,
		"security": []object{{"secret": []string{}}, {}},
		"components": object{
			"schemas":         s,
			"securitySchemes": object{"secret": object{"type": "http", "scheme": "bearer", "description": "The society's secret, if it has one."}},
		},
	})
}

func (s schemas) operation(rt route, failed object) object {
	text := object{"type": "string"}
	var params []object
	for _, match := range wildcard.FindAllStringSubmatch(rt.path, -1) {
		params = append(params, object{"name": match[1], "in": "path", "required": true, "schema": text})
	}
	for _, p := range append([]parameter{timeoutParam}, rt.params...) {
		params = append(params, object{"name": p.name, "in": "query", "required": p.required, "description": p.help, "schema": object{"type": p.typ}})
	}
	success := func(description string, headers ...string) object {
		response, described := s.response(description, rt.out), object{}
		if rt.tagged {
			headers = append(headers, "ETag")
		}
		for _, name := range headers {
			described[name] = object{"schema": text}
			response["headers"] = described
		}
		return response
	}
	responses := object{"200": success("Done"), "default": failed}
	refusal := func(status, description string) { responses[status] = s.response(description, shapeOf[failure]()) }
	if rt.traffic != 0 {
		refusal("413", "The request or its message is too large")
		refusal("429", "The node or the receiver is at a limit; try again after Retry-After")
	}
	if rt.traffic == keyed {
		params = append(params, object{"name": keyHeader, "in": "header", "description": "A repeat with this key gets the first answer, and has no effect.", "schema": text})
		responses["200"] = success("Done", replayHeader)
	}
	if rt.creates {
		responses["201"] = success("Added", "Location")
	}
	if rt.tagged {
		refusal("404", "There is no such node, object or version")
	}
	if rt.tagged && rt.method != http.MethodGet {
		params = append(params, object{"name": "If-Match", "in": "header", "description": "The ETag that the resource must still have.", "schema": text})
		responses["202"] = success("Stored, but the running node has not followed", "Location")
		refusal("409", "The object exists or is referred to, or the node cannot make the change")
		refusal("412", "If-Match is out of date")
		refusal("422", "The configuration would not be valid")
	}
	id := separator.ReplaceAllStringFunc(rt.id, func(found string) string { return strings.ToUpper(found[len(found)-1:]) })
	op := object{"operationId": id, "summary": rt.summary, "parameters": params, "responses": responses}
	if rt.in.media != "" {
		op["requestBody"] = object{"content": s.content(rt.in)}
	}
	return op
}

func (s schemas) response(description string, body shape) object {
	return object{"description": description, "content": s.content(body)}
}
