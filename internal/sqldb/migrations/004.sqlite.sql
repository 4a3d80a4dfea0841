-- A message's attempts that ended in an error, those whose owners vanished, and its returns from the dead.
ALTER TABLE rove.messages ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rove.messages ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rove.messages ADD COLUMN redrives INTEGER NOT NULL DEFAULT 0;

-- A flow's scatter that waits for replies, and the replies that have come.
CREATE TABLE rove.gatherings (
    id      INTEGER PRIMARY KEY,
    message INTEGER NOT NULL, -- which is delayed until the deadline, or the last reply
    missing INTEGER NOT NULL
) STRICT;
CREATE TABLE rove.gathered (
    gathering INTEGER NOT NULL,
    part      INTEGER NOT NULL,
    body      BLOB NOT NULL,
    PRIMARY KEY (gathering, part)
) STRICT;
