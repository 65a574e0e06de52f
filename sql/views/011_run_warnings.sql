-- One row per thing that makes a run's figures doubtful.
--
-- code: A fixed word for the kind of warning.
-- message: What is wrong, and what to do about it.
CREATE VIEW run_warnings AS
SELECT run_id, code, message FROM _reader_warnings
UNION ALL
SELECT run_id, code, message FROM _model_warnings;
