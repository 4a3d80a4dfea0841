package sqlqueue

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
)

// Statements are written once, with these phrases for what differs. "@in(…)@" is a
// subquery that picks rows, and passes over those that another transaction holds.
// "@held" matches the leases in $1 and $2: on SQLite one, and on PostgreSQL sorted
// arrays, which unlike a join leave the planner no choice. "@ordered" admits the
// index messages_order. "@names" is a table of the texts in the JSON array $1. "@now" is
// the server's time or, since SQLite has no server, this process's, even in a test's virtual time.
var (
	sqlitePhrases = strings.NewReplacer(
		"@in(", "IN (", ")@", ")",
		"@held", "id = $1 AND turn = $2",
		"@returning", "",
		"@names", "json_each($1) AS names",
		"@row", "rowid",
		"@ordered", "",
		"::bigint", "",
	)
	postgresPhrases = strings.NewReplacer(
		"@now", "floor(date_part('epoch', statement_timestamp()) * 1000)::bigint",
		"@in(", "= ANY(ARRAY(", ")@", " FOR UPDATE SKIP LOCKED))",
		"@held", "id = ANY($1::bigint[]) AND turn = ($2::bigint[])[width_bucket(id, $1::bigint[])]",
		"@returning", "RETURNING id",
		"@names", "json_array_elements_text($1::text::json) AS names (value)",
		"@row", "ctid",
		"@ordered", "queue <> '' AND",
	)
)

// sql returns a constant statement in the database's dialect, and its arguments.
func (s *Store) sql(statement string, args ...any) (string, []any) {
	timed := !s.postgres && strings.Contains(statement, "@now")
	if timed {
		args = append(slices.Clip(args), time.Now().UnixMilli())
	}
	phrased, ok := s.statements.Load(statement)
	if !ok {
		text, phrases := statement, sqlitePhrases
		if timed {
			text = strings.ReplaceAll(text, "@now", "$"+strconv.Itoa(len(args)))
		}
		if s.postgres {
			phrases = postgresPhrases
		}
		phrased = s.db.Expand(phrases.Replace(text))
		s.statements.Store(statement, phrased)
	}
	return phrased.(string), args
}

func (s *Store) exec(tx *sqldb.Tx, statement string, args ...any) (int64, error) {
	statement, args = s.sql(statement, args...)
	return tx.Exec(statement, args...)
}

func (s *Store) query(tx *sqldb.Tx, each func(*sql.Rows) error, statement string, args ...any) error {
	statement, args = s.sql(statement, args...)
	return tx.Query(each, statement, args...)
}

func (s *Store) read(ctx context.Context, each func(*sql.Rows) error, statement string, args ...any) error {
	statement, args = s.sql(statement, args...)
	return s.db.Query(ctx, each, statement, args...)
}
