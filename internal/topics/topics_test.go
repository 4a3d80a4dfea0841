package topics

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSyntax(t *testing.T) {
	for text, want := range map[string][2]string{ // what a topic and a pattern are refused for
		"a": {}, "größe.1-2/x": {}, "a.*.b": {"only a subscription"}, "a.>": {"only a subscription"}, ">": {"only a subscription"},
		"": {"empty", "empty"}, "a..b": {"empty", "empty"}, "a.": {"empty", "empty"}, "a b": {"space", "space"}, "\xff": {"UTF-8", "UTF-8"},
		"a*": {"only a subscription", "within a word"}, ">.a": {"only a subscription", "after >"},
		strings.Repeat("a", 513): {"512", "512"}, strings.Repeat("a.", 32) + "a": {"33 words", "33 words"},
	} {
		for i, err := range []error{Check(text), CheckPattern(text)} {
			if (err == nil) != (want[i] == "") || err != nil && !strings.Contains(err.Error(), want[i]) {
				t.Errorf("%.20q: got %v, want %q", text, err, want[i])
			}
		}
	}
}

func matches(pattern, topic string) bool {
	expr := strings.NewReplacer(`\*`, `[^.]+`, ">", ".+").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile("^" + expr + "$").MatchString(topic)
}

func matching(tree *Tree[string], topic string) (found []string) {
	tree.Match(topic, func(pattern *string) { found = append(found, *pattern) })
	slices.Sort(found)
	return found
}

func TestATreeMatchesAsItsPatternsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	random := func(words ...string) string {
		var chosen []string
		for range 1 + r.IntN(3) {
			chosen = append(chosen, words[r.IntN(len(words))])
		}
		return strings.Join(chosen, ".")
	}
	var tree Tree[string]
	var patterns []string
	for range 500 {
		pattern := random("a", "b", "*", ">")
		if i, has := slices.BinarySearch(patterns, pattern); has {
			tree.Delete(pattern)
			patterns = slices.Delete(patterns, i, i+1)
		} else if CheckPattern(pattern) == nil {
			*tree.At(pattern) = pattern
			patterns = slices.Insert(patterns, i, pattern)
		}
		topic := random("a", "b", "c")
		want := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return !matches(p, topic) })
		if got := matching(&tree, topic); !slices.Equal(got, want) {
			t.Fatalf("%s matches %v, want %v", topic, got, want)
		}
	}
	for _, pattern := range patterns {
		tree.Delete(pattern)
	}
	if len(tree.next) > 0 {
		t.Errorf("an empty tree holds %v", tree.next)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a.*.>", "a.b.c.d")
	f.Fuzz(func(t *testing.T, pattern, topic string) {
		if CheckPattern(pattern) != nil || Check(topic) != nil {
			return
		}
		var tree Tree[string]
		*tree.At(pattern) = pattern
		if got := len(matching(&tree, topic)) == 1; got != matches(pattern, topic) {
			t.Errorf("%q on %q: %v", pattern, topic, got)
		}
	})
}
