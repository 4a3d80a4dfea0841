package grpc_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/grpc"
	"github.com/rove-agents/rove/mts/link/linktest"
)

func TestConformance(t *testing.T) {
	for _, secret := range []bool{false, true} {
		t.Run(fmt.Sprint("secret=", secret), func(t *testing.T) {
			t.Parallel()
			linktest.Run(t, grpc.Plugin(), linktest.Options{Secret: secret, Overtakes: true})
		})
	}
}

func TestItEncryptsOnlyWithCredentials(t *testing.T) {
	for _, secret := range []string{"", "sixteen bytes or more"} {
		ring := keyring.New(secret)
		env := mts.Env{Network: memnet.New(0).Host("a"), Secrets: ring, Logger: slog.New(slog.DiscardHandler)}
		env.Credentials = func(_, _ string) (mts.Credentials, error) {
			return pki.NewKeeper("a", ring, env.Logger).Credentials(pki.Files{})
		}
		link, err := grpc.Plugin().New(nil, env)
		if err != nil {
			t.Fatal(err)
		}
		if e, ok := link.(mts.Encrypter); (ok && e.Encrypts()) != (secret != "") {
			t.Errorf("with the secret %q it says the opposite", secret)
		}
		_ = link.Close()
	}
}

func TestAPlainLinkCannotAskForCertificates(t *testing.T) {
	_, err := grpc.Plugin().New([]byte(`{"clients": "need"}`), mts.Env{Secrets: keyring.New()})
	if err == nil || !strings.Contains(err.Error(), "certificates need a secret") {
		t.Errorf("got %v", err)
	}
}
