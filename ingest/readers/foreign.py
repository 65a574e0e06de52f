"""Files of other tools that opledger knows and does not read, each with a way forward."""

import re
from typing import NamedTuple

_PROFILE_IT = "For the time of each kernel, run the program under `nsys profile`, and ingest that"


class Foreign(NamedTuple):
    what: str
    way_forward: str
    signature: bytes | str = b"(?!)"
    """As for a format."""
    name: str = "(?!)"
    """A pattern for the file's name, where its content does not tell."""
    holds: str | None = None
    """One of its tables."""

    @property
    def refusal(self) -> str:
        return f"is {self.what}, which opledger does not read. {self.way_forward}"


FOREIGN = (
    Foreign(
        "a report of Nsight Compute",
        f"`ncu --import FILE --page details` shows its counters. {_PROFILE_IT}",
        rb"NVR\0",
    ),
    Foreign(
        "what TensorRT's trtexec exports",
        _PROFILE_IT,
        r'\s*\[\s*\{\s*("count"\s*:\s*\d+\s*\}.*"(timeMs|averageMs)"|"start(Enq|In)Ms")\s*:',
    ),
    Foreign(
        "a profile of ONNX Runtime",
        f"Open it at ui.perfetto.dev. {_PROFILE_IT}",
        r'\s*\[\s*\{\s*"cat"\s*:\s*"(Session|Node)".{0,300}"ph"\s*:',
    ),
    Foreign(
        "a trace in Perfetto's protobuf",
        "Ingest the profiler's own file instead: the .xplane.pb, or what rocprofv3 writes with "
        "--output-format rocpd or json",
        # The marker by which Perfetto's reader finds the start of a packet.
        rb"\n.*" + re.escape(bytes.fromhex("82477a76b28d42ba81dc33326d57a079")),
        r"\.(pftrace|perfetto([-_]trace)?)$",
    ),
    Foreign(
        "a database of AMD's rocmProfileData",
        "Capture again with `rocprofv3 --runtime-trace`, and ingest its _results.db",
        holds="rocpd_op",
    ),
)
