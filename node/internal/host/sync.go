package host

import "time"

// syncAgain is the wait before a node that did not answer is asked again.
const syncAgain = 200 * time.Millisecond

// Sync calls done once the white pages hold what the live nodes' do.
func (h *Host) Sync(done func(error)) {
	h.do(func() {
		h.readMembers()
		h.syncAll(func(map[string]bool) { done(nil) })
	})
}

// syncAll calls done, with the nodes that answered, once the white pages hold
// what every live node's do.
func (h *Host) syncAll(done func(answered map[string]bool)) {
	answered, live := map[string]bool{}, h.roster.view().live
	left := len(live)
	for _, m := range live {
		synced := func(err error) {
			h.do(func() {
				answered[m.Name] = err == nil
				if left--; left == 0 {
					done(answered)
				}
			})
		}
		if m.Name == h.cfg.Node {
			synced(nil)
		} else {
			h.cfg.Pages.Sync(m.Name, synced)
		}
	}
}

// unanswered returns a live node that is not among those, or "".
func (h *Host) unanswered(answered map[string]bool) string {
	for _, m := range h.roster.view().live {
		if !answered[m.Name] {
			return m.Name
		}
	}
	return ""
}

// syncFor is syncAll for a job that needs every live node to answer. Until they
// have, it starts the job over.
func (h *Host) syncFor(j *job, then func()) {
	j.waitsFor = "the white pages"
	h.syncAll(func(answered map[string]bool) {
		if node := h.unanswered(answered); node != "" {
			h.retry(j)
			j.waitsFor = "the white pages of " + node
		} else if j.done != nil {
			then()
		}
	})
}
