package main

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestTheMessageHas72Bytes(t *testing.T) {
	if size := proto.Size(Flat{1, 1, body}.item()); size != 72 {
		t.Errorf("it has %d", size)
	}
}

// Every trial checks its own messages, and fails if one is missing or out of order.
func TestEveryCaseYieldsItsFigures(t *testing.T) {
	var out, progress bytes.Buffer
	if err := run([]string{"--rounds", "1", "--scale", "0.01", "--json"}, &out, &progress); err != nil {
		t.Fatal(err)
	}
	want := slices.DeleteFunc(cases(), func(c benchCase) bool {
		return os.Getenv("ROVE_CI") != "1" && strings.Contains(progress.String(), "skipping the cases on "+c.subject.database()+":")
	})
	var r report
	if err := json.Unmarshal(out.Bytes(), &r); err != nil || len(r.Rows) != len(want) {
		t.Fatalf("%v:\n%s%s", err, &progress, &out)
	}
	for i, c := range want {
		if row := r.Rows[i]; row.Rove == nil || (row.Against == nil) != (c.against.name == "") || (row.Floor == nil) != (c.floor.name == "") {
			t.Errorf("a figure is missing from %+v", row)
		}
	}
}

func TestAMissedTargetIsReported(t *testing.T) {
	c := cases()[0]
	for against, want := range map[float64]bool{4: true, 6: false} {
		r := newReport([]benchCase{c}, samples{c.subject: {30, 10, 1}, c.against: {against}}, 3, 1)
		if row := r.Rows[0]; *row.Met != want || *row.Ratio != 10/against {
			t.Errorf("10 against %v gave %v, %v", against, *row.Ratio, *row.Met)
		}
	}
}
