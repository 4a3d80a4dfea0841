// Package topics has the syntax of topics and patterns, and finds the patterns that
// match a topic.
//
// A topic is words joined by dots. In a pattern, the word "*" stands for any one
// word, and a last word ">" for one or more.
package topics

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of a topic or a pattern.
const (
	maxBytes = 512
	maxWords = 32
)

const anyWord, anyRest = "*", ">"

// Check says why text is not a topic, or returns nil.
func Check(text string) error {
	if err := check(text, false); err != nil {
		return fmt.Errorf("topic %.80q %w", text, err)
	}
	return nil
}

// CheckPattern says why text is not a pattern, or returns nil.
func CheckPattern(text string) error {
	if err := check(text, true); err != nil {
		return fmt.Errorf("pattern %.80q %w", text, err)
	}
	return nil
}

func check(text string, pattern bool) error {
	switch {
	case len(text) > maxBytes:
		return fmt.Errorf("has %d bytes; the limit is %d", len(text), maxBytes)
	case !utf8.ValidString(text):
		return errors.New("is not valid UTF-8")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) }):
		return errors.New("holds a space or a control character")
	}
	left := strings.Count(text, ".") + 1
	if left > maxWords {
		return fmt.Errorf("has %d words; the limit is %d", left, maxWords)
	}
	for word := range strings.SplitSeq(text, ".") {
		switch left--; {
		case word == "":
			return errors.New("has an empty word")
		case !strings.ContainsAny(word, anyWord+anyRest):
		case !pattern:
			return errors.New("has * or >, which only a subscription may")
		case word != anyWord && word != anyRest:
			return errors.New("has * or > within a word; each stands between dots")
		case word == anyRest && left > 0:
			return errors.New("goes on after >")
		}
	}
	return nil
}

// Tree has a value for each of its patterns. The zero Tree is empty.
type Tree[V any] struct {
	next  map[string]*Tree[V]
	value *V
}

// At returns a pattern's value, which it adds if need be.
func (t *Tree[V]) At(pattern string) *V {
	for word := range strings.SplitSeq(pattern, ".") {
		if t.next[word] == nil {
			if t.next == nil {
				t.next = map[string]*Tree[V]{}
			}
			t.next[word] = new(Tree[V])
		}
		t = t.next[word]
	}
	if t.value == nil {
		t.value = new(V)
	}
	return t.value
}

// Delete removes a pattern.
func (t *Tree[V]) Delete(pattern string) {
	word, rest, more := strings.Cut(pattern, ".")
	child := t.next[word]
	switch {
	case child == nil:
		return
	case more:
		child.Delete(rest)
	default:
		child.value = nil
	}
	if child.value == nil && len(child.next) == 0 {
		delete(t.next, word)
	}
}

// Match calls f with the value of each pattern that matches a topic. It looks only
// at patterns that match the topic's beginning.
func (t *Tree[V]) Match(topic string, f func(*V)) {
	if child := t.next[anyRest]; child != nil && child.value != nil {
		f(child.value)
	}
	word, rest, more := strings.Cut(topic, ".")
	for _, child := range [...]*Tree[V]{t.next[word], t.next[anyWord]} {
		switch {
		case child == nil:
		case more:
			child.Match(rest, f)
		case child.value != nil:
			f(child.value)
		}
	}
}
