package vault

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// forgetAfter is the silence after which an owner without rows is forgotten.
const forgetAfter = time.Minute

var (
	errNotOpen = errors.New("the vault is not open")
	errClosed  = errors.New("the vault is closed")
)

// allows reports whether the claim, which has found row h, is granted to by.
func (c *Claim) allows(by Owner, h *Head) bool {
	if c.OnlySeed && (c.Seed == nil || c.Seed.Incarnation != h.Incarnation) {
		return false
	}
	return h.Owner == Owner{} || h.Owner.Node == by.Node && h.Owner.Run <= by.Run || h.Epoch == c.Epoch
}

// seeds reports whether the claim creates a row if it finds none.
func (c *Claim) seeds() bool { return c.Incarnation == 0 && c.Seed != nil }

// seeded returns the row that the claim creates. It shares the claim's bytes.
func (c *Claim) seeded(by Owner) Row {
	r := *c.Seed
	r.Name, r.Owner, r.Damage = c.Name, by, nil
	if c.Spec != nil {
		r.Spec = c.Spec
	}
	return r
}

// follows reports whether the write is the next one for a row.
func (w *Write) follows(epoch, commits uint64) bool {
	return w.Epoch == epoch && w.Number == commits+1
}

// repeats reports whether the write was a row's last one.
func (w *Write) repeats(epoch, commits uint64) bool { return w.Epoch == epoch && w.Number == commits }

// isText reports whether every database can store s as text.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func checkClaims(by Owner, claims []Claim) error {
	if by.Node == "" {
		return errors.New("the claimant has no name")
	}
	for _, c := range claims {
		switch {
		case !isText(c.Name):
			return fmt.Errorf("name %q is not text", c.Name)
		case c.seeds() && !isText(c.Seed.Kind):
			return fmt.Errorf("kind %q is not text", c.Seed.Kind)
		case c.seeds() && (c.Seed.Incarnation == 0 || c.Seed.Epoch == 0):
			return fmt.Errorf("the seed of %q needs an incarnation and an epoch", c.Name)
		}
	}
	return nil
}

func checkWrites(writes []Write) error {
	seen := make(map[uint64]struct{}, len(writes))
	for _, w := range writes {
		_, twice := seen[w.Incarnation]
		switch {
		case twice:
			return fmt.Errorf("row %x is written twice in one commit", w.Incarnation)
		case w.Append && w.Truncate:
			return fmt.Errorf("the write to row %x both appends and truncates", w.Incarnation)
		case w.Fate > Delete:
			return fmt.Errorf("the write to row %x has the unknown fate %d", w.Incarnation, w.Fate)
		}
		seen[w.Incarnation] = struct{}{}
	}
	return nil
}

func compareHeads(a, b Head) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Incarnation, b.Incarnation))
}

// compareKeys orders incarnations as SQL does, whose integers are signed.
func compareKeys(a, b uint64) int { return cmp.Compare(int64(a), int64(b)) }

func sortOwners(owners []Presence) {
	slices.SortFunc(owners, func(a, b Presence) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Run, b.Run))
	})
}

// clone copies b. Like all bytes that leave a vault, the copy is nil if it is empty.
func clone(b []byte) []byte { return append([]byte(nil), b...) }

func (h Head) clone() Head {
	h.Spec = clone(h.Spec)
	return h
}

func (r Row) clone() Row {
	c := Row{Head: r.Head.clone(), State: clone(r.State), Image: clone(r.Image)}
	for _, change := range r.Changes {
		c.Changes = append(c.Changes, clone(change))
	}
	return c
}
