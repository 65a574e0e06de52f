-- One row for each of two runs, with the basis that they are compared on.
CREATE MACRO _diff_sides(base, run) AS TABLE
    SELECT CASE WHEN is_new THEN new_run_id ELSE base_run_id END AS run_id, basis, is_new
    FROM (SELECT *, unnest([FALSE, TRUE]) AS is_new FROM run_diff(base, run)) AS h;
