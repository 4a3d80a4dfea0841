package society

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/params"
)

// onlyVariables matches the one way to write a secret that gives nothing away.
var onlyVariables = regexp.MustCompile(`^(\$\{[A-Za-z_]\w*\})+$`)

// bareSecret matches a secret that is written with no quotes. Its literal start keeps it fast on a large file.
var bareSecret = regexp.MustCompile(`secret["']?[ \t]*[:=][ \t]*\[?([^\s"'{}\[\]$]+)`)

var anyVariable = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)

// secretVariables is the set of variables whose values are never shown.
type secretVariables map[string]bool

// variablesIn returns the names of the variables that a writing refers to.
func variablesIn(written string) (names []string) {
	for _, m := range reference.FindAllStringSubmatch(written, -1) {
		if m[1] != "" {
			names = append(names, m[1])
		}
	}
	return names
}

// with returns s and the variables that a file's secret and its database's password come from.
func (s secretVariables) with(doc *value, env environment) secretVariables {
	all := secretVariables{}
	maps.Copy(all, s)
	for _, a := range societyType.attributes {
		if a.hide == nil {
			continue
		}
		all[a.variable] = true
		doc.memberFold(a.key).scalars(func(v *value) {
			text, _ := env.expand(v.written)
			for _, name := range variablesIn(v.written) {
				all[name] = all[name] || !strings.Contains(a.hide(text), env[name])
			}
		})
	}
	return all
}

// of returns s and the variables that the tree's secret settings come from.
func (s secretVariables) of(tree part) secretVariables {
	all := maps.Clone(s)
	for _, o := range tree {
		if o.typ.open {
			o.attrs[settingsKey].scalars(func(v *value) {
				for _, name := range variablesIn(v.written) {
					all[name] = all[name] || v.masked
				}
			})
		}
	}
	return all
}

func (v *value) holdsSecret() (found bool) {
	v.scalars(func(s *value) { found = found || s.secret })
	return found
}

func isSecret(f reflect.StructField) bool { return f.Tag.Get("rove") == "secret" }

// markSecrets finds the values in v that go to fields of t that are tagged
// `rove:"secret"`, and refuses those that are written in clear.
func markSecrets(v *value, t reflect.Type, r *report) {
	if v == nil || t == nil {
		return
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for _, e := range v.entries {
		switch t.Kind() {
		case reflect.Map, reflect.Slice, reflect.Array:
			markSecrets(e.value, t.Elem(), r)
		case reflect.Struct:
			if f, ok := params.Field(t, e.key); ok && isSecret(f) {
				e.value.scalars(func(s *value) { markSecret(s, e.key, r) })
			} else if ok {
				markSecrets(e.value, f.Type, r)
			}
		}
	}
}

func markSecret(v *value, key string, r *report) {
	if v.kind == nullValue || v.written == "" || v.masked {
		return
	}
	v.secret, v.masked = true, true
	if !onlyVariables.MatchString(v.written) {
		r.refuse(v, "the setting %.60q is secret, and is never kept in clear; put it in a variable, and write ${NAME} with no default", key)
		v.broken = true
	}
}

// unmask gives each mask in v the writing of the secret that old has in that place.
func unmask(v, old *value) {
	if v.kind == textValue && v.written == mask && old.masked {
		v.written = old.written
	}
	for i, e := range v.entries {
		if v.kind == mapValue {
			unmask(e.value, old.memberFold(e.key))
		} else if i < len(old.entries) {
			unmask(e.value, old.entries[i].value)
		}
	}
}

// hideBareSecrets masks a secret that the faults of a file quote as something else,
// such as an alias for its first character or a key for its comma.
func hideBareSecrets(err error, file []byte) error {
	faults, _ := errors.AsType[Faults](err)
	for _, m := range bareSecret.FindAllSubmatch(file, keyring.MaxSecrets) {
		for _, secret := range strings.SplitN(string(m[1]), ",", keyring.MaxSecrets) {
			if secret = strings.TrimLeft(secret, "*!"); len(secret) < keyring.MinSecret-1 {
				continue
			}
			for i, f := range faults {
				if before, after, found := strings.Cut(f.Message, secret[:keyring.MinSecret-1]); found {
					faults[i].Message = before + mask + after[max(0, strings.IndexAny(after, ` "'`)):]
				}
			}
		}
	}
	return err
}

// checkNoLeak keeps an edit from handing the society's secret to an agent or a plug-in,
// which could show it to someone who has only a token for the admin API.
func (st *Store) checkNoLeak(steps []step) error {
	secrets := st.society.Secrets()
	copies := func(v *value) (n int) {
		v.scalars(func(s *value) {
			if !s.masked && slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(s.text, secret) }) {
				n++
			}
		})
		return n
	}
	for _, s := range steps {
		if s.next == nil || len(secrets) == 0 {
			continue
		}
		for key, v := range s.next.attrs {
			if n := copies(v); n > 0 && (s.old == nil || n > copies(s.old.attrs[key])) {
				return classed(ErrInvalid, "%s of %s would hold the society's secret, which only the node's own file can give it", key, s.next.id())
			}
		}
	}
	return nil
}

// scrub takes the secrets out of a message that came from elsewhere.
func (st *Store) scrub(text string, trees ...part) string {
	s := st.society
	secrets := slices.Concat(s.Secrets(), st.secrets())
	for _, tree := range trees {
		for name, secret := range s.in.secrets.of(tree) {
			if secret {
				secrets = append(secrets, s.in.env[name])
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, mask)
		}
	}
	return text
}
