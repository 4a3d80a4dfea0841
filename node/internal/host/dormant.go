package host

import (
	"slices"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// These carry out orders for durable agents that have no cell: new ones, and
// those that are halted or put away.

// mayHaveStopped reports whether an entry may be all that is left of a durable agent.
func (h *Host) mayHaveStopped(e whitepages.Entry) bool {
	return h.spec(e.Spec).GetDurable() && (!e.Reachable || e.Incarnation == 0)
}

func (h *Host) spawnDurable(j *job, t tenant) {
	j.waitsFor = "the database"
	h.pursue(&pursuit{
		name: t.name, claim: vault.Claim{Name: t.name, Seed: h.seed(&t), OnlySeed: true},
		done: func(_ vault.Head, err error) {
			h.cfg.Pages.Release(t.name)
			if fault.ClassOf(err) == fault.NameTaken && j.order.GetDeclare() {
				h.undeclare(t.name, func(error) { j.finish(err) })
			} else {
				j.finish(err)
			}
		},
	})
}

// withRow passes on the row of the job's agent, or ends the job.
func (h *Host) withRow(j *job, then func(*vault.Row)) {
	name := j.order.GetAgent().GetName()
	j.waitsFor = "the database"
	h.db.ifReady(func(err error) {
		if err != nil {
			j.finish(err)
			return
		}
		h.find(name, func(row *vault.Row) {
			if row == nil {
				j.finish(fault.UnknownName.New("no agent is named %q", name))
			} else if j.done != nil {
				then(row)
			}
		})
	})
}

// workOnPutAway wakes an agent for any order but an inspection.
func (h *Host) workOnPutAway(j *job, t tenant) {
	h.withRow(j, func(row *vault.Row) {
		if j.order.GetVerb() == agentpb.Order_INSPECT {
			h.inspectRow(j, row)
		} else {
			h.summon(t, func(error) { h.retry(j) })
		}
	})
}

// workOnUnclaimed waits for an agent to resume, unless the order needs only its row.
func (h *Host) workOnUnclaimed(j *job) {
	h.withRow(j, func(row *vault.Row) {
		t := h.tenantIn(&row.Head)
		owner, member := h.roster.view().members[row.Owner.Node]
		switch verb := j.order.GetVerb(); {
		case verb == agentpb.Order_INSPECT:
			h.inspectRow(j, row)
		case member && owner.Status.Live() && owner.Run == row.Owner.Run, h.couldRun(&t), h.claims.pursuits.Get(t.name) != nil:
			h.retry(j)
		case verb != agentpb.Order_STOP:
			j.finish(errHomeless(&t))
		default:
			release := h.guardRow(t.name)
			h.claim(vault.Claim{Incarnation: row.Incarnation, Epoch: row.Epoch}, func(r *vault.Claimed) {
				if r.Granted && r.Ended { // it has stopped meanwhile, and its last messages are now this node's
					h.survey.take(&r.Head, 0)
				} else if r.Granted {
					h.reserve(h.tenantIn(&r.Head), halted, errHomeless(&t))
				}
				release()
				h.retry(j)
			})
		}
	})
}

// couldRun counts the nodes that are draining, since a drain may yet fail.
func (h *Host) couldRun(t *tenant) bool {
	return slices.ContainsFunc(h.roster.view().live, func(m cluster.Member) bool { return h.canHost(&m, t) })
}

// workOnUnlisted looks for an agent that was put away under a rule that has gone.
func (h *Host) workOnUnlisted(j *job) {
	j.waitsFor = "the database"
	h.find(j.order.GetAgent().GetName(), func(row *vault.Row) {
		if j.searched = row == nil || row.Owner != (vault.Owner{}); j.searched {
			h.work(j)
		} else {
			h.workOnPutAway(j, h.tenantIn(&row.Head))
		}
	})
}

func (h *Host) workOnHalted(j *job, r *reservation) {
	h.withRow(j, func(row *vault.Row) {
		switch verb := j.order.GetVerb(); {
		case verb == agentpb.Order_INSPECT:
			h.inspectRow(j, row)
		case h.reserved.Get(r.name) != r || h.claims.pursuits.Get(r.name) != nil:
			h.retry(j)
		case verb == agentpb.Order_RESTART:
			h.pursue(&pursuit{name: r.name, claim: vault.Claim{Incarnation: row.Incarnation}, done: func(_ vault.Head, err error) { j.finish(err) }})
		case verb == agentpb.Order_STOP:
			h.undeclareAtHome(j, &r.tenant, func(err error) {
				if err != nil {
					j.finish(err)
				} else {
					h.deleteHalted(j, r, row)
				}
			})
		default:
			j.finish(r.cause)
		}
	})
}

// deleteHalted is the one way to be rid of a state that cannot be read.
func (h *Host) deleteHalted(j *job, r *reservation, row *vault.Row) {
	if h.reserved.Get(r.name) != r || h.claims.pursuits.Get(r.name) != nil {
		h.retry(j)
		return
	}
	release := h.guardRow(r.name)
	w := vault.Write{Incarnation: row.Incarnation, Epoch: r.epoch, Number: row.Commits + 1, Fate: vault.Delete}
	h.committer.add(commit{w, func(stored bool) {
		h.do(func() {
			if h.reserved.Get(r.name) == r {
				h.unreserve(r.name)
			}
			if release(); stored {
				j.finish(nil)
			} else {
				h.retry(j)
			}
		})
	}})
}
