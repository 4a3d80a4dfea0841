package node

import (
	"context"
	"crypto/hpke"
	"errors"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/society"
)

// security is what a node keeps beside its ring of secrets.
type security struct {
	keeper *pki.Keeper

	mu       sync.Mutex
	stored   *keyring.File
	rotating hpke.PrivateKey // for the rotation under way
}

// Secrets returns those that the node has now, after any [Node.Rotate].
func (n *Node) Secrets() mts.Secrets { return n.secrets }

// discover is [cluster.Discover], which a node needs before it knows its folder.
// If it is refused, it tries what rotations have left in any that could be its own.
func (s *starter) discover(ctx context.Context) (string, error) {
	name, err := cluster.Discover(ctx, s.gossip)
	if !errors.Is(err, cluster.ErrRefused) || s.Flags.Data == "" {
		return name, err
	}
	configured, gossip := s.n.secrets.All(), s.gossip
	folders, _ := os.ReadDir(s.config.Data()) // one that cannot be read shows none
	for _, folder := range folders {
		candidate, _ := url.PathUnescape(folder.Name())
		stored, bad := keyring.Open(society.NodeFolder(s.config.Data(), candidate, s.self.Name), configured)
		if bad != nil || slices.Equal(stored.Secrets(), configured) {
			continue
		}
		gossip.Secrets = stored.Secrets
		if found, _ := cluster.Discover(ctx, gossip); found != "" && found == candidate {
			return found, nil
		}
	}
	return "", err
}

func (s *starter) openSecrets(context.Context) (err error) {
	n, configured := s.n, s.n.secrets.All()
	if n.security.stored, err = keyring.Open(n.folder, configured); err != nil {
		return err
	}
	if secrets := n.security.stored.Secrets(); !slices.Equal(secrets, configured) {
		n.secrets.Set(secrets...)
		if len(secrets) > 1 {
			n.logger.Warn("a rotation of the secret is unfinished; repeat it")
		} else {
			n.logger.Warn("using the secret that a rotation left in the data folder; configure the node with that one alone")
		}
	}
	n.security.keeper = pki.NewKeeper(s.self.Name, n.secrets, n.logger)
	n.closers = append(n.closers, n.security.keeper.Close)
	return nil
}

// resealSecrets must wait until the society has admitted the node: a start with a
// mistyped secret would otherwise wipe out the right one.
func (s *starter) resealSecrets(context.Context) error { return s.n.security.stored.Reseal() }

func (n *Node) credentialsFrom(files pki.Files) (mts.Credentials, error) {
	c, err := n.security.keeper.Credentials(files)
	if err != nil {
		return nil, err
	}
	return c, nil
}
