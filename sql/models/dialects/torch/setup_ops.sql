-- One row per op inside an annotation that calls itself a warm-up.
--
-- reads: torch.kernel_uses
INSERT INTO contract.setup_ops BY NAME
SELECT DISTINCT op_id FROM torch.kernel_uses WHERE regexp_matches(scope, '(?i)(^|/)warm[ _-]?up');
