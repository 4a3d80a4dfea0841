package host

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/proto/agentpb"
)

func TestACellIsAWholeNumberOfCacheLines(t *testing.T) {
	if size := unsafe.Sizeof(cell{}); unsafe.Sizeof(uintptr(0)) == 8 && size != 384 {
		t.Errorf("a cell has %d bytes, want 384", size)
	}
}

func TestANoticeOfANewerBuildIsNotTakenForAnother(t *testing.T) {
	c := new(cell)
	c.restoreRest(&agentpb.Snapshot{Notices: []*agentpb.Notice{{Sort: 99}, saveNotice(agent.Restarted{})}}, 0)
	if want := []any{agent.Restarted{}}; !slices.Equal(c.notices, want) {
		t.Errorf("it is to be told %#v, want %#v", c.notices, want)
	}
}
