"""Runs the per-run models over one run's raw tables."""

import logging
import re
import time

from . import catalog
from .warehouse import Connection

log = logging.getLogger("opledger.models")

# A model headed "-- when: a, b" is skipped unless each of these finds a row. On a small capture,
# planning a model takes longer than running it.
_CONDITIONS = {
    "tpu": "FROM devices WHERE platform = 'tpu'",
    "gpu": "FROM devices WHERE platform = 'gpu'",
    "cpu": "FROM devices WHERE platform = 'cpu'",
    "steps": "FROM annotated_steps",
    "containers": "FROM overlapped WHERE is_container",
    "sweep": "FROM swept_lanes",
    "reported": "FROM _reported_ops",
    "reports": "FROM _runs WHERE source <> 'trace'",
}


def run_models(stage: Connection) -> None:
    for name, script in catalog.scripts("models").items():
        header = re.match(r"-- when: (.*)", script)
        conditions = header[1].split(", ") if header else []
        if all(stage.execute(f"{_CONDITIONS[c]} LIMIT 1").fetchall() for c in conditions):
            started = time.perf_counter()
            stage.execute(script)
            log.debug("%s took %.0f ms", name, 1000 * (time.perf_counter() - started))
