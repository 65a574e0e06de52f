-- One row per op: what the profiler counts occurrences of, across a run's devices and hosts.
-- It has the columns of _ops, and they are stored as they are given, but for these:
-- - flops, model_flops and bytes_accessed are given per execution.
-- - The occurrences and times come from the op's spans, and an op that has none is left out. A
-- dialect with no timeline gives them here instead, with any idle time as an op of kind idle.
-- - is_update, which is not stored, marks an optimizer's step on a host.
--
-- `activity` is compute, communication or copy, for an op on a device. On a host it is compile,
-- transfer, sync, allocation or dispatch, for a call; operator, or function for one that only runs
-- others; annotation, or framework annotation if it is not the user's; or NULL.
--
-- reads: _ops
CREATE TABLE contract.ops AS
SELECT *, NULL::BOOLEAN AS is_update FROM _ops WHERE FALSE;
