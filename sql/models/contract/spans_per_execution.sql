-- One row per op that takes several spans for one execution, such as a call of three kernels.
CREATE TABLE contract.spans_per_execution (op_id INTEGER, spans INTEGER);
