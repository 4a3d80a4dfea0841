package node

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/proto/configpb"
)

func TestRequestOfANewerBuildIsRefused(t *testing.T) {
	n, err := Start(t.Context(), WithName("a"), WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	request, err := proto.Marshal(&configpb.Request{Version: configVersion + 1, Verb: configpb.Request_HISTORY})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := n.serveConfig(request, time.Now().Add(time.Minute)); !errors.Is(err, agent.ErrRefused) || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer request: %v", err)
	}
	if _, err := n.serveConfig([]byte{0xff}, time.Now().Add(time.Minute)); err == nil {
		t.Error("a damaged request was served")
	}
}
