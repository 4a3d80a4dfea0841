-- The messages of all queues. Times are the database's, in Unix milliseconds.
CREATE TABLE rove.messages (
    id       INTEGER PRIMARY KEY AUTOINCREMENT, -- never used twice, since leases name it
    queue    TEXT NOT NULL,
    state    INTEGER NOT NULL, -- ready, delayed, leased or dead, from 0
    rank     INTEGER NOT NULL, -- the priority, negated
    due      INTEGER NOT NULL, -- when time next changes its state, or 0
    expires  INTEGER NOT NULL, -- 0 for never
    created  INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    turn     INTEGER NOT NULL, -- rises when a lease begins or ends
    owner    TEXT NOT NULL,    -- empty unless it is leased
    tag      TEXT NOT NULL,
    cause    TEXT NOT NULL,    -- of its last failure
    body     BLOB NOT NULL
) STRICT;
CREATE INDEX rove.messages_order ON rove.messages (queue, state, rank);
CREATE INDEX rove.messages_due ON rove.messages (queue, due) WHERE due <> 0;
CREATE INDEX rove.messages_owned ON rove.messages (owner) WHERE owner <> '';

-- The keys of recent puts, which outlast their messages.
CREATE TABLE rove.message_keys (
    queue   TEXT NOT NULL,
    name    TEXT NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (queue, name)
) STRICT;
CREATE INDEX rove.message_keys_expiry ON rove.message_keys (expires);
