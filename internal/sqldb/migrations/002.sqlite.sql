-- The head of each node's configuration store.
CREATE TABLE rove.config_nodes (
    node    TEXT PRIMARY KEY,
    format  INTEGER NOT NULL,
    version INTEGER NOT NULL, -- 0 until it is first saved
    folder  TEXT NOT NULL,    -- identifies the data folder that it was last opened from
    opening TEXT NOT NULL,    -- identifies that opening; no other may write
    beat    INTEGER NOT NULL  -- its last sign of life in Unix milliseconds, or 0 once closed
) STRICT, WITHOUT ROWID;

-- Its members, in JSON: the objects of the tree and of the file, and the history.
CREATE TABLE rove.config_entries (
    node    TEXT NOT NULL,
    section TEXT NOT NULL,
    id      TEXT NOT NULL,
    place   INTEGER NOT NULL,
    entry   TEXT NOT NULL,
    PRIMARY KEY (node, section, id)
) STRICT;
