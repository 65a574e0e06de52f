-- One row per host whose operators ran on Apple's GPU, which the trace does not time. The signs are
-- memory on that device, an MPS operator, or a linear layer that calls no matmul.
--
-- reads: torch.kinds
CREATE TABLE torch.apple_hosts AS
SELECT host_id
FROM torch.kinds
WHERE role IN ('operator', 'memory')
GROUP BY host_id
HAVING
    bool_or(stats['Device Type'] = '13' OR regexp_matches(name, '^aten::(\w*_)?mps(_|$)'))
    OR bool_or(name = 'aten::linear')
    AND NOT bool_or(regexp_matches(name, '^aten::(addmm|mm|matmul|mkldnn_linear)$'));
