-- +goose Up
-- What senders have called their inputs, by which a repeat is known.
CREATE TABLE input_keys (
    name        BLOB PRIMARY KEY,
    sequence    BIGINT NOT NULL, -- the last place taken, if it names a log, or 0
    digest      BLOB,
    interchange TEXT   NOT NULL,
    at          BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX input_keys_by_age ON input_keys (at) WHERE sequence = 0;

-- What operators have asked of locations and send ports.
CREATE TABLE controls (
    kind    TEXT    NOT NULL,
    name    TEXT    NOT NULL,
    stopped BOOLEAN NOT NULL,
    poll    BOOLEAN NOT NULL,
    PRIMARY KEY (kind, name)
);
