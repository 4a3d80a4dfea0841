package node

import (
	"context"

	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
)

// security is what a node keeps beside its ring of secrets.
type security struct {
	keeper *pki.Keeper
}

func (s *starter) openSecrets(context.Context) error {
	n := s.n
	n.security.keeper = pki.NewKeeper(s.self.Name, n.secrets, n.logger)
	n.closers = append(n.closers, n.security.keeper.Close)
	return nil
}

func (n *Node) credentials(_, _ string) (mts.Credentials, error) {
	return n.credentialsFrom(pki.Files{})
}

func (n *Node) credentialsFrom(files pki.Files) (mts.Credentials, error) {
	c, err := n.security.keeper.Credentials(files)
	if err != nil {
		return nil, err
	}
	return c, nil
}
