-- One row per span on a track where some span contains others.
--
-- reads: contract.spans, nesting.overlapped
-- when: FROM nesting.overlapped WHERE is_container
CREATE VIEW nesting.nested_spans AS
WITH containers AS (FROM nesting.overlapped WHERE is_container)

SELECT *, span_id IN (SELECT c.span_id FROM containers AS c) AS is_container
FROM contract.spans
SEMI JOIN containers USING (track_id);
