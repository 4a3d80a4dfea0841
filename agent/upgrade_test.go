package agent_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
)

type deaf struct{}

func (deaf) Receive(*agent.Context, any) error { return nil }

type tillV0 struct {
	deaf
	Owner, Total string
	Notes        []string
}

type tillV2 struct {
	deaf
	Owner       string
	Total, From int
	Notes       []int
}

func (*tillV2) StateVersion() int { return 2 }

func (t *tillV2) Upgrade(from int, old agent.OldState) (err error) {
	var was struct{ Total string }
	if text := old.Bytes(); text != nil {
		was.Total = string(text)
	} else if err := old.Decode(&was); err != nil {
		return err
	}
	if was.Total == "panic" {
		panic("boom")
	}
	t.From = from
	t.Total, err = strconv.Atoi(was.Total)
	return err
}

type tillText struct {
	deaf
	text string
}

func (t *tillText) Snapshot() ([]byte, error) { return []byte(t.text), nil }
func (t *tillText) Restore([]byte) error      { return errors.New("Restore was called") }

type tillTextV1 struct{ tillText }

func (*tillTextV1) StateVersion() int { return 1 }

func (t *tillTextV1) Upgrade(_ int, old agent.OldState) error {
	t.text = "was " + string(old.Bytes())
	return nil
}

type pointerTo[T any] interface {
	*T
	agent.Agent
}

func definition[T any, P pointerTo[T]]() *hosting.Definition {
	return hosting.DefinitionOf(hosting.Kind(agent.NewKind[T, P]("till")))
}

func carry[A, B any, PA pointerTo[A], PB pointerTo[B]](from PA, to PB) error {
	saved, err := definition[A, PA]().State.Save(from)
	if err != nil {
		return err
	}
	return definition[B, PB]().State.Restore(to, saved)
}

func TestUpgrade(t *testing.T) {
	got := &tillV2{Notes: []int{7}, From: -1}
	err := carry(&tillV0{Owner: "ada", Total: "12", Notes: []string{"x"}}, got)
	if err != nil || got.Owner != "ada" || got.Total != 12 || got.From != 0 || len(got.Notes) != 1 || got.Notes[0] != 7 {
		t.Errorf("from fields: got %+v, %v", got, err)
	}
	if err := carry(&tillTextV1{tillText{text: "5"}}, got); err != nil || got.Total != 5 || got.From != 1 {
		t.Errorf("from a snapshot: got %+v, %v", got, err)
	}
	if err := carry(&tillV2{From: 9}, got); err != nil || got.From != 9 {
		t.Errorf("at the same version: got %+v, %v", got, err)
	}
	text := new(tillTextV1)
	if err := carry(&tillText{text: "5"}, text); err != nil || text.text != "was 5" {
		t.Errorf("between snapshots: got %+v, %v", text, err)
	}
}

type (
	onlyVersion struct{ deaf }
	onlyUpgrade struct{ deaf }
	negative    struct{ onlyUpgrade }
)

func (*onlyVersion) StateVersion() int                 { return 1 }
func (*onlyUpgrade) Upgrade(int, agent.OldState) error { return nil }
func (*negative) StateVersion() int                    { return -1 }

func TestVersionFaults(t *testing.T) {
	type numbered struct {
		deaf
		Total int
	}
	for want, err := range map[string]error{
		"has version 2, and this build's kind has only version 0": carry(new(tillV2), new(tillV0)),
		"from version 0 to 2: panic: boom":                        carry(&tillV0{Total: "panic"}, new(tillV2)),
		"from version 0 to 2: strconv.Atoi":                       carry(&tillV0{Total: "many"}, new(tillV2)),
		"from version 0 to 2: field Total":                        carry(new(numbered), new(tillV2)),
		"field Total":                                             carry(new(numbered), new(tillV0)),
		"saved as fields":                                         carry(new(tillV0), new(tillText)),
		"no longer has":                                           carry(new(tillText), new(tillV0)),
		"needs both":                                              definition[onlyVersion]().Err,
		"no method StateVersion":                                  definition[onlyUpgrade]().Err,
		"returns -1":                                              definition[negative]().Err,
		"pointer to a struct":                                     agent.OldState{}.Decode(0),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
