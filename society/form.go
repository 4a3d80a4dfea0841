package society

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/suggest"
)

type shape uint8

const (
	oneText shape = iota
	onOff
	textList // a list, or one text with commas
	textMap  // users' keys to text
	document // a map of anything, checked against a Go type
)

// form is the type of an attribute's value.
type form struct {
	name   string
	bounds string
	shape  shape
	commas bool // a list stands for one text with commas
	number bool // JSON has it with no quotes
	whole  bool // one text of a textList is one item
	check  func(text string) error
	schema jsonMap // what an editor can check of one value; if nil, any scalar passes
}

const (
	durationPattern = `^\+?( *(\d+\.?\d*|\.\d+) *(ns|us|µs|μs|ms|s|m|h) *)+$`
	switchPattern   = `^(true|True|TRUE|yes|Yes|YES|on|On|ON|false|False|FALSE|no|No|NO|off|Off|OFF)$`
)

var (
	durationSchema = matching(durationPattern)
	switchSchema   = jsonMap{"type": []string{"boolean", "string"}, "pattern": switchPattern}
	sizeSchema     = matching(`^\d+(\.\d+)? ?([KkMmGgTt][Ii]?)?[Bb]$`)
	addressSchema  = matching(`^(\[[^\]]+\]|[^:/ ]*):\d{1,5}$`)

	textForm   = form{name: "text"}
	secretForm = form{
		name: "text or list", bounds: fmt.Sprintf("from %d bytes", keyring.MinSecret), commas: true, check: checkSecrets,
		schema: jsonMap{"type": []string{"string", "number", "array"}, "minLength": len(mask), "maxItems": keyring.MaxSecrets},
	}
	pathForm        = form{name: "path", check: checkPath}
	pathsForm       = form{name: "paths", shape: textList, whole: true, check: checkPath}
	mtsForm         = oneOf(fullMTS, singleNode)
	labelsForm      = form{name: "map of text", shape: textMap}
	documentForm    = form{name: "map", shape: document}
	switchForm      = form{name: "true or false", shape: onOff, check: errorOf(params.Bool), schema: switchSchema}
	durationForm    = form{name: "duration", bounds: "above 0", check: checkDuration, schema: durationSchema}
	idleForm        = form{name: "duration", bounds: "from " + minIdle.String(), check: checkIdle, schema: durationSchema}
	sizeForm        = form{name: "size", bounds: "1B to 1TiB", check: errorOf(params.Bytes), schema: sizeSchema}
	messageSizeForm = form{name: "size", bounds: "1B to 512MiB", check: checkMessageSize, schema: sizeSchema}
	addressForm     = form{name: "address", check: errorOf(parseAddress), schema: addressSchema}
	advertisedForm  = form{name: "address", bounds: "no wildcard", check: checkAdvertised, schema: addressSchema}
	seedsForm       = form{name: "addresses", bounds: "no wildcard or port 0", shape: textList, check: checkSeed}
	databaseForm    = form{name: "URL", check: checkDatabase, schema: matching(`^postgres(ql)?://`)}
	prefixForm      = nameForm(names.CheckAgent, names.MaxAgent-1).checkedBy(checkPrefix)
	laneForm        = form{
		name: "number", bounds: fmt.Sprint("1 to ", maxLane), number: true, check: errorOf(parseLane),
		schema: jsonMap{"type": []string{"integer", "string"}, "minimum": 1, "maximum": maxLane, "pattern": `^\d`},
	}
	countForm = form{
		name: "number", bounds: fmt.Sprint("0 to ", maxAgents), check: errorOf(parseCount),
		schema: jsonMap{"type": []string{"integer", "string"}, "minimum": 0, "maximum": maxAgents, "pattern": `^\d`},
	}
)

func nameForm(check func(string) error, longest int) form {
	return form{
		name: "name", bounds: fmt.Sprintf("up to %d bytes", longest), check: nameCheck(check),
		schema: jsonMap{"type": scalarTypes, "maxLength": longest, "pattern": `^[^@ ]`},
	}
}

// items returns the texts of a textList. v may be nil.
func (f form) items(v *value) []string {
	switch {
	case !f.whole || v == nil:
		return pieces(v)
	case v.isScalar():
		return []string{v.text}
	}
	return v.texts()
}

func (f form) checkedBy(check func(string) error) form {
	f.check = check
	return f
}

func oneOf(words ...string) form {
	return form{name: "word", bounds: strings.Join(words, ", "), schema: jsonMap{"enum": words}, check: func(text string) error {
		if slices.Contains(words, text) {
			return nil
		}
		return fmt.Errorf("%.60q is not known; %s", text, suggest.Hint(text, words))
	}}
}
