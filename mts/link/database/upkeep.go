package database

import (
	"context"
	"errors"
	"time"

	"github.com/rove-agents/rove/internal/sqldb"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

const (
	// A link renews its sign every tidyEvery, and deletes any link's rows that are
	// older than abandoned: expired segments, and the signs of links that have died.
	tidyEvery, abandoned = time.Minute, 3 * time.Minute
	// farewell is how long a closing link may spend on its last rows.
	farewell = time.Second
	logEvery = time.Minute
)

func (p *pump) tidy(ctx context.Context) error {
	depths, err := p.queues.Depths(ctx, queuePrefix)
	if err != nil {
		return err
	}
	err = p.db.Write(ctx, func(tx *sqldb.Tx) error {
		for _, d := range depths {
			if d.Oldest > abandoned {
				old := sqlqueue.Selection{Queue: d.Queue, State: d.State, MinAge: abandoned, Limit: sqlqueue.MaxBatch}
				if _, err := p.queues.Purge(tx, old); err != nil {
					return err
				}
			}
		}
		if err := p.empty(tx, p.self.sign()); err != nil {
			return err
		}
		_, err := p.queues.Put(tx, sqlqueue.Item{Queue: p.self.sign()})
		return err
	})
	if err == nil {
		p.tidied = time.Now()
	}
	return err
}

func (p *pump) empty(tx *sqldb.Tx, queue string) error {
	_, err := p.queues.Purge(tx, sqlqueue.Selection{Queue: queue, State: sqlqueue.Ready, Limit: sqlqueue.MaxBatch})
	return err
}

// leave stores the connections' last rows and deletes the link's own. What it
// cannot do, the peers' time-outs and their tidying will.
func (p *pump) leave() {
	if p.db == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	for more := p.problem() == nil; more; {
		p.gather()
		err := p.db.Write(ctx, func(tx *sqldb.Tx) error {
			return errors.Join(p.put(tx), p.empty(tx, p.self.sign()), p.empty(tx, p.self.queue()))
		})
		more, p.unstored = err == nil && len(p.unstored) > 0, nil
	}
	if err := p.db.Close(); err != nil {
		p.logger.Warn("the database link did not close cleanly", "error", err)
	}
}

// note records how a round went.
func (p *pump) note(err error) {
	if err != nil {
		p.trouble.Store(new(err))
		p.owesNews = p.warn("the database link is unusable, and keeps trying", err) || p.owesNews
	} else if p.trouble.Swap(nil) != nil {
		if p.owesNews {
			p.logger.Info("the database link is usable again")
		}
		p.owesNews = false
		p.recovered()
	}
}

// warn logs, unless it has just done so.
func (p *pump) warn(message string, err error) (logged bool) {
	if time.Since(p.warned) < logEvery {
		return false
	}
	p.warned = time.Now()
	p.logger.Warn(message, "error", err)
	return true
}
