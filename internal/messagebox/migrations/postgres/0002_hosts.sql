CREATE TABLE hosts (
    id      TEXT COLLATE "C" PRIMARY KEY,
    name    TEXT COLLATE "C" NOT NULL,
    pid     BIGINT NOT NULL,
    slot    BIGINT NOT NULL,
    offer   TEXT COLLATE "C" NOT NULL,
    started BIGINT NOT NULL,
    seen    BIGINT NOT NULL
);

DROP TABLE leases;
CREATE TABLE leases (
    name    TEXT COLLATE "C" NOT NULL,
    sharer  TEXT COLLATE "C" NOT NULL,
    host    TEXT COLLATE "C" NOT NULL,
    trouble TEXT COLLATE "C" NOT NULL DEFAULT '',
    since   BIGINT NOT NULL DEFAULT 0,
    due     BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (name, sharer)
);

ALTER TABLE attempts ADD COLUMN host TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE interchanges ADD COLUMN host TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE counters ADD COLUMN posts TEXT COLLATE "C" NOT NULL DEFAULT 'null';
ALTER TABLE counters ADD COLUMN move TEXT COLLATE "C" NOT NULL DEFAULT 'null';

-- Hosts listen on a channel that has the schema's name.
CREATE FUNCTION tell_hosts() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_notify(TG_TABLE_SCHEMA, '{}'); RETURN NULL; END $$;
CREATE TRIGGER on_operation AFTER UPDATE OF operations ON counters EXECUTE FUNCTION tell_hosts();
CREATE TRIGGER on_turnover AFTER INSERT OR DELETE ON hosts EXECUTE FUNCTION tell_hosts();
CREATE TRIGGER on_hand_over AFTER UPDATE OF host ON leases EXECUTE FUNCTION tell_hosts();
