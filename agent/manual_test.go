package agent_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestManualQuotesTheExamples(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Clean(path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	unspaced := func(code string) string { return strings.Join(strings.Fields(code), " ") }

	paths, _ := filepath.Glob("example*_test.go")
	var examples strings.Builder
	for _, path := range append(paths, "../node/example_test.go") {
		examples.WriteString(unspaced(read(path)))
	}
	snippets := regexp.MustCompile("(?s)```go\\s(.*?)```").FindAllStringSubmatch(read("../docs/agents.md"), -1)
	if len(snippets) == 0 {
		t.Fatal("the manual has no Go code")
	}
	for _, snippet := range snippets {
		if !strings.Contains(examples.String(), unspaced(snippet[1])) {
			t.Errorf("no example has this code of the manual:\n%s", snippet[1])
		}
	}
}
