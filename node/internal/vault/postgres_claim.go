package vault

import (
	"cmp"
	"slices"
)

// Locks are taken on rows, then on names, each in order, and last on the owner:
// what the result does not need runs after it.
var postgresTake = postgresPhrases.Replace(withParameters(`
	node text, run bigint, keys bigint[], epochs bigint[], ifLiving bool[], specs bytea[]`, `
	WITH granted AS (
		UPDATE rove.agents SET node = @node, run = @run, epoch = epoch + 1, wake_at = 0, spec = coalesce(@specs[i], spec)
		WHERE incarnation = ANY(@keys) AND epoch = @epochs[i] AND NOT (ended AND @ifLiving[i])
		RETURNING incarnation
	), seeded AS (
		INSERT INTO rove.agents (node, run, wake_at, incarnation, name, kind, ended, epoch, commits, changes, spec, state, image)
		SELECT @node, @run, 0, * FROM unnest($7::bigint[], $8::text[], $9::text[], $10::bool[],
			$11::bigint[], $12::bigint[], $13::bigint[], $14::bytea[], $15::bytea[], $16::bytea[])
		ON CONFLICT DO NOTHING RETURNING incarnation
	), changes AS (
		INSERT INTO rove.agent_parts SELECT * FROM unnest($17::bigint[], $18::bigint[], $19::bytea[]) c (incarnation)
		WHERE (incarnation IN (TABLE seeded)) IS TRUE -- looked up in a hash table, however few rows are expected
	), beat AS (`+upsertBeat+`)
	SELECT string_agg(int8send(incarnation), '') FROM (TABLE granted UNION ALL TABLE seeded) done`))

func (d postgres) take(by Owner, grants []grant, seeds []Row) (done []uint64, err error) {
	slices.SortFunc(grants, func(a, b grant) int { return compareKeys(a.incarnation, b.incarnation) })
	slices.SortFunc(seeds, func(a, b Row) int { return cmp.Compare(a.Name, b.Name) })
	var changeKeys, changeParts []int64
	var changes [][]byte
	for _, r := range seeds {
		for i, change := range r.Changes {
			changeKeys, changeParts = append(changeKeys, int64(r.Incarnation)), append(changeParts, int64(i+1))
			changes = append(changes, seal(r.Incarnation, partChange, change))
		}
	}
	return d.incarnations(postgresTake, by.Node, int64(by.Run),
		column(grants, func(g *grant) int64 { return int64(g.incarnation) }),
		column(grants, func(g *grant) int64 { return int64(g.epoch) }),
		column(grants, func(g *grant) bool { return g.ifLiving }),
		column(grants, func(g *grant) []byte {
			spec, _ := sealOrNull(g.incarnation, partSpec, g.spec).([]byte)
			return spec
		}),
		column(seeds, func(r *Row) int64 { return int64(r.Incarnation) }),
		column(seeds, func(r *Row) string { return r.Name }),
		column(seeds, func(r *Row) string { return r.Kind }),
		column(seeds, func(r *Row) bool { return r.Ended }),
		column(seeds, func(r *Row) int64 { return int64(r.Epoch) }),
		column(seeds, func(r *Row) int64 { return int64(r.Commits) }),
		column(seeds, func(r *Row) int64 { return int64(len(r.Changes)) }),
		column(seeds, func(r *Row) []byte { return seal(r.Incarnation, partSpec, r.Spec) }),
		column(seeds, func(r *Row) []byte { return seal(r.Incarnation, partState, r.State) }),
		column(seeds, func(r *Row) []byte { return seal(r.Incarnation, partImage, r.Image) }),
		changeKeys, changeParts, changes)
}
