package vault

import (
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/rove-agents/rove/internal/sqldb"
)

// maxInline is the largest state or image that is kept in its row. Two fit on a page.
const maxInline = 1900

// sqlite runs statements for each row, which costs little where there are no round trips.
type sqlite struct{ db *sqldb.DB }

var sqlitePhrases = strings.NewReplacer(
	"IN $1", "IN (SELECT value FROM json_each($1))",
	"IN $2", "IN (SELECT value FROM json_each($2))",
	"now()", "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
)

func (sqlite) phrase(query string) string { return sqlitePhrases.Replace(query) }

func (sqlite) set(values any) any {
	text, _ := json.Marshal(values) // numbers and strings cannot fail; nil is a set of NULL, which matches nothing
	return string(text)
}

const (
	sqlitePlain = `
		UPDATE rove.agents SET commits = commits + 1, state = coalesce(?, state), image = ?
		WHERE incarnation = ? AND epoch = ? AND commits = ? AND state NOTNULL AND image NOTNULL`
	sqliteAdvance = `
		UPDATE rove.agents SET commits = commits + 1, changes = iif($4, 0, changes + $5)
		WHERE incarnation = $1 AND epoch = $2 AND commits = $3 RETURNING changes`
	sqliteGrant = `
		UPDATE rove.agents SET node = ?, run = ?, epoch = epoch + 1, wake_at = 0, spec = coalesce(?, spec)
		WHERE incarnation = ? AND epoch = ? AND NOT (ended AND ?)`
	sqliteSeed = `
		INSERT INTO rove.agents (` + headColumns + `, wake_at, changes, state, image)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?) ON CONFLICT DO NOTHING`
	sqlitePutPart = `INSERT OR REPLACE INTO rove.agent_parts VALUES (?, ?, ?)`
)

// isPlain reports whether a write only replaces small values.
func isPlain(w *Write) bool {
	return w.Fate == Keep && !w.Append && !w.Truncate && len(w.State) <= maxInline && len(w.Data) <= maxInline
}

func (d sqlite) write(writes []Write) (done []uint64, err error) {
	if w := &writes[0]; len(writes) == 1 && isPlain(w) {
		n, err := d.db.Exec(background, d.db.Expand(sqlitePlain), w.arguments()...)
		if n == 1 || err != nil {
			return []uint64{w.Incarnation}, err
		}
	}
	err = d.transact(func(tx *sqliteTx) {
		done = make([]uint64, 0, len(writes))
		for i := range writes {
			if tx.write(&writes[i]) {
				done = append(done, writes[i].Incarnation)
			}
		}
	})
	return done, err
}

func (d sqlite) take(by Owner, grants []grant, seeds []Row) (done []uint64, err error) {
	err = d.transact(func(tx *sqliteTx) {
		done = nil
		for _, g := range grants {
			spec := sealOrNull(g.incarnation, partSpec, g.spec)
			if tx.exec(sqliteGrant, by.Node, int64(by.Run), spec, int64(g.incarnation), int64(g.epoch), g.ifLiving) {
				done = append(done, g.incarnation)
			}
		}
		for i := range seeds {
			if tx.seed(&seeds[i]) {
				done = append(done, seeds[i].Incarnation)
			}
		}
		tx.exec(d.phrase(upsertBeat), by.Node, int64(by.Run))
	})
	return done, err
}

// sqliteTx does nothing after its first error.
type sqliteTx struct {
	db  *sqldb.DB
	tx  *sqldb.Tx
	err error
}

func (d sqlite) transact(f func(*sqliteTx)) error {
	return d.db.Write(background, func(tx *sqldb.Tx) error {
		t := sqliteTx{db: d.db, tx: tx}
		f(&t)
		return t.err
	})
}

// exec reports whether the statement changed a row.
func (t *sqliteTx) exec(query string, args ...any) bool {
	var n int64
	if t.err == nil {
		n, t.err = t.tx.Exec(t.db.Expand(query), args...)
	}
	return n > 0
}

func (t *sqliteTx) write(w *Write) (done bool) {
	if isPlain(w) && t.exec(sqlitePlain, w.arguments()...) {
		return true
	}
	key := int64(w.Incarnation)
	var changes sql.NullInt64
	if t.err == nil {
		t.err = t.tx.Query(sqldb.Into(&changes), t.db.Expand(sqliteAdvance), key, int64(w.Epoch), int64(w.Number-1), w.Truncate, w.Append)
	}
	if !changes.Valid {
		return false
	}
	switch w.Fate {
	case Delete:
		t.exec(`DELETE FROM rove.agents WHERE incarnation = ?`, key)
		t.exec(`DELETE FROM rove.agent_parts WHERE incarnation = ?`, key)
		return true
	case PutAway:
		t.exec(`UPDATE rove.agents SET node = '', run = 0, wake_at = ? WHERE incarnation = ?`, w.WakeAt, key)
	case End:
		t.exec(`UPDATE rove.agents SET ended = true WHERE incarnation = ?`, key)
	}
	if w.Truncate {
		t.exec(`DELETE FROM rove.agent_parts WHERE incarnation = ? AND part > 0`, key)
	}
	if w.State != nil {
		t.replace(`UPDATE rove.agents SET state = ? WHERE incarnation = ?`, w.Incarnation, partState, w.State)
	}
	if w.Append {
		t.putPart(w.Incarnation, part(changes.Int64), w.Data)
	} else {
		t.replace(`UPDATE rove.agents SET image = ? WHERE incarnation = ?`, w.Incarnation, partImage, w.Data)
	}
	return true
}

// replace stores a state or an image, in its row or beside it.
func (t *sqliteTx) replace(update string, incarnation uint64, p part, data []byte) {
	t.exec(update, inline(incarnation, p, data), int64(incarnation))
	if len(data) > maxInline {
		t.putPart(incarnation, p, data)
	} else {
		t.exec(`DELETE FROM rove.agent_parts WHERE incarnation = ? AND part = ?`, int64(incarnation), int64(p))
	}
}

func (t *sqliteTx) putPart(incarnation uint64, p part, data []byte) {
	t.exec(sqlitePutPart, int64(incarnation), int64(p), seal(incarnation, p, data))
}

// inline is what a row holds of a state or an image.
func inline(incarnation uint64, p part, data []byte) any {
	if len(data) > maxInline {
		return nil
	}
	return seal(incarnation, p, data)
}

func (t *sqliteTx) seed(r *Row) (done bool) {
	key := r.Incarnation
	if !t.exec(sqliteSeed, int64(key), r.Name, r.Kind, seal(key, partSpec, r.Spec), r.Ended, r.Owner.Node, int64(r.Owner.Run),
		int64(r.Epoch), int64(r.Commits), len(r.Changes), inline(key, partState, r.State), inline(key, partImage, r.Image)) {
		return false
	}
	if len(r.State) > maxInline {
		t.putPart(key, partState, r.State)
	}
	if len(r.Image) > maxInline {
		t.putPart(key, partImage, r.Image)
	}
	for i, change := range r.Changes {
		t.putPart(key, partChange+part(i), change)
	}
	return true
}
