-- One row per run stored by a release without work, memory and idle causes, with a note to say so.
--
-- reads: _runs
CREATE VIEW _upgrade_notes AS
SELECT
    run_id,
    'An older opledger stored this run. Ingest its capture again to fill this in.' AS note
FROM _runs
WHERE source = 'trace' AND (model_version < 2 OR coalesce(reader_version, 1) < 2);
