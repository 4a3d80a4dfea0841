package tcp_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/mts/link/linktest"
	"github.com/rove-agents/rove/mts/link/tcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTCPConforms(t *testing.T) {
	linktest.Run(t, tcp.Plugin(), linktest.Options{Overtakes: true})
}

func TestTLSConforms(t *testing.T) {
	linktest.Run(t, tcp.TLSPlugin(), linktest.Options{Overtakes: true, Secret: true})
}
