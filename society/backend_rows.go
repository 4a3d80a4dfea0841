package society

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/sqldb"
)

// sections are the lists in a state, which the table config_entries holds.
var sections = []string{"taken", "defaults", "tree", "file", "history"}

type rowKey struct{ section, id string }

type row struct {
	place  int64
	object *object // in tree and file; the other entries never change
}

// load puts the rows together as config.json has them. If the folder has that
// file the node has used it since, so it is taken instead, and moved by the next save.
func (b *sqlBackend) load(ctx context.Context) (*state, error) {
	if s, err := readStoreFile(filepath.Join(b.folder, storeFile)); s != nil || err != nil {
		b.imports = true
		return s, err
	}
	var version uint64
	var lists map[string][][]byte
	rows := map[rowKey]row{}
	err := b.db.Read(ctx, func(tx *sqldb.Tx) error {
		lists = map[string][][]byte{}
		if err := tx.Query(sqldb.Into(&version), b.db.Expand(`SELECT version FROM rove.config_nodes WHERE node = $1`), b.node); err != nil {
			return err
		}
		return tx.Query(func(result *sql.Rows) error {
			var key rowKey
			var place int64
			var entry []byte
			err := result.Scan(&key.section, &key.id, &place, &entry)
			rows[key], lists[key.section] = row{place: place}, append(lists[key.section], entry)
			return err
		}, b.db.Expand(`SELECT section, id, place, entry FROM rove.config_entries WHERE node = $1 ORDER BY place`), b.node)
	})
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", b.where, err)
	}
	if version == 0 {
		return nil, nil
	}
	data := fmt.Appendf(nil, `{"format":%d,"version":%d`, storeFormat, version)
	for _, section := range sections {
		data = fmt.Appendf(data, ",%q:[%s]", section, bytes.Join(lists[section], []byte(",\n")))
	}
	s, err := decodeState(append(data, '}'), b.where, "restore the database, or delete the node's row in config_nodes to start from the society file alone")
	if err != nil {
		return nil, err
	}
	// Rows are compared as written, so expanding these objects later does no harm.
	for section, p := range map[string]part{"tree": s.tree, "file": s.file} {
		for _, o := range p {
			key := rowKey{section, o.id()}
			rows[key] = row{rows[key].place, o}
		}
	}
	b.rows = rows
	return s, nil
}

// rowChanges is what a save has to write.
type rowChanges struct {
	old, rows map[rowKey]row
	last      map[any]int64 // the last place given in each list whose order counts
	puts      []any         // four arguments for each row
}

// keep lets a row stay where it is if that is in order, so that adding or
// removing one does not move the others.
func (c *rowChanges) keep(key rowKey, list any, o *object, entry func([]byte) []byte) {
	was, exists := c.old[key]
	now := row{max(was.place, c.last[list]+1), o}
	c.rows[key], c.last[list] = now, now.place
	same := o == was.object || o != nil && was.object != nil && o.version == was.object.version && sameAttributes(o, was.object)
	if !exists || !same || now.place != was.place {
		c.puts = append(c.puts, key.section, key.id, now.place, string(entry(nil)))
	}
}

func (b *sqlBackend) changes(s *state) *rowChanges {
	c := &rowChanges{old: b.rows, rows: make(map[rowKey]row, len(b.rows)+1), last: map[any]int64{}}
	for section, p := range map[string]part{"tree": s.tree, "file": s.file} {
		for _, o := range p {
			c.keep(rowKey{section, o.id()}, o.typ, o, func(b []byte) []byte { return appendEntry(b, o) })
		}
		clear(c.last)
	}
	for section, names := range map[string][]string{"taken": s.taken, "defaults": s.defaults} {
		for _, name := range names {
			c.keep(rowKey{section, name}, section, nil, func(b []byte) []byte { return appendString(b, name) })
		}
	}
	for _, rev := range s.history {
		c.keep(rowKey{"history", strconv.FormatUint(rev.version, 10)}, "history", nil, rev.appendJSON)
	}
	return c
}

func (b *sqlBackend) save(ctx context.Context, s *state) error {
	c := b.changes(s)
	b.rows = nil // a write that fails may be there too
	if err := b.db.Write(ctx, func(tx *sqldb.Tx) error { return b.write(tx, s.version, c) }); err != nil {
		return fmt.Errorf("save %s: %w", b.where, err)
	}
	b.rows = c.rows
	if b.imports {
		if err := os.Remove(filepath.Join(b.folder, storeFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		b.imports = false
	}
	return nil
}

func (b *sqlBackend) write(tx *sqldb.Tx, version uint64, c *rowChanges) error {
	owned, err := tx.Exec(b.db.Expand(`UPDATE rove.config_nodes SET format = $1, version = $2 WHERE node = $3 AND opening = $4`),
		storeFormat, int64(version), b.node, b.opening)
	if err == nil && owned == 0 {
		err = errSuperseded
	}
	if err == nil && c.old == nil {
		_, err = tx.Exec(b.db.Expand(`DELETE FROM rove.config_entries WHERE node = $1`), b.node)
	}
	for key := range c.old {
		if _, kept := c.rows[key]; err == nil && !kept {
			_, err = tx.Exec(b.db.Expand(`DELETE FROM rove.config_entries WHERE node = $1 AND section = $2 AND id = $3`), b.node, key.section, key.id)
		}
	}
	const batch = 32 // only this and 1, since each size is a statement to prepare
	statements := map[int]string{1: b.upsert(1), batch: b.upsert(batch)}
	for puts := c.puts; err == nil && len(puts) > 0; {
		n := 1
		if len(puts) >= 4*batch {
			n = batch
		}
		_, err = tx.Exec(statements[n], slices.Concat([]any{b.node}, puts[:4*n])...)
		puts = puts[4*n:]
	}
	return err
}

func (b *sqlBackend) upsert(rows int) string {
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf("($1, $%d, $%d, $%d, $%d)", 4*i+2, 4*i+3, 4*i+4, 4*i+5)
	}
	return b.db.Expand(`INSERT INTO rove.config_entries VALUES ` + strings.Join(values, ", ") +
		` ON CONFLICT (node, section, id) DO UPDATE SET place = excluded.place, entry = excluded.entry`)
}
