-- One row per op that takes several spans for one execution, such as a call of three kernels.
CREATE TABLE contract.multiples (op_id INTEGER, spans INTEGER);
