package cougaar

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// prologBytes is how far into a file its declaration is looked for.
const prologBytes = 64 << 10

var (
	declaration      = regexp.MustCompile(`<\?xml\s[^<>]*\?>`)
	declaredEncoding = regexp.MustCompile(`encoding\s*=\s*["']([^"']*)`)
	lineEnds         = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// decode returns the file as UTF-8, with the same lines and no XML declaration.
// The bytes count for more than the declaration, which editors leave as it was.
func (r *report) decode(data []byte) string {
	wide := wideEncoding(data)
	if wide != nil {
		data, _ = wide.NewDecoder().Bytes(data) // it replaces what it cannot read
	}
	text, marked := strings.CutPrefix(lineEnds.Replace(string(data)), "\ufeff")
	text = strings.TrimRight(text, "\x00\x1a \t\n") // padding, and the end mark of DOS
	declared := ""
	if at := declaration.FindStringIndex(text[:min(len(text), prologBytes)]); at != nil {
		found := text[at[0]:at[1]]
		if m := declaredEncoding.FindStringSubmatch(found); m != nil && wide == nil && !marked {
			declared = m[1]
		}
		text = text[:at[0]] + strings.Repeat("\n", strings.Count(found, "\n")) + text[at[1]:]
	}
	return r.recode(text, declared)
}

// wideEncoding knows UTF-16 and UTF-32 by their mark, or by the zeros of an ASCII character.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	switch {
	case data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case data[0] == 0 && data[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case data[1] == 0 || bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0 || bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

func (r *report) recode(text, declared string) string {
	first := strings.IndexFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
	if first < 0 {
		return text
	}
	line := lineOf(text, first)
	claimsUnicode := declared == "" || strings.HasPrefix(strings.ToLower(declared), "utf")
	if utf8.ValidString(text) {
		if !claimsUnicode {
			r.note(&r.head, line, "the file declares %.40q but holds UTF-8, and was read as UTF-8", declared)
		}
		return text
	}
	enc, err := htmlindex.Get(declared)
	if err != nil { // Java writes ISO8859_1
		enc, err = htmlindex.Get(strings.ReplaceAll(declared, "_", "-"))
	}
	switch {
	case claimsUnicode:
		enc = charmap.Windows1252
		r.note(&r.head, line, "the file is not UTF-8, and was read as Windows-1252; if that is wrong, declare its encoding")
	case err != nil:
		r.refuse(1, "the encoding %.40q is not known; save the file as UTF-8", declared)
		return ""
	}
	text, _ = enc.NewDecoder().String(text) // it replaces what it cannot read
	return text
}

func lineOf(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
