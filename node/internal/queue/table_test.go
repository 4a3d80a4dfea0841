package queue

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

func TestRedrivenWorkIsNoLongerARequest(t *testing.T) {
	body, err := proto.Marshal(saveLetter(&hosting.Letter{Caller: "client", Request: 7}))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		row  sqlqueue.Message
		want uint64
	}{
		{sqlqueue.Message{Attempts: 1}, 7},
		{sqlqueue.Message{Attempts: 2, Cause: "no paper"}, 7},
		{sqlqueue.Message{Attempts: 1, Cause: sqlqueue.CauseOrphaned}, 7},
		{sqlqueue.Message{Redrives: 1, Attempts: 1, Cause: "no paper"}, 0},
		{sqlqueue.Message{Redrives: 1, Attempts: 2, Cause: "no paper"}, 0},
		{sqlqueue.Message{Redrives: 1, Attempts: 1, Cause: sqlqueue.CauseOrphaned}, 0},
	} {
		c.row.Body = body
		if it, err := itemOf(c.row, 0); err != nil || it.letter.Request != c.want {
			t.Errorf("%+v has request %d, want %d; error %v", c.row, it.letter.Request, c.want, err)
		}
	}
}
