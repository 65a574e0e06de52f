-- One row per kind of operator that leaves its work to one inside it, as relu does to clamp_min.
-- On a CPU both are device ops, and the work must count once.
--
-- reads: torch.devices, torch.parents, torch.work
-- when: FROM torch.devices WHERE platform = 'cpu'
CREATE TABLE torch.wrappers (kind_id INTEGER);

INSERT INTO torch.wrappers BY NAME
SELECT DISTINCT p.parent_kind AS kind_id
FROM torch.parents AS p
INNER JOIN torch.work AS outer_work ON p.parent_kind = outer_work.kind_id
INNER JOIN torch.work AS inner_work ON p.kind_id = inner_work.kind_id
WHERE
    outer_work.op_class = inner_work.op_class
    AND (inner_work.has_formula OR NOT outer_work.has_formula);
