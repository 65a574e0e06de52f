-- Format version 3.

-- The digest of the file as it lay. Where there is one, `digest` is that of the unpacked content.
ALTER TABLE _files ADD COLUMN packed_digest VARCHAR;

-- The digests of a removed run's files, so that a routine ingest does not bring it back.
ALTER TABLE _removed ADD COLUMN digests VARCHAR[];

-- The views and macros that opledger stored. Any other is a user's.
CREATE TABLE _stored_views (name VARCHAR);
