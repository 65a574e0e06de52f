-- One row per op inside an annotation that calls itself a warm-up.
--
-- reads: torch.uses
INSERT INTO contract.preparations BY NAME
SELECT DISTINCT op_id FROM torch.uses WHERE regexp_matches(scope, '(?i)(^|/)warm[ _-]?up');
