-- +goose Up
-- A host is one run of an engine, or of it since it last lost its leases.
CREATE TABLE hosts (
    id      TEXT PRIMARY KEY,
    name    TEXT   NOT NULL,
    pid     BIGINT NOT NULL,
    slot    BIGINT NOT NULL, -- keeps the IDs that it makes apart from those of other hosts
    offer   TEXT   NOT NULL, -- what it can work for, as JSON
    started BIGINT NOT NULL,
    seen    BIGINT NOT NULL
);

DROP TABLE leases;
CREATE TABLE leases (
    name    TEXT   NOT NULL,
    sharer  TEXT   NOT NULL, -- the host, if each has one of this name, or ''
    host    TEXT   NOT NULL, -- that holds it, or ''
    trouble TEXT   NOT NULL DEFAULT '',
    since   BIGINT NOT NULL DEFAULT 0,
    due     BIGINT NOT NULL DEFAULT 0, -- a location's next poll
    PRIMARY KEY (name, sharer)
) WITHOUT ROWID;

ALTER TABLE attempts ADD COLUMN host TEXT NOT NULL DEFAULT '';     -- that works on it, or '' if any may take it up
ALTER TABLE interchanges ADD COLUMN host TEXT NOT NULL DEFAULT ''; -- that stored it
ALTER TABLE counters ADD COLUMN posts TEXT NOT NULL DEFAULT 'null'; -- those of the engine that started last, as JSON
ALTER TABLE counters ADD COLUMN move TEXT NOT NULL DEFAULT 'null';  -- the move that it is or was part of, as JSON
