package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// maxBody is just over what the API takes for an object, so that the node says so.
const maxBody = 1<<20 + 1

// textMaps are the attributes whose own keys may hold dots.
var textMaps = []string{"labels", "requires"}

func isMap(arg string) bool { return strings.HasPrefix(strings.TrimSpace(arg), "{") }

// isAttributes tells an object's attributes from its name.
func isAttributes(arg string) bool { return arg == "-" || isMap(arg) || strings.Contains(arg, "=") }

// bodyOf returns the attributes in a map, in standard input, or in pairs whose keys are dotted paths.
func bodyOf(args []string) ([]byte, error) {
	switch {
	case len(args) == 1 && args[0] == "-":
		return io.ReadAll(io.LimitReader(os.Stdin, maxBody))
	case len(args) == 1 && isMap(args[0]):
		return []byte(args[0]), nil
	}
	texts, err := pairsOf(args)
	if err != nil {
		return nil, err
	}
	body := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(texts)) { // so a key comes before those inside it
		path := strings.Split(key, ".")
		if slices.Contains(textMaps, strings.ToLower(path[0])) {
			path = strings.SplitN(key, ".", 2)
		}
		if slices.Contains(path, "") {
			return nil, fmt.Errorf("the key %.60q has an empty part", key)
		}
		within := body
		for _, part := range path[:len(path)-1] {
			if within[part] == nil {
				within[part] = map[string]any{}
			}
			var ok bool
			if within, ok = within[part].(map[string]any); !ok {
				return nil, fmt.Errorf("%.60q is given both whole and by its part %.60q", part, key)
			}
		}
		within[path[len(path)-1]] = valueOf(texts[key])
	}
	return json.Marshal(body)
}

// valueOf takes what is not JSON for text.
func valueOf(text string) json.RawMessage {
	if json.Valid([]byte(text)) && text == strings.TrimSpace(text) {
		return json.RawMessage(text)
	}
	return quoted(text)
}
