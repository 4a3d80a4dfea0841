package names

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckAgent(t *testing.T) {
	for _, name := range []string{"a", "Cart/42", "a.b", "..", "счётчик 1", "a@b", strings.Repeat("x", MaxAgent)} {
		if err := CheckAgent(name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
	for name, cause := range map[string]string{
		"": "empty", "a\u00a0": "space", "a\nb": "control", "\xff": "UTF-8", "@a": "kept for nodes", strings.Repeat("x", MaxAgent+1): "limit is 512",
	} {
		if err := CheckAgent(name); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.10q: got %v, want %q", name, err, cause)
		}
	}
}

func TestFolderIsOneDistinctElement(t *testing.T) {
	seen := map[string]string{}
	for _, name := range []string{".", "..", "../x", "a/b", `a\b`, "a%2Fb", "a.b", "a.", "c:", "узел"} {
		folder := Folder(name)
		if !filepath.IsLocal(folder) || folder == "." || strings.ContainsAny(folder, `/\:`) || seen[folder] != "" {
			t.Errorf("%q became %q (as did %q)", name, folder, seen[folder])
		}
		seen[folder] = name
	}
}
