package vault

import "fmt"

// maxRounds bounds how often a claim may lose a race. Each loss is another's win.
const maxRounds = 32

// A grant hands over a row, unless it has changed hands since it was read.
type grant struct {
	incarnation, epoch uint64
	ifLiving           bool
	spec               []byte
}

// A pendingClaim has no result yet.
type pendingClaim struct {
	*Claim
	result *Claimed
	// What the row will be if this round wins it.
	incarnation, epoch uint64
}

// Claim reads, decides, writes on condition that nothing has changed, and reads
// again. No lock is held across a round trip or while large rows are sent, so a
// node that freezes holds up nobody.
func (v *sqlVault) Claim(by Owner, claims []Claim) ([]Claimed, error) {
	s, err := v.store()
	if err == nil {
		err = checkClaims(by, claims)
	}
	if err == nil && len(claims) == 0 {
		_, err = s.take(by, nil, nil)
	}
	if err != nil {
		return nil, err
	}
	results, all := make([]Claimed, len(claims)), make([]pendingClaim, len(claims))
	for i := range claims {
		all[i] = pendingClaim{Claim: &claims[i], result: &results[i]}
	}
	for pending := range batches(all, (*pendingClaim).size) {
		for round := 0; len(pending) > 0; round++ {
			if round == maxRounds {
				return nil, fmt.Errorf("database %s: %d rows keep changing hands", v.source, len(pending))
			}
			if pending, err = s.claim(by, pending); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

func (c *pendingClaim) size() int {
	n := len(c.Spec)
	if c.seeds() {
		n += len(c.Seed.Spec) + len(c.Seed.State) + len(c.Seed.Image)
		for _, change := range c.Seed.Changes {
			n += len(change)
		}
	}
	return n
}

// claim is one round. It returns the claims that lost a race.
func (s *store) claim(by Owner, claims []pendingClaim) (lost []pendingClaim, err error) {
	found, err := s.look(sought(claims))
	if err != nil {
		return nil, err
	}
	hopeful, grants, seeds := decide(by, claims, found)
	done, err := s.take(by, grants, seeds)
	if err != nil {
		return nil, err
	}
	rows, err := s.load(done)
	if err != nil {
		return nil, err
	}
	for _, c := range hopeful {
		if r := rows[c.incarnation]; r != nil && r.Epoch == c.epoch && r.Owner == by {
			*c.result = Claimed{Granted: true, Row: *r}
		} else {
			lost = append(lost, c)
		}
	}
	return lost, nil
}

func sought(claims []pendingClaim) (incarnations []int64, names []string) {
	for _, c := range claims {
		if c.Incarnation != 0 {
			incarnations = append(incarnations, int64(c.Incarnation))
		} else {
			names = append(names, c.Name)
		}
		if c.seeds() {
			incarnations = append(incarnations, int64(c.Seed.Incarnation))
		}
	}
	return incarnations, names
}

// decide settles the claims that are refused, and says what the others need written.
func decide(by Owner, claims []pendingClaim, found heads) (hopeful []pendingClaim, grants []grant, seeds []Row) {
	for _, c := range claims {
		h := found.byIncarnation[c.Incarnation]
		if c.Incarnation == 0 {
			h = found.living[c.Name]
		}
		switch {
		case h != nil && c.allows(by, h):
			grants = append(grants, grant{h.Incarnation, h.Epoch, c.Incarnation == 0, c.Spec})
			c.incarnation, c.epoch = h.Incarnation, h.Epoch+1
			hopeful = append(hopeful, c)
		case h != nil:
			c.result.Head = *h
		case !c.seeds():
		case found.byIncarnation[c.Seed.Incarnation] != nil: // it has been planted before, and has ended
			c.result.Head = *found.byIncarnation[c.Seed.Incarnation]
		default:
			seeds = append(seeds, c.seeded(by))
			c.incarnation, c.epoch = c.Seed.Incarnation, c.Seed.Epoch
			hopeful = append(hopeful, c)
		}
	}
	return hopeful, grants, seeds
}
