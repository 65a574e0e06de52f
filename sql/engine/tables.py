"""The stored tables, and how each one's rows belong to a run. Their columns are in sql/schema."""

# What readers and live collectors write. No view but `events` reads the first group, so `prune`
# may empty it.
EVENT_TABLES = (
    *("_lines", "_event_names", "_event_kinds", "_events", "_plain_events"),
    *("_stat_names", "_event_stats", "_hlo_instructions", "_hlo_frames", "_hlo_buffers"),
)
RAW_TABLES = (
    *("_files", "_hosts", "_properties", "_reader_warnings", "_planes", "_hlo_programs"),
    *("_reported_ops", "_metric_samples", "_timing_samples", "_placements", "_optimizations"),
    *EVENT_TABLES,
)
# The raw tables that also hold what was measured beside a capture, which reading it again cannot
# bring back. Each has the column that tells what a row is about.
MEASURED_TABLES = {
    "_properties": "key",
    "_reader_warnings": "code",
    "_timing_samples": "phase",
    "_metric_samples": "metric",
    "_placements": "position",
    "_optimizations": "position",
}
# What a timeline draws. These grow with the events, so `prune` empties them too.
TIMELINE_TABLES = ("_threads", "_spans", "_gaps")
# What sql/models computes from the raw tables.
MODEL_TABLES = (
    *("_ops", "_scopes", "_kernels", "_devices", "_programs", "_steps", "_step_ops"),
    *("_compilations", "_step_times", "_summaries", "_model_warnings", "_stragglers"),
    *("_idle", "_memories", "_planned_classes", "_step_breakdown", "_slow_steps", "_late_arrivals"),
    *TIMELINE_TABLES,
)
CONTENT_TABLES = (*RAW_TABLES, *MODEL_TABLES)
STORED_TABLES = ("_runs", *CONTENT_TABLES)

# Tables that grow with the events have a numeric run_key and no run_id. In a stage they have
# neither, and a row's run is found through this column and table.
NUMBER_KEYED_TABLES = {
    "_events": ("line_id", "_lines"),
    "_plain_events": ("line_id", "_lines"),
    "_event_stats": ("stat_id", "_stat_names"),
    "_step_ops": ("op_id", "_ops"),
    "_spans": ("op_id", "_ops"),
    "_gaps": ("device_id", "_devices"),
}


def key_column(table: str) -> str:
    return "run_key" if table in NUMBER_KEYED_TABLES else "run_id"


def key_value(table: str, run_id: str) -> str | int:
    return run_key(run_id) if table in NUMBER_KEYED_TABLES else run_id


def run_key(run_id: str) -> int:
    return int(run_id, 16) >> 1
