package vault

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/sqldb"
)

// postgres makes each transaction one statement. That is one round trip, and the
// server takes no lock until it has all that it needs to finish, so a client that
// freezes holds none.
//
// Statements for many rows take a sorted array of incarnations, and arrays beside
// it in which "[i]" finds a row's element by binary search. Unlike a join, this has
// only one plan, which locks the rows in the order of their keys.
type postgres struct{ db *sqldb.DB }

var postgresPhrases = strings.NewReplacer(
	"IN $1", "= ANY($1)",
	"IN $2", "= ANY($2)",
	"now()", "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
)

func (postgres) phrase(query string) string { return postgresPhrases.Replace(query) }

func (postgres) set(values any) any { return values }

// withParameters numbers and types each "@name" of a statement, and fills in its "[i]".
func withParameters(parameters, query string) string {
	query = strings.ReplaceAll(query, "[i]", "[width_bucket(incarnation, @keys)]")
	for i, parameter := range strings.Split(parameters, ",") {
		name, typ, _ := strings.Cut(strings.TrimSpace(parameter), " ")
		query = strings.ReplaceAll(query, "@"+name, fmt.Sprintf("($%d::%s)", i+1, typ))
	}
	return query
}

const (
	postgresPlain = `
		UPDATE rove.agents SET commits = commits + 1, state = coalesce($1, state), image = $2
		WHERE incarnation = $3 AND epoch = $4 AND commits = $5`
	postgresAppend = `
		WITH written AS (
			UPDATE rove.agents SET commits = commits + 1, state = coalesce($1, state), changes = changes + 1
			WHERE incarnation = $3 AND epoch = $4 AND commits = $5 RETURNING changes
		)
		INSERT INTO rove.agent_parts SELECT $3, changes, $2 FROM written`
)

// States and data are slices of one value, since an array of them could not be
// indexed in constant time. The fates 1 to 3 are PutAway, End and Delete.
var postgresWrite = withParameters(`
	keys bigint[], epochs bigint[], commits bigint[], values bytea, stateAt int[], dataAt int[], dataLength int[],
	append bool[], truncate bool[], fate int[], wakeAt bigint[], deletes bool`, `
	WITH locked AS (
		SELECT count(*) >= 0 AS done FROM (
			SELECT FROM rove.agents WHERE @deletes AND incarnation = ANY(@keys) ORDER BY incarnation FOR UPDATE
		) l
	), written AS (
		UPDATE rove.agents SET
			commits = commits + 1,
			state   = CASE WHEN @dataAt[i] > @stateAt[i] THEN substr(@values, @stateAt[i], @dataAt[i] - @stateAt[i]) ELSE state END,
			image   = CASE WHEN @append[i] THEN image ELSE substr(@values, @dataAt[i], @dataLength[i]) END,
			changes = CASE WHEN @truncate[i] THEN 0 ELSE changes + @append[i]::int END,
			node    = CASE @fate[i] WHEN 1 THEN '' ELSE node END,
			run     = CASE @fate[i] WHEN 1 THEN 0 ELSE run END,
			wake_at = CASE @fate[i] WHEN 1 THEN @wakeAt[i] ELSE wake_at END,
			ended   = ended OR @fate[i] = 2
		WHERE (TABLE locked) AND incarnation = ANY(@keys) AND epoch = @epochs[i] AND commits = @commits[i] AND @fate[i] <> 3
		RETURNING incarnation, changes
	), deleted AS (
		DELETE FROM rove.agents
		WHERE @deletes AND (TABLE locked) AND incarnation = ANY(@keys) AND epoch = @epochs[i] AND commits = @commits[i] AND @fate[i] = 3
		RETURNING incarnation
	), appended AS (
		INSERT INTO rove.agent_parts SELECT incarnation, changes, substr(@values, @dataAt[i], @dataLength[i]) FROM written WHERE @append[i]
	), truncated AS (
		DELETE FROM rove.agent_parts
		WHERE incarnation = ANY(ARRAY(SELECT incarnation FROM written WHERE @truncate[i] UNION ALL TABLE deleted))
	)
	SELECT string_agg(int8send(incarnation), '') FROM (SELECT incarnation FROM written UNION ALL TABLE deleted) done`)

func (d postgres) write(writes []Write) (done []uint64, err error) {
	if w := &writes[0]; len(writes) == 1 && w.Fate == Keep && !w.Truncate {
		query := postgresPlain
		if w.Append {
			query = postgresAppend
		}
		n, err := d.db.Exec(background, d.db.Expand(query), w.arguments()...)
		if n == 1 {
			done = []uint64{w.Incarnation}
		}
		return done, err
	}
	writes = slices.Clone(writes)
	slices.SortFunc(writes, func(a, b Write) int { return compareKeys(a.Incarnation, b.Incarnation) })
	var (
		n                                   = len(writes)
		keys, epochs, commits, wakeAt       = make([]int64, n), make([]int64, n), make([]int64, n), make([]int64, n)
		stateAt, dataAt, dataLengths, fates = make([]int32, n), make([]int32, n), make([]int32, n), make([]int32, n)
		appends, truncates                  = make([]bool, n), make([]bool, n)
		values                              []byte
		deletes                             bool // which come after the updates, so all the rows are locked first
	)
	for i, w := range writes {
		keys[i], epochs[i], commits[i], wakeAt[i] = int64(w.Incarnation), int64(w.Epoch), int64(w.Number-1), w.WakeAt
		appends[i], truncates[i], fates[i] = w.Append, w.Truncate, int32(w.Fate)
		deletes = deletes || w.Fate == Delete
		stateAt[i] = int32(len(values) + 1)
		if w.State != nil {
			values = appendSealed(values, w.Incarnation, partState, w.State)
		}
		dataAt[i] = int32(len(values) + 1)
		values = appendSealed(values, w.Incarnation, w.dataPart(), w.Data)
		dataLengths[i] = int32(len(values)+1) - dataAt[i]
	}
	return d.incarnations(postgresWrite, keys, epochs, commits, values, stateAt, dataAt, dataLengths, appends, truncates, fates, wakeAt, deletes)
}

// incarnations runs a statement that returns some, packed into one value.
func (d postgres) incarnations(query string, args ...any) (found []uint64, err error) {
	var packed []byte
	err = d.db.Query(background, sqldb.Into(&packed), d.db.Expand(query), args...)
	for key := range slices.Chunk(packed, 8) {
		found = append(found, binary.BigEndian.Uint64(key))
	}
	return found, err
}

func column[R, V any](rows []R, field func(*R) V) []V {
	values := make([]V, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return values
}
