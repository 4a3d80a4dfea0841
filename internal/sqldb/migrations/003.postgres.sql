-- The messages of all queues. Times are the database's, in Unix milliseconds.
-- Claims step over the rows that were deleted since the last vacuum, so one is due
-- after a fixed number of them, however long the backlog.
CREATE TABLE rove.messages (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    due      bigint NOT NULL,           -- when time next changes its state, or 0
    expires  bigint NOT NULL,           -- 0 for never
    created  bigint NOT NULL,
    turn     bigint NOT NULL,           -- rises when a lease begins or ends
    state    integer NOT NULL,          -- ready, delayed, leased or dead, from 0
    rank     integer NOT NULL,          -- the priority, negated
    attempts integer NOT NULL,
    queue    text COLLATE "C" NOT NULL,
    owner    text COLLATE "C" NOT NULL, -- empty unless it is leased
    tag      text COLLATE "C" NOT NULL,
    cause    text NOT NULL,             -- of its last failure
    body     bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
-- The condition holds for every row. It keeps the index from the statements that
-- do not repeat it, which while the table is empty would scan it for an id.
CREATE INDEX messages_order ON rove.messages (queue, state, rank, id) WHERE queue <> '';
CREATE INDEX messages_due ON rove.messages (queue, due) WHERE due <> 0;
CREATE INDEX messages_owned ON rove.messages (owner) WHERE owner <> '';
ALTER TABLE rove.messages ALTER body SET STORAGE EXTERNAL;

-- The keys of recent puts, which outlast their messages.
CREATE TABLE rove.message_keys (
    queue   text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    expires bigint NOT NULL,
    PRIMARY KEY (queue, name)
);
CREATE INDEX message_keys_expiry ON rove.message_keys (expires);
