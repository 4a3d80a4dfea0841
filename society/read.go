package society

import (
	"bytes"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Limits on a society file. They bound the memory and time that reading takes.
const (
	maxFileBytes = 64 << 20
	maxDepth     = 64
	maxNodes     = 10_000
	maxAgents    = 1_000_000
	// maxWeight bounds a file once aliases, variables and counts are expanded.
	// A value weighs its text, its key and valueWeight.
	maxWeight   = 256 << 20
	valueWeight = 32
)

// read parses a file in any of the formats. An error is a fault that hides the rest.
func read(data []byte, file Source) (*value, error) {
	if len(data) > maxFileBytes {
		return nil, faultAt(file, "the file is larger than %d MiB; declare similar agents with count", maxFileBytes>>20)
	}
	data, err := plainText(data, file)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return scalar(nullValue, "", file.onLine(1)), nil
	}
	var doc *value
	switch formatOf(file.Name, data) {
	case ".json":
		doc, err = readJSON(data, file, maxDepth)
	case ".toml":
		doc, err = readTOML(data, file)
	default:
		doc, err = readYAML(data, file)
	}
	if faults, ok := errors.AsType[Faults](err); ok {
		return nil, append(lookAlikes(data, faults[0].Source), faults...)
	}
	return doc, err
}

// lookAlikes points out a no-break space or a code fence at or just above a syntax
// error. Pasted text is full of them, and the parser's message is about something else.
func lookAlikes(data []byte, at Source) Faults {
	number := 0
	for line := range bytes.Lines(data) {
		switch number++; {
		case number < at.Line-1 || number > at.Line:
		case bytes.HasPrefix(line, []byte("```")):
			return Faults{{at.onLine(number), "this line is a Markdown code fence; remove it"}}
		case bytes.ContainsRune(line, '\u00A0'):
			return Faults{{at.onLine(number), "this line holds a no-break space; type an ordinary one"}}
		}
	}
	return nil
}

// plainText returns data as UTF-8 with no byte-order mark and \n for line ends.
func plainText(data []byte, file Source) ([]byte, error) {
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, faultAt(file, "%v; save the file as UTF-8", err)
		}
	}
	data = bytes.TrimLeft(data, "\uFEFF")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, faultAt(file.onLine(number), "this line is not UTF-8 text; save the file as UTF-8")
		}
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its byte-order mark, or by the zero half of
// a first character that is ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.BigEndian, false
	}
	switch a, b := data[0], data[1]; {
	case a == 0xFF && b == 0xFE, a != 0 && b == 0:
		return unicode.LittleEndian, true
	case a == 0xFE && b == 0xFF, a == 0 && b != 0:
		return unicode.BigEndian, true
	}
	return unicode.BigEndian, false
}

var tomlStart = regexp.MustCompile(`^(\[|[\w."'-]+\s*=)`)

// formatOf goes by the extension, or for a name such as /dev/stdin by the
// first line that is not a comment.
func formatOf(name string, data []byte) string {
	switch ext := strings.ToLower(filepath.Ext(name)); ext {
	case ".json", ".toml", ".yaml", ".yml":
		return ext
	}
	for line := range bytes.Lines(data) {
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0 || line[0] == '#':
			continue
		case line[0] == '{':
			return ".json"
		case tomlStart.Match(line):
			return ".toml"
		}
		break
	}
	return ".yaml"
}

// lineEnds holds the offset of each newline in a text.
type lineEnds []int

func findLineEnds(data []byte) lineEnds {
	var ends lineEnds
	for i, c := range data {
		if c == '\n' {
			ends = append(ends, i)
		}
	}
	return ends
}

// line returns the number of the line that holds the byte at offset.
func (ends lineEnds) line(offset int) int {
	before, _ := slices.BinarySearch(ends, offset)
	return before + 1
}

func tooDeep(at Source) error {
	return faultAt(at, "values are nested more than %d deep; flatten them", maxDepth)
}

const tooHeavyMessage = "aliases, variables and counts expand the file beyond %d MiB; repeat less"

func tooHeavy(at Source) error { return faultAt(at, tooHeavyMessage, maxWeight>>20) }
