package route

import "time"

// Status is what a route has done. Its counts follow a move, and start again after a crash.
type Status struct {
	Name   string `json:"name"`
	Node   string `json:"node"`
	Policy Policy `json:"policy"`
	// Taken counts its messages. Of those, Refused came from a sender that is not
	// allowed, Unrouted had no valid target, and Outstanding are not yet settled.
	Taken       uint64 `json:"taken"`
	Refused     uint64 `json:"refused"`
	Unrouted    uint64 `json:"unrouted"`
	Outstanding int    `json:"outstanding"`
	// Targets are sorted, and include former ones that still have messages.
	Targets []Target `json:"targets"`
	// Problem says why the route did not answer, or fails all of its messages.
	Problem string `json:"problem,omitempty"`
}

// Target counts the messages that a route has forwarded to one name.
type Target struct {
	Name        string `json:"name"`
	Reachable   bool   `json:"reachable"`
	Handled     uint64 `json:"handled"`
	Failed      uint64 `json:"failed"`
	Outstanding int    `json:"outstanding"`
}

// Record is the fate of one message at one target, in a route's audit log.
type Record struct {
	// Time is when the fate became known.
	Time time.Time `json:"time"`
	// Sender is who sent it to the route, which may be another route.
	Sender string `json:"sender"`
	Type   string `json:"type"`
	// Size is that of its encoding, in bytes.
	Size int `json:"size"`
	// Target is empty if it was not forwarded.
	Target string `json:"target,omitempty"`
	// Outcome is "handled", or the sort of error, such as "refused". An error's text
	// is left out, since it may quote the message.
	Outcome string `json:"outcome"`
}
