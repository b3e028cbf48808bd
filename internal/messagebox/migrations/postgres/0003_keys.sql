CREATE TABLE input_keys (
    name        BYTEA PRIMARY KEY,
    sequence    BIGINT NOT NULL,
    digest      BYTEA,
    interchange TEXT COLLATE "C" NOT NULL,
    at          BIGINT NOT NULL
);
CREATE INDEX input_keys_by_age ON input_keys (at) WHERE sequence = 0;

CREATE TABLE controls (
    kind    TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    stopped BOOLEAN NOT NULL,
    poll    BOOLEAN NOT NULL,
    PRIMARY KEY (kind, name)
);
