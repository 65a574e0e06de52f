-- One row per piece that overlaps another on its lane. Only these need their wall time shared out.
--
-- reads: timing.pieces
CREATE TABLE timing.overlapping_pieces AS
SELECT *
FROM timing.pieces
QUALIFY
    lead(start_ps) OVER (PARTITION BY lane_id ORDER BY start_ps) < end_ps
    OR start_ps < max(end_ps) OVER (
        PARTITION BY lane_id ORDER BY start_ps ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    );
