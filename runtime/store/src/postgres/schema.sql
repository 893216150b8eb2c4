-- Its one row.
CREATE TABLE tickcell_cluster (
    schema_version integer NOT NULL,
    -- A known text, sealed with the first node's key for secrets.
    key_check bytea,
    -- The operator's last order to all nodes: no run starts before this, in microseconds.
    starts_at bigint,
    shared_pools bytea
);

CREATE TABLE tickcell_nodes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Raised by the node itself, to shut out a commit of its own that has had no answer.
    epoch bigint NOT NULL DEFAULT 0,
    -- The application_name of its connections.
    application text NOT NULL,
    profile bytea NOT NULL,
    lease interval NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    -- As part of a key, the epoch cannot change during a commit, while seen_at can.
    UNIQUE (id, epoch)
);

CREATE SEQUENCE tickcell_fences;

CREATE TABLE tickcell_leases (
    tenant text COLLATE "C" PRIMARY KEY,
    node bigint REFERENCES tickcell_nodes ON DELETE SET NULL,
    fence bigint NOT NULL UNIQUE DEFAULT nextval('tickcell_fences')
);
CREATE INDEX ON tickcell_leases (node);
INSERT INTO tickcell_leases (tenant) VALUES ('default');

CREATE TABLE tickcell_pool_tokens (
    hash bytea PRIMARY KEY,
    tenant text COLLATE "C" NOT NULL REFERENCES tickcell_leases ON DELETE CASCADE
);
CREATE INDEX ON tickcell_pool_tokens (tenant);

CREATE TABLE tickcell_notices (
    kind text,
    text text,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (kind, text)
);
CREATE INDEX ON tickcell_notices (expires_at);

CREATE TABLE tickcell_journal (key bytea PRIMARY KEY, value bytea NOT NULL);
CREATE TABLE tickcell_pages (key bytea PRIMARY KEY, value bytea NOT NULL)
    WITH (autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02);
-- The values are compressed already.
ALTER TABLE tickcell_journal ALTER value SET STORAGE EXTERNAL;
ALTER TABLE tickcell_pages ALTER value SET STORAGE EXTERNAL;
