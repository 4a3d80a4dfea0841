package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/node"
)

type rotateOrder struct {
	// Secret is the present one. The token is not enough, or its holder could
	// make the secret one that it knows.
	Secret    string `json:"secret"`
	NewSecret string `json:"newSecret"`
	Force     bool   `json:"force,omitempty"`
}

func rotate(ctx context.Context, n *node.Node, o rotateOrder) (node.Rotation, error) {
	secrets := n.Secrets().All()
	if len(secrets) > 0 && !slices.ContainsFunc(keyring.Split(o.Secret), func(given string) bool { return among(secrets, given) }) {
		return node.Rotation{}, fault.Refused.New("a rotation needs the present secret in its body")
	}
	return n.Rotate(ctx, o.NewSecret, o.Force)
}

// Rotate is [node.Node.Rotate]. Afterwards only a client with the new secret is admitted.
func (c *Client) Rotate(ctx context.Context, secret string, force bool) (out node.Rotation, err error) {
	if len(c.secrets) == 0 {
		return out, fault.Refused.New("a rotation needs the present secret; commands take it from ROVE_SECRET")
	}
	present := strings.Join(c.secrets, ",")
	if !utf8.ValidString(secret) || !utf8.ValidString(present) { // JSON would alter it
		return out, fault.Invalid.New("both secrets must be UTF-8")
	}
	body, err := marshal(rotateOrder{present, secret, force})
	if err == nil {
		err = c.call(ctx, request{method: http.MethodPost, path: root + "rotate", body: body, private: true}, &out)
	}
	return out, err
}
