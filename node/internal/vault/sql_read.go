package vault

import (
	"cmp"
	"database/sql"
	"slices"
)

const (
	headColumns = `incarnation, name, kind, spec, ended, node, run, epoch, commits`
	stateColumn = `coalesce(state, (SELECT data FROM rove.agent_parts p WHERE p.incarnation = a.incarnation AND part = -1))`
	imageColumn = `coalesce(image, (SELECT data FROM rove.agent_parts p WHERE p.incarnation = a.incarnation AND part = 0))`

	selectSought = `
		SELECT ` + headColumns + ` FROM rove.agents WHERE incarnation IN $1
		UNION ALL
		SELECT ` + headColumns + ` FROM rove.agents WHERE name IN $2 AND NOT ended`
	// One statement, so that rows and changes are of one moment.
	selectWhole = `
		SELECT ` + headColumns + `, 0, changes, ` + stateColumn + `, ` + imageColumn + ` FROM rove.agents a WHERE incarnation IN $1
		UNION ALL
		SELECT incarnation, '', '', NULL, false, '', 0, 0, 0, part, 0, NULL, data FROM rove.agent_parts WHERE incarnation IN $1 AND part > 0`
	selectLiving = `SELECT ` + headColumns + `, ` + stateColumn + ` FROM rove.agents a WHERE name = $1 AND NOT ended`
	selectOwned  = `SELECT ` + headColumns + ` FROM rove.agents WHERE node = $1 AND run = $2`
)

func (s *store) query(each func(*sql.Rows) error, query string, args ...any) error {
	return s.db.Query(background, each, s.db.Expand(s.phrase(query)), args...)
}

// scanRow reads headColumns, and more after them. The row has Damage if its spec has.
func scanRow(rows *sql.Rows, more ...any) (r Row, err error) {
	var incarnation, run, epoch, commits int64
	err = rows.Scan(append([]any{&incarnation, &r.Name, &r.Kind, &r.Spec, &r.Ended, &r.Owner.Node, &run, &epoch, &commits}, more...)...)
	r.Incarnation, r.Owner.Run, r.Epoch, r.Commits = uint64(incarnation), uint64(run), uint64(epoch), uint64(commits)
	r.Spec = r.unseal(partSpec, r.Spec)
	return r, err
}

// unseal notes the first damage that it meets.
func (r *Row) unseal(p part, sealed []byte) []byte {
	data, err := unseal(r.Incarnation, p, sealed)
	r.Damage = cmp.Or(r.Damage, err)
	return data
}

func (r *Row) dropIfDamaged() {
	if r.Damage != nil {
		*r = Row{Head: r.Head, Damage: r.Damage}
	}
}

func (s *store) heads(query string, args ...any) (heads []Head, err error) {
	err = s.query(func(rows *sql.Rows) error {
		r, err := scanRow(rows)
		heads = append(heads, r.Head)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return heads, nil
}

type heads struct {
	byIncarnation map[uint64]*Head
	living        map[string]*Head
}

// look reads the heads of some rows, and of the living rows of some names.
func (s *store) look(incarnations []int64, names []string) (heads, error) {
	all, err := s.heads(selectSought, s.set(incarnations), s.set(names))
	found := heads{make(map[uint64]*Head, len(all)), make(map[string]*Head, len(names))}
	for i := range all {
		h := &all[i]
		found.byIncarnation[h.Incarnation] = h
		if !h.Ended {
			found.living[h.Name] = h
		}
	}
	return found, err
}

// load reads whole rows.
func (s *store) load(incarnations []uint64) (map[uint64]*Row, error) {
	if len(incarnations) == 0 {
		return nil, nil
	}
	keys := column(incarnations, func(incarnation *uint64) int64 { return int64(*incarnation) })
	type place struct {
		incarnation uint64
		part        part
	}
	loaded, counts, changes := make(map[uint64]*Row, len(keys)), map[uint64]part{}, map[place][]byte{}
	err := s.query(func(rows *sql.Rows) error {
		var p, count int64
		var state, data []byte
		r, err := scanRow(rows, &p, &count, &state, &data)
		if p > 0 {
			changes[place{r.Incarnation, part(p)}] = data
			return err
		}
		r.State, r.Image = r.unseal(partState, state), r.unseal(partImage, data)
		loaded[r.Incarnation], counts[r.Incarnation] = &r, part(count)
		return err
	}, selectWhole, s.set(keys))
	for incarnation, r := range loaded {
		for p := partChange; p <= counts[incarnation] && r.Damage == nil; p++ {
			r.Changes = append(r.Changes, r.unseal(p, changes[place{incarnation, p}]))
		}
		r.dropIfDamaged()
	}
	return loaded, err
}

func (v *sqlVault) List(owner Owner) ([]Head, error) {
	s, err := v.store()
	if err != nil {
		return nil, err
	}
	heads, err := s.heads(selectOwned, owner.Node, int64(owner.Run))
	slices.SortFunc(heads, compareHeads)
	return heads, err
}

func (v *sqlVault) Find(name string) (found *Row, err error) {
	s, err := v.store()
	if err != nil || !isText(name) {
		return nil, err
	}
	err = s.query(func(rows *sql.Rows) error {
		var state []byte
		r, err := scanRow(rows, &state)
		r.State = r.unseal(partState, state)
		r.dropIfDamaged()
		found = &r
		return err
	}, selectLiving, name)
	if err != nil {
		return nil, err
	}
	return found, nil
}
