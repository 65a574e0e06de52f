-- One row per run and program.
--
-- reads: steps.programs
INSERT INTO _programs BY NAME
SELECT * EXCLUDE (variant) FROM steps.programs;
