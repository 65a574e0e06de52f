"""Stores the names that a plane's events use. A TPU job repeats each op's long text on every
device and host, so those are stored once for the run."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from ...stage import Stage
from . import kernels
from .stats import stat_maps
from .wire import Messages, pairs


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
        self._spans = np.vstack([entries.spans(2), [0, 0]])
        self._metadata = entries.nested(2)
        self._keys = entries.integers(1).tolist()
        self._entry_of = {key: entry for entry, key in enumerate(self._keys)}
        self._ids: dict[int, int] = {}
        self.shared: set[int] = set()
        """The ids that other planes may use too."""
        self._contents = self._op_contents() if modules is not None else {}

    def ids(self, keys: list[int]) -> list[int]:
        """The stored name for each of these keys of the plane's metadata."""
        unseen = [key for key in dict.fromkeys(keys) if key not in self._ids]
        contents = list(map(self._contents.get, unseen))
        ids, new = self._stage.shared_ids("name_id", contents)
        self._ids.update(zip(unseen, ids, strict=True))
        self.shared.update(compress(ids, contents))
        self._store([unseen[place] for place in new])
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
        texts = [[bytes(view[a:b]) for a, b in pairs(self._metadata.spans(n))] for n in (2, 4)]
        programs, symbols, flops = found.tolist()
        in_modules = [modules.get(program % 2**64) for program in programs]
        contents = zip(programs, symbols, in_modules, flops, counts.tolist(), *texts, strict=True)
        return {key: each for key, each in zip(self._keys, contents, strict=True) if all(each[:2])}

    def _store(self, keys: list[int]) -> None:
        # An event may name a key that the plane lacks. It gets the empty span at the end.
        entries = [self._entry_of.get(key, -1) for key in keys]
        chosen = Messages.scan(self._metadata.data, self._spans[entries])
        names = [
            name if entry >= 0 else f"(unnamed {key})"
            for key, entry, name in zip(keys, entries, chosen.strings(2), strict=True)
        ]
        columns: dict[str, list[Any]] = {
            "name_id": [self._ids[key] for key in keys],
            "name": names,
            "display_name": chosen.strings(4),
            "stats": stat_maps(chosen, 5, self._stat_names)[0],
        }
        self._stage.add_lists("_event_names", columns, plane_id=self._plane_id)
