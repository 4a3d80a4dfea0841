package main

import (
	"regexp"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEveryReadingIsAccountedFor(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), &out, "")
	want := regexp.MustCompile(`\Agauge on desk: saw [1-9].*
mean on lab: saw 25000, dropped 0, mean 49.5
recorder on archive: saw 50000, dropped 0, mean 49.5
all 50000 readings`)
	if err != nil || !want.MatchString(out.String()) {
		t.Fatalf("%v:\n%s", err, &out)
	}
}
