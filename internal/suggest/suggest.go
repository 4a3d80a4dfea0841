// Package suggest finds what somebody probably meant to type.
package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxListed is how many choices a hint spells out.
const maxListed = 12

// Closest returns the choice nearest to word, if one is near enough for word
// to be a slip for it. Letter case is ignored, and ties go to the choice that
// sorts first.
func Closest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	allowed := min(max(length/3, 1), 3)
	best, least := "", allowed+1
	for _, choice := range choices {
		if gap := utf8.RuneCountInString(choice) - length; gap > allowed || -gap > allowed {
			continue
		}
		d := distance(word, strings.ToLower(choice))
		if d < least || d == least && choice < best {
			best, least = choice, d
		}
	}
	return best, least <= allowed
}

// distance is the edit distance, with one swap of neighbours counted as one slip.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d != 2 {
		return d
	}
	letters := []rune(a)
	for i := 1; i < len(letters); i++ {
		letters[i-1], letters[i] = letters[i], letters[i-1]
		if string(letters) == b {
			return 1
		}
		letters[i-1], letters[i] = letters[i], letters[i-1]
	}
	return d
}

// Hint returns the end of a message about an unknown word: `did you mean "x"?`
// when a choice is close, otherwise the choices themselves.
func Hint(word string, choices []string) string {
	if best, ok := Closest(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return List(choices)
}

// List returns "choose from a, b, c", cut short if there are many choices.
func List(choices []string) string {
	sorted := slices.Sorted(slices.Values(choices))
	switch {
	case len(sorted) == 0:
		return "there are none to choose from"
	case len(sorted) == 1:
		return "the only choice is " + sorted[0]
	case len(sorted) > maxListed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(sorted[:maxListed], ", "), len(sorted)-maxListed)
	}
	return "choose from " + strings.Join(sorted, ", ")
}
