package node

import (
	"errors"

	"github.com/rove-agents/rove/mts"
)

func (n *Node) credentials(_, _ string) (mts.Credentials, error) {
	return nil, errors.New("it needs a secret, or a key store and a trust store")
}
