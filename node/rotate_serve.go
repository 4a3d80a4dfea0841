package node

import (
	"crypto/ecdh"
	"crypto/hpke"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/proto/configpb"
)

// A rotation's steps may cross a link that is not encrypted. They are sealed with
// the secret in use, which shows who sent them. The new secret inside is encrypted
// to a key that the node makes for one rotation, so that a recording and the old
// secret together do not give it away. A node has one such key at a time, so of two
// rotations at once the one that is overtaken fails before it can split the society.

const minSecret, maxSecret = keyring.MinSecret, 1024

func rotationKEM() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// checkNewSecret refuses one that could not be configured at the next start.
func checkNewSecret(secret string) error {
	switch {
	case len(secret) < minSecret || len(secret) > maxSecret:
		return fault.Invalid.New("the new secret must have %d to %d bytes; the command keygen prints one", minSecret, maxSecret)
	case strings.ContainsAny(secret, ",\x00") || strings.TrimSpace(secret) != secret:
		return fault.Invalid.New("the new secret must have no comma or NUL, and no space at either end")
	}
	return nil
}

func (n *Node) seal(plain, context []byte) []byte {
	return keyring.Cipher(n.secrets.All()[0], "rotation").Seal(nil, nil, plain, context)
}

func (n *Node) unseal(sealed, context []byte) ([]byte, error) {
	for _, secret := range n.secrets.All() {
		if plain, err := keyring.Cipher(secret, "rotation").Open(nil, nil, sealed, context); err == nil {
			return plain, nil
		}
	}
	return nil, fault.Refused.New("node %s does not have the secret that sealed this step", n.Name())
}

// takeStep does this node's part in one step of a rotation.
func (n *Node) takeStep(request []byte) (answer []byte, err error) {
	plain, err := n.unseal(request, []byte(n.Name()))
	if err != nil {
		return nil, err
	}
	var order configpb.Rotation
	if err := proto.Unmarshal(plain, &order); err != nil {
		return nil, fault.Invalid.New("cannot read the step: %v", err)
	}
	s, step := &n.security, order.GetStep()
	s.mu.Lock()
	defer s.mu.Unlock()
	if step == configpb.Rotation_BEGIN {
		if s.rotating, err = rotationKEM().GenerateKey(); err != nil {
			return nil, err
		}
		return n.seal(s.rotating.PublicKey().Bytes(), request), nil
	}
	if s.rotating == nil {
		return nil, fault.Interrupted.New("it has started again, or has finished another rotation")
	}
	secret, err := hpke.Open(s.rotating, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(step.String()), order.GetSecret())
	if err != nil {
		return nil, fault.Interrupted.New("another rotation has begun")
	}
	before := n.secrets.All()
	after, news, err := afterStep(before, step, string(secret))
	if err != nil {
		return nil, err
	}
	if !slices.Equal(before, after) {
		if err := s.stored.Save(after); err != nil {
			return nil, err
		}
		n.secrets.Set(after...)
		n.logger.Info(news)
	}
	if step == configpb.Rotation_DROP {
		s.rotating = nil
	}
	return nil, nil
}

// afterStep returns the secrets that a step leaves, and what to log of that.
func afterStep(secrets []string, step configpb.Rotation_Step, secret string) (after []string, news string, err error) {
	others := slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return s == secret })
	switch step {
	case configpb.Rotation_ACCEPT:
		if len(others) < len(secrets) {
			return secrets, "", nil
		}
		if len(secrets) >= keyring.MaxSecrets {
			return nil, "", fault.Full.New("it accepts %d secrets already; first rotate to one of them", len(secrets))
		}
		return append(others, secret), "accepting a new secret", nil
	case configpb.Rotation_USE:
		return slices.Insert(others, 0, secret), "using the new secret", nil
	case configpb.Rotation_DROP:
		return []string{secret}, "dropped the old secret", nil
	default:
		return nil, "", fault.Refused.New("it does not know step %d of a rotation; upgrade it", step)
	}
}
