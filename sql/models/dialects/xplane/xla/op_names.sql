-- One row per kind of device event and op that it stands for. Each platform adds its own.
CREATE TABLE xla.op_names (
    kind_id INTEGER,
    op_index INTEGER DEFAULT 0,  -- from 1 up, if several ops share a kernel in a CUDA graph
    hlo_op VARCHAR,
    op_string VARCHAR,  -- the framework op, as NAME:TYPE
    is_attributed BOOLEAN,  -- XProf drops the others; here they are named as well as can be
    in_graph BOOLEAN DEFAULT FALSE,
    stands_for VARCHAR[]  -- if it could be any of several ops, their names
);
