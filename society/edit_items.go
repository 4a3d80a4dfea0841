package society

import (
	"slices"
	"strconv"
)

// patchItems lets a patch reach into doc's lists by position, as in
// {stages: {1: {workers: 8}}}, by putting the whole list in its place. Null removes an item.
func patchItems(doc, patch *value, r *report) {
	for i, e := range patch.entries {
		old := doc.memberFold(e.key)
		if old.kind != listValue || e.value.kind != mapValue {
			continue
		}
		list, removed := old.unexpanded(), map[*value]bool{}
		for _, item := range e.value.entries {
			switch at, err := strconv.Atoi(item.key); {
			case err != nil || at < 0 || at >= len(list.entries):
				r.add(inEdit(e.key), "%s has no item %.20q; it has %d, counted from 0, and to add one you set the whole list", e.key, item.key, len(list.entries))
			case item.value.kind == nullValue:
				removed[list.entries[at].value] = true
			default:
				list.entries[at].value = mergeValue(list.entries[at].value, item.value, true, nil)
			}
		}
		list.entries = slices.DeleteFunc(list.entries, func(item entry) bool { return removed[item.value] })
		patch.entries[i].value = list
	}
}
