-- One life of a durable agent. Every blob ends in a checksum.
CREATE TABLE rove.agents (
    incarnation INTEGER PRIMARY KEY,
    name        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    ended       INTEGER NOT NULL,
    node        TEXT NOT NULL,    -- empty while it is put away
    run         INTEGER NOT NULL,
    epoch       INTEGER NOT NULL,
    commits     INTEGER NOT NULL,
    wake_at     INTEGER NOT NULL, -- 0 unless it is put away until then
    changes     INTEGER NOT NULL, -- how many it has in agent_parts
    spec        BLOB NOT NULL,
    state       BLOB,             -- NULL if it is in agent_parts
    image       BLOB              -- likewise
) STRICT;
CREATE UNIQUE INDEX rove.agents_living ON rove.agents (name) WHERE NOT ended;
CREATE INDEX rove.agents_owned ON rove.agents (node, run);
CREATE INDEX rove.agents_due ON rove.agents (wake_at) WHERE wake_at <> 0;

-- An agent's changes, from 1. SQLite rewrites a whole row to change any of it, so
-- a large state (-1) or image (0) is here too.
CREATE TABLE rove.agent_parts (
    incarnation INTEGER NOT NULL,
    part        INTEGER NOT NULL,
    data        BLOB NOT NULL,
    PRIMARY KEY (incarnation, part)
) STRICT;

-- The last sign of life of each run of a node, in Unix milliseconds.
CREATE TABLE rove.owners (
    node       TEXT NOT NULL,
    run        INTEGER NOT NULL,
    beat       INTEGER NOT NULL,
    side_nodes INTEGER NOT NULL,
    side_first TEXT NOT NULL,
    PRIMARY KEY (node, run)
) STRICT, WITHOUT ROWID;
