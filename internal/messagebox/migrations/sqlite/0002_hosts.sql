-- +goose Up
-- A host is one run of an engine. Deleting its row fences it.
CREATE TABLE hosts (
    id       TEXT PRIMARY KEY,
    name     TEXT   NOT NULL,
    pid      BIGINT NOT NULL,
    settings TEXT   NOT NULL, -- a digest of its sheaf.yaml
    posts    TEXT   NOT NULL, -- what it can work for, as JSON
    started  BIGINT NOT NULL,
    seen     BIGINT NOT NULL
);

ALTER TABLE leases ADD COLUMN host TEXT NOT NULL DEFAULT '';       -- that holds it, or ''
ALTER TABLE attempts ADD COLUMN host TEXT NOT NULL DEFAULT '';     -- that works on it, or '' if any may take it up
ALTER TABLE interchanges ADD COLUMN host TEXT NOT NULL DEFAULT ''; -- that stored it
ALTER TABLE counters ADD COLUMN moved TEXT NOT NULL DEFAULT '';    -- says why no engine may run, once a move has begun
