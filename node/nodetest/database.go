package nodetest

import "errors"

var errStopped = errors.New("the test has stopped the database")

// StopDatabase takes the society's database away from all nodes, with its
// contents intact. Durable agents then wait, and ordinary ones carry on.
func (s *Society) StopDatabase() { s.database.SetAway(errStopped) }

// StartDatabase gives the database back. The nodes find out by themselves.
func (s *Society) StartDatabase() { s.database.SetAway(nil) }
