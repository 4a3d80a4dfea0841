package codec

// Sealed is a payload as links and aspects see it. Its methods are public API, under
// the name mts.Payload, and only this module can reach the rest, by [Unseal].
type Sealed struct{ payload Payload }

// Seal returns p as a [Sealed].
func Seal(p Payload) Sealed { return Sealed{p} }

// Unseal returns the payload within s.
func Unseal(s *Sealed) *Payload { return &s.payload }

// Type returns the wire name of the message's type, or "" if there is no message.
func (s *Sealed) Type() string {
	if s.payload.Type == nil {
		return ""
	}
	return s.payload.Type.Name
}

// Value returns the message, which must not be changed, or why this node cannot read it.
func (s *Sealed) Value() (any, error) { return s.payload.Value() }
