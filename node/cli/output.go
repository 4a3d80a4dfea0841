package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// unsafeRune reports whether a terminal would obey r, where it should show it.
func unsafeRune(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable returns text with those runes written as Go escapes.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unsafeRune(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printJSONText writes JSON and a line end. It escapes the unsafe runes that JSON
// allows in a string, which leaves the value as it is.
func printJSONText(w io.Writer, text []byte) error {
	var b strings.Builder
	for _, r := range string(bytes.TrimSpace(text)) {
		if r > '~' && unsafeRune(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}

func printJSON(w io.Writer, v any) error { return encodeJSON(w, v, "  ") }

// printJSONLine is printJSON for an item of a stream.
func printJSONLine(w io.Writer, v any) error { return encodeJSON(w, v, "") }

func encodeJSON(w io.Writer, v any, indent string) error {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		return err
	}
	return printJSONText(w, text.Bytes())
}

// printTable writes a row for each item, under a header of words.
func printTable[T any](w io.Writer, header string, items []T, row func(T) []any) error {
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(header, " ", "\t") + "\n")
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cell := printable(fmt.Sprint(value))
			if cell == "" {
				cell = "-"
			}
			cells = append(cells, cell)
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

// printList is printJSON for scripts, or printTable for people.
func printList[T any](w io.Writer, asJSON bool, header string, items []T, row func(T) []any) error {
	if asJSON {
		return printJSON(w, append([]T{}, items...))
	}
	return printTable(w, header, items, row)
}

// printSection adds a table, if it has rows.
func (p *program) printSection(header string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	if _, err := fmt.Fprintln(p.stdout); err != nil {
		return err
	}
	return printTable(p.stdout, header, rows, func(row []any) []any { return row })
}
