package codec

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// More first bytes of CBOR items, and the bits that give an item's major type.
const (
	cborBytes, cborArray, cborTag, cborNull = 0x40, 0x80, 0xc0, 0xf6
	cborBig, cborBigNegative, cborMajor     = 0xc2, 0xc3, 0xe0
)

// maxShown is how deeply the JSON nests, well within what encoding/json reads.
const maxShown = 1000

// transcribe turns a CBOR item into JSON, whatever it holds. A state is at
// depth 0, and its fields at 1.
func transcribe(data []byte, depth int) ([]byte, error) {
	if err := decMode.Wellformed(data); err != nil {
		return nil, err
	}
	t := transcriber{in: data}
	t.item(depth)
	return t.out, nil
}

// transcriber reads only CBOR that is known to be well formed.
type transcriber struct{ in, out []byte }

func (t *transcriber) item(depth int) {
	first, n, rest, definite := cutHead(t.in)
	switch major := first & cborMajor; {
	case !definite || depth > maxShown:
		t.out = appendString(t.out, describe(t.take()))
	case major == cborArray, major == cborMap:
		t.in = rest
		t.collection(major == cborMap, n, depth+1)
	case depth == 1 && bytes.HasPrefix(t.in, messageTag):
		t.out = append(t.out, messageJSON(t.take())...)
	case major == cborTag && first != cborBig && first != cborBigNegative:
		t.in = rest
		t.item(depth + 1)
	default:
		t.out = append(t.out, scalarJSON(t.take())...)
	}
}

func (t *transcriber) collection(keyed bool, n uint64, depth int) {
	brackets := "[]"
	if keyed {
		brackets = "{}"
	}
	t.out = append(t.out, brackets[0])
	for i := range n {
		if i > 0 {
			t.out = append(t.out, ',')
		}
		if keyed {
			key := t.take()
			if first, _, text, ok := cutHead(key); ok && first&cborMajor == cborText {
				t.out = appendString(t.out, string(text))
			} else {
				t.out = appendString(t.out, describe(key))
			}
			t.out = append(t.out, ':')
		}
		t.item(depth)
	}
	t.out = append(t.out, brackets[1])
}

// take cuts off the next item.
func (t *transcriber) take() []byte {
	rest, _ := decMode.UnmarshalFirst(t.in, new(skipped)) // it fails only on what is not well formed
	item := t.in[:len(t.in)-len(rest)]
	t.in = rest
	return item
}

type skipped struct{}

func (*skipped) UnmarshalCBOR([]byte) error { return nil }

func scalarJSON(item []byte) []byte {
	var value any
	err := decMode.Unmarshal(item, &value)
	switch v := value.(type) {
	case big.Int:
		value = &v
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			value = fmt.Sprint(v)
		} else if item[0] == cborFloat32 {
			value = float32(v)
		}
	}
	text, jsonErr := plainJSON(value)
	if err != nil || jsonErr != nil {
		return appendString(nil, describe(item))
	}
	return text
}

// messageJSON shows a [savedMessage] by protojson, if this build has its type.
func messageJSON(item []byte) []byte {
	var saved savedMessage
	if decMode.Unmarshal(item[len(messageTag):], &saved) != nil {
		return appendString(nil, describe(item))
	}
	if t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(saved.Name)); err == nil {
		if m := t.New().Interface(); proto.Unmarshal(saved.Data, m) == nil {
			if text, err := ToJSON(m); err == nil {
				return text
			}
		}
	}
	text, _ := plainJSON(map[string]any{"@type": saved.Name, "base64": saved.Data})
	return text
}

// describe returns an item in CBOR's own notation, or failing that in hex.
func describe(item []byte) string {
	if text, err := cbor.Diagnose(item); err == nil {
		return text
	}
	return hex.EncodeToString(item)
}
