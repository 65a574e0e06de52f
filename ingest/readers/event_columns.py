"""Where an event's numeric stats are stored. Every reader of timelines follows this."""

# Stats that differ for each event and that the models join on: columns of _events.
STAT_COLUMNS = {
    "run_id": "execution_id",
    "correlation_id": "correlation_id",
    "_p": "producer_id",
    "_c": "consumer_id",
    "device_offset_ps": "device_start_ps",
    "device_duration_ps": "device_duration_ps",
}

# Numeric stats with few values. With all text stats, they make up an event's kind.
# Any other number is a row of _event_stats.
KIND_STATS = frozenset(
    {
        "_a",
        "_ct",
        "_ipl_stage_cat",
        "_pt",
        "_r",
        "context_id",
        "core_type",
        "cuda_graph_exec_id",
        "cuda_graph_id",
        "data_type",
        "device_id",
        "device_ordinal",
        "is_eager",
        "program_id",
        "queue_id",
        "replica_id",
    }
)

# 13 days. Times beyond it are garbage, and would overflow the sums.
MAX_TIME_PS = 1 << 60
