package vault

import (
	"database/sql"
	"time"
)

const (
	// Not EXISTS, which a planner may turn into a join with all the agents.
	hasRows = `(SELECT 1 FROM rove.agents a WHERE a.node = o.node AND a.run = o.run LIMIT 1) IS NOT NULL`

	upsertSide = `
		INSERT INTO rove.owners VALUES ($1, $2, now(), $3, $4)
		ON CONFLICT (node, run) DO UPDATE SET beat = excluded.beat, side_nodes = $3, side_first = $4`
	upsertBeat = `
		INSERT INTO rove.owners VALUES ($1, $2, now(), 0, '')
		ON CONFLICT (node, run) DO UPDATE SET beat = excluded.beat`
	selectOwners = `SELECT node, run, now() - beat, side_nodes, side_first, ` + hasRows + ` FROM rove.owners o`
	// A claim that races this renews the beat, and so keeps its owner.
	deleteSilent = `DELETE FROM rove.owners AS o WHERE now() - beat > $1 AND NOT (` + hasRows + `)`
	selectDue    = `
		SELECT ` + headColumns + ` FROM rove.agents WHERE wake_at <> 0 AND wake_at < $1
		ORDER BY wake_at, incarnation LIMIT $2`
)

func (v *sqlVault) Survey(q Query) (survey Survey, err error) {
	s, err := v.store()
	beating, forget := q.Beat != Owner{}, false
	if err == nil && beating {
		err = s.exec(upsertSide, q.Beat.Node, int64(q.Beat.Run), q.Side.Nodes, q.Side.First)
	}
	if err == nil {
		survey.Owners, forget, err = s.owners()
	}
	if err == nil && beating && forget {
		err = s.exec(deleteSilent, forgetAfter.Milliseconds())
	}
	if err == nil && q.Limit > 0 {
		survey.Due, err = s.heads(selectDue, q.Due, q.Limit)
	}
	if err != nil {
		return Survey{}, err
	}
	return survey, nil
}

// owners returns those that have rows, and whether any of the others can be forgotten.
func (s *store) owners() (owners []Presence, forget bool, err error) {
	err = s.query(func(rows *sql.Rows) error {
		var p Presence
		var run, silence int64
		var owns bool
		err := rows.Scan(&p.Node, &run, &silence, &p.Side.Nodes, &p.Side.First, &owns)
		p.Run, p.Silence = uint64(run), max(0, time.Duration(silence)*time.Millisecond)
		if owns {
			owners = append(owners, p)
		} else if p.Silence > forgetAfter {
			forget = true
		}
		return err
	}, selectOwners)
	sortOwners(owners)
	return owners, forget, err
}

func (s *store) exec(query string, args ...any) error {
	_, err := s.db.Exec(background, s.db.Expand(s.phrase(query)), args...)
	return err
}
