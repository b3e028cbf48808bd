-- +goose Up
ALTER TABLE deliveries ADD COLUMN kind BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN way BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN stamp BIGINT NOT NULL DEFAULT 1;
ALTER TABLE deliveries ADD COLUMN words TEXT NOT NULL DEFAULT '';

DROP INDEX deliveries_by_interchange;
DROP INDEX deliveries_pending;
DROP INDEX events_by_interchange;
CREATE INDEX deliveries_by_interchange ON deliveries (interchange, first, last, way);
CREATE INDEX deliveries_pending ON deliveries (stage, port, attempt, sequence, first, id, records, interchange) WHERE state = 'pending';
CREATE INDEX deliveries_by_kind ON deliveries (kind, interchange, first) WHERE state = 'suspended';
CREATE INDEX deliveries_failed ON deliveries (state, interchange, first, last) WHERE state = 'suspended' OR state = 'terminated';
CREATE INDEX deliveries_by_way ON deliveries (interchange, way, state, first) WHERE way <> 0;
CREATE INDEX events_by_interchange ON events (interchange, first, last);
CREATE INDEX interchanges_by_parent ON interchanges (parent, id) WHERE parent <> '';

CREATE TABLE causes (
    interchange TEXT COLLATE "C" NOT NULL,
    kind        BIGINT NOT NULL,
    stage       TEXT COLLATE "C" NOT NULL,
    port        TEXT COLLATE "C" NOT NULL,
    records     BIGINT NOT NULL,
    changed     BIGINT NOT NULL,
    PRIMARY KEY (interchange, kind)
);

CREATE TABLE changes (
    id      BIGINT PRIMARY KEY,
    at      BIGINT NOT NULL,
    who     TEXT COLLATE "C" NOT NULL,
    what    TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    touched BIGINT NOT NULL
);

CREATE TABLE throughput (
    at        BIGINT PRIMARY KEY,
    received  BIGINT NOT NULL,
    delivered BIGINT NOT NULL,
    suspended BIGINT NOT NULL
);

CREATE TABLE arrivals (
    port         TEXT COLLATE "C" NOT NULL,
    location     TEXT COLLATE "C" NOT NULL,
    interchanges BIGINT NOT NULL,
    records      BIGINT NOT NULL,
    latest       BIGINT NOT NULL,
    PRIMARY KEY (port, location)
);
INSERT INTO arrivals SELECT port, location, count(*) FILTER (WHERE parent = ''), sum(records), max(received)
    FROM interchanges WHERE state = 'published' AND root = '' GROUP BY port, location;
