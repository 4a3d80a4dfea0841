-- A message's attempts that ended in an error, those whose owners vanished, and its returns from the dead.
ALTER TABLE rove.messages ADD COLUMN failures integer NOT NULL DEFAULT 0, ADD COLUMN crashes integer NOT NULL DEFAULT 0;
ALTER TABLE rove.messages ADD COLUMN redrives integer NOT NULL DEFAULT 0;

-- A flow's scatter that waits for replies, and the replies that have come.
CREATE TABLE rove.gatherings (
    id      bigint PRIMARY KEY,
    message bigint NOT NULL, -- which is delayed until the deadline, or the last reply
    missing integer NOT NULL
);
CREATE TABLE rove.gathered (
    gathering bigint NOT NULL,
    part      integer NOT NULL,
    body      bytea NOT NULL,
    PRIMARY KEY (gathering, part)
);
