package admin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
)

// The console trades the secret for a session: a bearer token that runs out. It is
// no cookie, since a browser would show that to every port of the host.
const (
	sessionPath   = "/session"
	sessionPrefix = "session."
	sessionLife   = 12 * time.Hour
	maxSignIn     = 16 << 10
)

// newSession signs its own end, so that a node stores nothing and may restart.
func newSession(secret string, end int64) string {
	text := sessionPrefix + strconv.FormatInt(end, 10) + "."
	mac := hmac.New(sha256.New, keyring.Derive(secret, "console session"))
	mac.Write([]byte(text))
	return text + hex.EncodeToString(mac.Sum(nil))
}

// isSession reports whether a token is a session of one of the secrets, and has not ended.
func isSession(token string, secrets []string, now time.Time) bool {
	rest, ok := strings.CutPrefix(token, sessionPrefix)
	digits, _, _ := strings.Cut(rest, ".")
	end, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil || now.Unix() >= end {
		return false
	}
	var valid []string
	for _, secret := range secrets {
		valid = append(valid, newSession(secret, end))
	}
	return among(valid, token)
}

// signIn takes a secret or its admin token, but no session, which could then last for ever.
// The session is of that same secret, and so ends when a rotation withdraws it.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Secret string `json:"secret"`
	}
	if err := decode(http.MaxBytesReader(w, r.Body, maxSignIn), &in); err != nil {
		fail(w, err)
		return
	}
	for _, secret := range s.secrets() {
		if among([]string{secret, keyring.AdminToken(secret)}, in.Secret) {
			respond(w, http.StatusOK, map[string]string{"session": newSession(secret, time.Now().Add(sessionLife).Unix())})
			return
		}
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	failWith(w, http.StatusUnauthorized, errSecret)
}

// sessionState tells the page whether to ask for the secret, without a failure in the browser's log.
func (s *Server) sessionState(w http.ResponseWriter, r *http.Request) {
	secrets := s.secrets()
	respond(w, http.StatusOK, map[string]bool{"admitted": len(secrets) == 0 || bears(r, secrets)})
}
