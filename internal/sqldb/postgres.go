package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	maxConnections = 4
	// A connection that has rested this long is tried before it is used, and given
	// as long to answer.
	pingAfter       = 2 * time.Second
	deadlockRetries = 8

	// Transactions that are lent have connections of their own, and longer to wait.
	maxLent  = 16
	lentWait = time.Minute
)

type postgres struct {
	pool, lent *sql.DB
	hangUp     context.CancelFunc
}

func openPostgres(url string, options Options) (*postgres, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = options.limits.connect
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "rove"
	}
	life, hangUp := context.WithCancel(context.Background())
	patient := Options{limits: limits{lock: lentWait, idle: lentWait, silence: 2 * lentWait}}
	return &postgres{pool: newPool(life, config.Copy(), options, maxConnections), lent: newPool(life, config, patient, maxLent), hangUp: hangUp}, nil
}

func newPool(life context.Context, config *pgx.ConnConfig, options Options, size int) *sql.DB {
	config.DialFunc = dialer(life, options.limits.silence)
	settings := sessionSettings(options)
	config.AfterConnect = func(ctx context.Context, c *pgconn.PgConn) error { return c.Exec(ctx, settings).Close() }

	pool := stdlib.OpenDB(*config, stdlib.OptionShouldPing(isStale))
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxIdleTime(time.Minute)
	return pool
}

// sessionSettings override whatever the server or the role has for a default.
func sessionSettings(options Options) string {
	l := options.limits
	settings := fmt.Sprintf(`
		SET default_transaction_isolation = 'read committed';
		SET lock_timeout = %d;
		SET idle_in_transaction_session_timeout = %d;
		SET tcp_user_timeout = %[1]d;
		SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`,
		l.lock.Milliseconds(), l.idle.Milliseconds())
	if options.Keyed {
		// A scan that cannot be avoided now looks costly enough to compile, hence no jit.
		settings += `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;`
	}
	return settings
}

// isStale does its own ping, because the driver's has no time-out. If it fails, so will the driver's.
func isStale(ctx context.Context, p stdlib.ShouldPingParams) bool {
	return p.IdleDuration > pingAfter && ping(ctx, p.Conn) != nil
}

func ping(ctx context.Context, c *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingAfter)
	defer cancel()
	return c.Ping(ctx)
}

func (p *postgres) run(ctx context.Context, a access, f func(runner) error) error {
	for try := 0; ; try++ {
		err := p.attempt(ctx, a, f)
		refusal, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			return err
		}
		switch refusal.Code {
		case "40P01": // deadlock_detected
			if try < deadlockRetries {
				continue
			}
		case "55P03": // lock_not_available
			return fmt.Errorf("%w: %w", ErrLocked, err)
		case "XX001", "XX002": // data_corrupted, index_corrupted
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return err
	}
}

func (p *postgres) attempt(ctx context.Context, a access, f func(runner) error) error {
	var options sql.TxOptions
	switch a {
	case readOne, writeOne:
		return f(p.pool)
	case readTx:
		options = sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	tx, err := p.pool.BeginTx(ctx, &options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails only if the transaction is over
	if err := f(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (p *postgres) lend(ctx context.Context) (loan, error) {
	tx, err := p.lent.BeginTx(ctx, nil)
	return loan{tx: tx, own: tx, release: func() {}}, err
}

func (p *postgres) close() error {
	defer p.hangUp()
	_, _ = p.pool.Close(), p.lent.Close() // a connection that is broken has nothing to lose
	return nil
}
