package society

// revive returns tree with the values that came from a backend expanded and checked.
// It leaves kinds and settings alone, which an earlier build may have had.
func (st *Store) revive(tree part, r *report) part {
	in := st.society.in
	var steps []step
	for _, o := range tree {
		revived := o
		for _, key := range o.storedKeys() {
			if o.attrs[key].expanded {
				continue
			}
			v := o.attrs[key].unexpanded()
			x := expander{env: in.env, secrets: in.secrets, report: r}
			if err := x.walk(v, maxDepth); err != nil {
				r.include(err)
				return tree
			}
			if a := o.typ.attribute(key); a != nil {
				v = a.accept(v, r)
			} else {
				markSecrets(v, in.catalog.plugins(o.typ)[o.name], r)
			}
			revived = revived.withAttribute(key, v)
		}
		if revived != o {
			steps = append(steps, step{o, revived})
		}
	}
	return tree.with(steps)
}
