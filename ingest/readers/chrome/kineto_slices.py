"""Collects the records of PyTorch's profiler as compact columns, with the args that say something
about the work. Addresses and the profiler's own serial numbers are left out."""

from array import array
from typing import Any, NamedTuple

from orjson import dumps

from .opening import as_whole
from .slices import MALFORMED, Record, as_text, not_an_event


class Args(NamedTuple):
    of_kind: tuple[str, ...] = ()
    of_event: tuple[str, ...] = ()
    """Whole numbers."""
    is_on_device: bool = False


_MESSAGE = ("Collective name", "In msg nelems", "Out msg nelems", "dtype", "Group size")
_OPERATOR = Args(
    ("Input Dims", "Input type", "Fwd thread id", "Call stack", *_MESSAGE), ("Sequence number",)
)
_KERNEL = Args(
    (
        *("device", "stream", "grid", "block", "registers per thread", "shared memory"),
        *("est. achieved occupancy %", *_MESSAGE),
    ),
    ("correlation",),
    is_on_device=True,
)
_COPY = Args(("device", "stream"), ("correlation", "bytes"), is_on_device=True)
_BY_CATEGORY = {
    **dict.fromkeys(("cpu_op", "Operator", "user_annotation"), _OPERATOR),
    **dict.fromkeys(("kernel", "Kernel"), _KERNEL),
    **dict.fromkeys(("gpu_memcpy", "gpu_memset", "Memcpy", "Memset"), _COPY),
    **dict.fromkeys(("gpu_user_annotation", "cuda_sync"), Args(is_on_device=True)),
    "python_function": Args(),
}
_CALL = Args(of_event=("correlation",))
_MEMORY = Args(("Device Type", "Device Id"), ("Bytes", "Total Allocated", "Total Reserved"))
# What decides the work of operators with these words in their names: their settings, or a sparse
# matrix's lack of strides. In other operators, they may differ from call to call.
_FURTHER_ARGS = {
    "Concrete Inputs": ("conv", "attention", "attn", "mm"),
    "Input Strides": ("mm",),
}


class _Site(NamedTuple):
    """How to read the slices of one thread, category and name."""

    of_kind: dict[str, None]
    columns: "list[tuple[str, array[int], array[int]]]"
    kinds: dict[bytes, int]


class KinetoSlices:
    def __init__(self) -> None:
        self.thread_names: dict[tuple[str, str], str] = {}
        self.kinds: dict[tuple[Any, ...], int] = {}
        """Keyed by pid, tid, category, name, and the JSON of the values of `Args.of_kind`."""
        self.kind = array("i")
        self.start_us = array("d")
        self.duration_us = array("d")
        self.numbers: dict[str, tuple[array[int], array[int]]] = {}
        """For an arg: the slices that have it, and its values."""
        self.args: dict[tuple[Any, Any], Args] = {}
        """By category and name."""
        self._sites: dict[tuple[Any, ...], _Site] = {}
        self._record_count = 0

    def add(self, records: list[Any]) -> None:
        """All in one loop, as a call for each record would take a tenth of the reading."""
        sites, kind, starts_us, durations_us = (
            self._sites,
            self.kind,
            self.start_us,
            self.duration_us,
        )
        for number, record in enumerate(records, self._record_count + 1):
            try:
                phase = record.get("ph")
                if phase != "X" and (phase != "i" or record.get("name") != "[memory]"):
                    if phase == "M":
                        self._add_name(record)
                    continue
                if (category := record.get("cat", "")) == "Trace":  # the span of the capture itself
                    continue
                site = record.get("pid"), record.get("tid"), category, record.get("name", "")
                of_kind, columns, kinds = sites.get(site) or self._add_site(site)
                args = record.get("args") or {}
                for key, rows, column in columns:
                    value = args.get(key)
                    if value is not None and (
                        type(value) is int or (value := as_whole(value)) is not None
                    ):
                        column.append(value)
                        rows.append(len(kind))
                starts_us.append(float(record["ts"]))
                durations_us.append(float(record.get("dur") or 0))
                is_bare = not of_kind or of_kind.keys().isdisjoint(args)
                stated = b"" if is_bare else dumps([*map(args.get, of_kind)])
                if stated not in kinds:
                    whole = *site, dumps(list(map(args.get, of_kind)) if of_kind else [])
                    kinds[stated] = self.kinds.setdefault(whole, len(self.kinds))
                kind.append(kinds[stated])
            except MALFORMED as error:
                raise not_an_event(number) from error
        self._record_count += len(records)

    def _add_name(self, record: Record) -> None:
        if record.get("name") == "thread_name":
            thread = as_text(record.get("pid")), as_text(record.get("tid"))
            self.thread_names[thread] = as_text(record["args"].get("name", "")).strip()

    def _add_site(self, site: tuple[Any, ...]) -> _Site:
        _, _, category, name = site
        wanted = _MEMORY if name == "[memory]" else _BY_CATEGORY.get(category, _CALL)
        if wanted is _OPERATOR:
            text = as_text(name).rpartition("::")[2]
            further = (key for key, words in _FURTHER_ARGS.items() if any(w in text for w in words))
            wanted = wanted._replace(of_kind=(*wanted.of_kind, *further))
        self.args[category, name] = wanted
        columns = [
            (key, *self.numbers.setdefault(key, (array("i"), array("q"))))
            for key in wanted.of_event
        ]
        self._sites[site] = _Site(dict.fromkeys(wanted.of_kind), columns, {})
        return self._sites[site]
