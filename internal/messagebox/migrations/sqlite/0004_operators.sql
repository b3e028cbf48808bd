-- +goose Up
-- The function put, in delivery.go, says what these three hold.
ALTER TABLE deliveries ADD COLUMN kind BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN way BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN stamp BIGINT NOT NULL DEFAULT 1;
-- The function Words says what this holds.
ALTER TABLE deliveries ADD COLUMN words TEXT NOT NULL DEFAULT '';

-- The columns at the end of each index let operators' sums and searches leave the rows unread.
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

-- How many messages of each kind are suspended: in each interchange, and under '' in all.
CREATE TABLE causes (
    interchange TEXT   NOT NULL,
    kind        BIGINT NOT NULL,
    stage       TEXT   NOT NULL,
    port        TEXT   NOT NULL,
    records     BIGINT NOT NULL,
    changed     BIGINT NOT NULL,
    PRIMARY KEY (interchange, kind)
) WITHOUT ROWID;

-- What operators have done. It is never purged.
CREATE TABLE changes (
    id      INTEGER PRIMARY KEY,
    at      BIGINT NOT NULL,
    who     TEXT   NOT NULL,
    what    TEXT   NOT NULL,
    subject TEXT   NOT NULL,
    touched BIGINT NOT NULL
);

-- What moved in the ten seconds from each time.
CREATE TABLE throughput (
    at        INTEGER PRIMARY KEY,
    received  BIGINT NOT NULL,
    delivered BIGINT NOT NULL,
    suspended BIGINT NOT NULL
);

-- What each location has published, whether or not it has been purged since.
CREATE TABLE arrivals (
    port         TEXT   NOT NULL,
    location     TEXT   NOT NULL,
    interchanges BIGINT NOT NULL,
    records      BIGINT NOT NULL,
    latest       BIGINT NOT NULL,
    PRIMARY KEY (port, location)
) WITHOUT ROWID;
INSERT INTO arrivals SELECT port, location, count(*) FILTER (WHERE parent = ''), sum(records), max(received)
    FROM interchanges WHERE state = 'published' AND root = '' GROUP BY port, location;
