-- One row per kind of device event, with the instruction and the op that it stands for. Each
-- platform adds its own.
CREATE TABLE xla.namings (
    kind_id INTEGER,
    hlo_op VARCHAR,
    op_string VARCHAR,  -- the framework op, as NAME:TYPE
    is_attributed BOOLEAN,  -- XProf drops the others; here they are named as well as can be
    in_graph BOOLEAN
);
