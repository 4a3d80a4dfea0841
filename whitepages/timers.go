package whitepages

import (
	"maps"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

// alarm is a timer that rings once, at the earliest time that it was set for.
type alarm struct {
	timer clock.Timer
	due   time.Time
	// setting tells a ring that lost the race with stop from the current one.
	setting uint64
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
	a.setting++
}

// arm makes sure that ring runs, under the lock, no later than after wait.
func (d *Directory) arm(a *alarm, wait time.Duration, ring func(*Directory)) {
	due := d.clock.Now().Add(wait)
	if d.closed || a.timer != nil && !due.Before(a.due) {
		return
	}
	a.stop()
	setting := a.setting
	a.due = due
	a.timer = d.clock.AfterFunc(wait, func() {
		d.mu.Lock()
		defer d.unlock()
		if a.setting == setting {
			a.timer = nil
			ring(d)
		}
	})
}

func (d *Directory) keepTicking() {
	if d.tickAlarm.timer != nil {
		return
	}
	interval := probeInterval + probeInterval*time.Duration(len(d.peers))/probeScale
	jittered := interval*3/4 + time.Duration(d.rand.Int64N(int64(interval/2)))
	d.arm(&d.tickAlarm, jittered, (*Directory).tick)
}

// tick does the slow work. A lone node with none left has no timer at all.
func (d *Directory) tick() {
	now := d.clock.Now()
	d.deleteSettled(now)
	d.tendRepeals()
	d.retireLeavers(now)
	d.expireGrants(now)
	maps.DeleteFunc(d.snapshots, func(_ string, s *snapshot) bool { return now.After(s.expires) })
	d.held = nil
	if len(d.peers) > 0 {
		d.probe(d.randomPeer(), false)
	}
	if len(d.peers)+len(d.settled)+len(d.repeals)+len(d.leavers)+len(d.grants)+len(d.snapshots) > 0 {
		d.keepTicking()
	}
}

func (d *Directory) retryIn(wait time.Duration) { d.arm(&d.retryAlarm, wait, (*Directory).retry) }

// retry repeats or gives up the requests that are open.
func (d *Directory) retry() {
	now := d.clock.Now()
	d.retryPulls(now)
	d.retryPublications(now)
	d.retryClaims(now)
	if len(d.pulls)+len(d.publications)+len(d.open) > 0 {
		d.retryIn(retryStep)
	}
}
