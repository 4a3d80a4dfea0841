package sqlqueue

import (
	"cmp"
	"database/sql"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Lease is the right to settle a message that was claimed. It holds until it is
// used or released, or until a later claim finds that its time has run out.
//
// The calls that take leases say of each whether it held. One that did not has
// changed nothing, and its caller must leave out that message's other effects.
type Lease struct {
	ID   int64
	turn int64
}

// Turn returns what, with the ID, is all of a lease.
func (l Lease) Turn() int64 { return l.turn }

// LeaseOf is the inverse of [Lease.Turn], for a lease that has been handed on.
func LeaseOf(id, turn int64) Lease { return Lease{id, turn} }

const (
	endLease = `UPDATE rove.messages SET turn = turn + 1, owner = '', `
	ifHeld   = ` WHERE @held @returning`

	finish = `DELETE FROM rove.messages` + ifHeld
	extend = `UPDATE rove.messages SET due = @now + $3` + ifHeld
	retry  = endLease + `state = 1, due = CASE WHEN expires BETWEEN 1 AND @now + $3 THEN expires ELSE @now + $3 END, cause = $4,
		failures = failures + 1, crashes = 0` + ifHeld
	bury    = endLease + `state = 3, due = 0, cause = $3` + ifHeld
	unclaim = endLease + `state = 0, due = expires, attempts = attempts - 1,
		crashes = CASE WHEN crashes > 2 THEN crashes - 1 ELSE crashes END` + ifHeld
	accuse  = `UPDATE rove.messages SET crashes = crashes + 1` + ifHeld
	release = endLease + crashed + `, state = 0, due = expires, cause = 'its owner ' || owner || ' is gone'
		WHERE id @in(SELECT id FROM rove.messages WHERE owner BETWEEN $1 AND $2 AND owner <> $3 AND owner <> '')@`
	orphan = endLease + `state = 0, due = expires, cause = '` + CauseOrphaned + `',
		attempts = CASE WHEN cause = '` + CauseOrphaned + `' THEN attempts ELSE attempts - 1 END WHERE owner = $1 AND owner <> ''`
)

// Finish deletes messages that have been handled.
func (s *Store) Finish(tx *sqldb.Tx, leases ...Lease) (held []bool, err error) {
	return s.settle(tx, finish, leases)
}

// Extend makes leases last for d from now.
func (s *Store) Extend(tx *sqldb.Tx, d time.Duration, leases ...Lease) (held []bool, err error) {
	if err := checkLease(d); err != nil {
		return nil, err
	}
	return s.settle(tx, extend, leases, millis(d))
}

// Retry gives back messages that failed. After the delay they have their old places.
func (s *Store) Retry(tx *sqldb.Tx, delay time.Duration, cause string, leases ...Lease) (held []bool, err error) {
	return s.settle(tx, retry, leases, millis(delay), asCause(cause))
}

// Bury makes dead letters of messages. It keeps the first 16 KiB of the cause.
func (s *Store) Bury(tx *sqldb.Tx, cause string, leases ...Lease) (held []bool, err error) {
	return s.settle(tx, bury, leases, asCause(cause))
}

// Unclaim gives back messages that were not tried, and takes back their attempts
// and the last crash for which they were accused.
func (s *Store) Unclaim(tx *sqldb.Tx, leases ...Lease) (held []bool, err error) {
	return s.settle(tx, unclaim, leases)
}

// Release ends all the leases of an owner that has died, in all queues, and returns how many.
// One that the owner has locked, having frozen in a commit, is left to run out.
func (s *Store) Release(tx *sqldb.Tx, owner string) (int64, error) {
	if err := checkName("owner", owner); err != nil {
		return 0, err
	}
	return s.exec(tx, release, owner, owner, "")
}

// ReleaseOthers is [Store.Release] for all owners with a prefix, but one.
func (s *Store) ReleaseOthers(tx *sqldb.Tx, prefix, except string) (int64, error) {
	if err := checkName("owner", prefix); err != nil {
		return 0, err
	}
	return s.exec(tx, release, prefix, prefix+string(utf8.MaxRune), except)
}

// Accuse counts a crash against messages in advance, for an owner that is about to
// try them with no other suspect beside them.
func (s *Store) Accuse(tx *sqldb.Tx, leases ...Lease) (held []bool, err error) {
	return s.settle(tx, accuse, leases)
}

// Recover is [Store.Release] that takes back each message's attempt, unless the
// same befell it last time too: then it may be what kills its owners.
func (s *Store) Recover(tx *sqldb.Tx, owner string) (int64, error) {
	if err := checkName("owner", owner); err != nil {
		return 0, err
	}
	return s.exec(tx, orphan, owner)
}

func (s *Store) settle(tx *sqldb.Tx, statement string, leases []Lease, args ...any) (held []bool, err error) {
	if len(leases) == 0 {
		return nil, nil
	}
	// Of several leases on one message only the latest can hold.
	latest := slices.SortedFunc(slices.Values(leases), func(a, b Lease) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.turn, a.turn))
	})
	latest = slices.CompactFunc(latest, func(a, b Lease) bool { return a.ID == b.ID })
	settled := make(map[Lease]bool, len(latest))
	if s.postgres {
		err = s.settleAtOnce(tx, statement, latest, args, settled)
	} else {
		err = s.settleInRuns(tx, statement, latest, args, settled)
	}
	if err != nil {
		return nil, err
	}
	held = make([]bool, len(leases))
	for i, l := range leases {
		held[i] = settled[l]
		delete(settled, l)
	}
	return held, nil
}

func (s *Store) settleAtOnce(tx *sqldb.Tx, statement string, sorted []Lease, args []any, settled map[Lease]bool) error {
	ids, turns := make([]int64, len(sorted)), make([]int64, len(sorted))
	for i, l := range sorted {
		ids[i], turns[i] = l.ID, l.turn
	}
	return s.query(tx, func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		if i, found := slices.BinarySearch(ids, id); found {
			settled[sorted[i]] = true
		}
		return err
	}, statement, append([]any{ids, turns}, args...)...)
}
