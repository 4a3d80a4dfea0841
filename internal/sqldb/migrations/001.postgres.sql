-- One life of a durable agent. Every bytea ends in a checksum. A plain commit
-- changes no indexed column and finds room on its page, so it touches no index.
CREATE TABLE rove.agents (
    incarnation bigint PRIMARY KEY,
    run         bigint NOT NULL,
    epoch       bigint NOT NULL,
    commits     bigint NOT NULL,
    wake_at     bigint NOT NULL,           -- 0 unless it is put away until then
    changes     bigint NOT NULL,           -- how many it has in agent_parts
    ended       boolean NOT NULL,
    node        text COLLATE "C" NOT NULL, -- empty while it is put away
    name        text COLLATE "C" NOT NULL,
    kind        text NOT NULL,
    spec        bytea NOT NULL,
    state       bytea NOT NULL,
    image       bytea NOT NULL
) WITH (fillfactor = 45);
CREATE UNIQUE INDEX agents_living ON rove.agents (name) WHERE NOT ended;
CREATE INDEX agents_owned ON rove.agents (node, run);
CREATE INDEX agents_due ON rove.agents (wake_at, incarnation) WHERE wake_at <> 0;

-- An agent's changes, from 1.
CREATE TABLE rove.agent_parts (
    incarnation bigint NOT NULL,
    part        bigint NOT NULL,
    data        bytea NOT NULL,
    PRIMARY KEY (incarnation, part)
);

-- Compressing a large value takes longer than writing it.
ALTER TABLE rove.agents ALTER state SET STORAGE EXTERNAL, ALTER image SET STORAGE EXTERNAL;
ALTER TABLE rove.agent_parts ALTER data SET STORAGE EXTERNAL;

-- The last sign of life of each run of a node, in Unix milliseconds.
CREATE TABLE rove.owners (
    node       text COLLATE "C" NOT NULL,
    run        bigint NOT NULL,
    beat       bigint NOT NULL,
    side_nodes bigint NOT NULL,
    side_first text NOT NULL,
    PRIMARY KEY (node, run)
);
