-- The head of each node's configuration store.
CREATE TABLE rove.config_nodes (
    node    text COLLATE "C" PRIMARY KEY,
    format  bigint NOT NULL,
    version bigint NOT NULL,  -- 0 until it is first saved
    folder  text NOT NULL,    -- identifies the data folder that it was last opened from
    opening text NOT NULL,    -- identifies that opening; no other may write
    beat    bigint NOT NULL   -- its last sign of life in Unix milliseconds, or 0 once closed
);

-- Its members, in JSON: the objects of the tree and of the file, and the history.
CREATE TABLE rove.config_entries (
    node    text COLLATE "C" NOT NULL,
    section text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,
    place   bigint NOT NULL,
    entry   text NOT NULL,
    PRIMARY KEY (node, section, id)
);
