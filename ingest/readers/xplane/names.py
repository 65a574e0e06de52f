"""Stores the names that a plane's events use. A TPU job repeats each op's long text on every
device and host, so those are stored once for the run."""

from collections.abc import Mapping

import numpy as np

from ...stage import Stage
from . import kernels
from .stats import stat_maps
from .wire import Messages


class Names:
    """`modules` gives the HLO module of each of the host's programs. Without it, nothing is shared."""

    def __init__(
        self,
        stage: Stage,
        plane_id: int,
        entries: Messages,
        stat_names: dict[int, str],
        modules: Mapping[int, int] | None,
    ) -> None:
        self._stage = stage
        self._plane_id = plane_id
        self._stat_names = stat_names
        self._modules = modules
        self._spans = entries.spans(2)
        self._metadata = Messages.scan(entries.data, self._spans)
        self._entry_of = {key: entry for entry, key in enumerate(entries.integers(1).tolist())}
        self._ids: dict[int, int] = {}
        self.shared: set[int] = set()
        """The ids that other planes may use too."""
        self._contents = self._op_contents() if modules is not None else {}

    def ids(self, keys: list[int]) -> list[int]:
        """The stored name for each of these keys of the plane's metadata."""
        new = []
        for key in keys:
            if key not in self._ids:
                if content := self._contents.get(self._entry_of.get(key, -1)):
                    self._ids[key], is_new = self._stage.shared_id("name_id", content)
                    self.shared.add(self._ids[key])
                else:
                    self._ids[key], is_new = self._stage.reserve("name_id"), True
                if is_new:
                    new.append(key)
        self._store(new)
        return [self._ids[key] for key in keys]

    def _op_contents(self) -> dict[int, tuple[object, ...]]:
        """What makes an entry the same op as another plane's: its program, symbol and text."""
        owners, spans = self._metadata.repeated(5)
        stats = Messages.scan(self._metadata.data, spans)
        stat_ids = stats.integers(1)
        values = stats.integers(kernels.UINT64) | stats.integers(kernels.INT64)
        found = np.zeros((3, self._metadata.count), np.int64)
        for row, name in zip(found, ("program_id", "symbol_id", "flops"), strict=True):
            chosen = np.isin(stat_ids, [k for k, each in self._stat_names.items() if each == name])
            row[owners[chosen]] = values[chosen]
        counts = np.bincount(owners, minlength=self._metadata.count)
        view, modules = self._metadata.data.data, self._modules or {}
        rows = np.column_stack([*found, counts, self._metadata.spans(2)]).tolist()
        return {
            entry: (program, modules.get(program % 2**64), *rest, view[start:end].tobytes())
            for entry, (program, *rest, start, end) in enumerate(rows)
            if program and rest[0]
        }

    def _store(self, keys: list[int]) -> None:
        known = [key for key in keys if key in self._entry_of]
        chosen = Messages.scan(self._metadata.data, self._spans[[self._entry_of[k] for k in known]])
        stats, _ = stat_maps(chosen, 5, self._stat_names)
        texts = dict(zip(known, zip(*map(chosen.strings, (2, 4)), stats, strict=True), strict=True))
        rows = []
        for key in keys:
            name, display_name, own = texts.get(key) or (f"(unnamed {key})", "", {})
            row = {"name_id": self._ids[key], "plane_id": self._plane_id, "name": name}
            rows.append({**row, "display_name": display_name, "stats": own})
        self._stage.add_rows("_event_names", rows)
