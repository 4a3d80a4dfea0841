package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file writes values for people: in a table's cell, or in a sentence.

// fineTime is RFC 3339 with milliseconds.
const fineTime = "2006-01-02T15:04:05.000Z07:00"

func pairs(m map[string]string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key+"="+m[key])
	}
	return strings.Join(list, ",")
}

// counted returns "1 agent" or "2 agents".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func yesOrNo(is bool) string {
	if is {
		return "yes"
	}
	return "no"
}

// span writes seconds as a duration, and none as nothing.
func span(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d <= 0:
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

// fineSpan is span for what may take less than a millisecond.
func fineSpan(seconds float64) string {
	if seconds > 0 && seconds < 0.01 {
		return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
	}
	return span(seconds)
}

// seconds is span for a total, which shows even if it is none.
func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Millisecond)
}

// firstLine leaves out a panic's stack.
func firstLine(cause string) string {
	if line, _, more := strings.Cut(cause, "\n"); more {
		return line + " …"
	}
	return cause
}

// abridged returns at most so many characters, of which the last says that there were more.
func abridged(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// someOf lists the first few names, and counts the rest.
func someOf(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s,+%d", strings.Join(names[:most], ","), len(names)-most)
	}
	return strings.Join(names, ",")
}
