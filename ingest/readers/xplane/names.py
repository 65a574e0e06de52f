"""Stores the names that a plane's events use. A TPU job repeats each op's long text on every
device and host, so those are stored once for the run."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from ...columns import Column, Texts
from ...stage import Stage
from . import decoding
from .stats import stat_maps
from .wire import Messages

_NAMES_AT_ONCE = 5_000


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
        self._data = entries.data
        # An event may name a key that the plane lacks. It gets the empty span at the end.
        self._spans = np.vstack([entries.spans(2), [0, 0]])
        self._entry_of = {key: entry for entry, key in enumerate(entries.integers(1).tolist())}
        self._ids: dict[int, int] = {}
        self.shared: set[int] = set()
        """The ids that other planes may use too."""

    def ids(self, keys: list[int]) -> list[int]:
        """The stored name for each of these keys of the plane's metadata."""
        unseen = [key for key in dict.fromkeys(keys) if key not in self._ids]
        for first in range(0, len(unseen), _NAMES_AT_ONCE):
            self._add(unseen[first : first + _NAMES_AT_ONCE])
        return [self._ids[key] for key in keys]

    def _add(self, keys: list[int]) -> None:
        contents = self._op_contents(keys)
        ids, new = self._stage.shared_ids("name_id", contents)
        self._ids.update(zip(keys, ids, strict=True))
        self.shared.update(compress(ids, contents))
        if new:
            self._store([keys[place] for place in new])

    def _metadata(self, keys: list[int]) -> Messages:
        return Messages.scan(self._data, self._spans[[self._entry_of.get(k, -1) for k in keys]])

    def _op_contents(self, keys: list[int]) -> list[bytes | None]:
        """What makes an entry the same op as another plane's: its program, symbol and text."""
        if self._modules is None:
            return [None] * len(keys)
        metadata = self._metadata(keys)
        owners, spans = metadata.repeated(5)
        stats = Messages.scan(self._data, spans)
        stat_ids = stats.integers(1)
        values = stats.integers(decoding.UINT64) | stats.integers(decoding.INT64)
        found = np.zeros((3, len(keys)), np.int64)
        for row, name in zip(found, ("program_id", "symbol_id", "flops"), strict=True):
            chosen = np.isin(stat_ids, [k for k, each in self._stat_names.items() if each == name])
            row[owners[chosen]] = values[chosen]
        programs, program_of = np.unique(found[0], return_inverse=True)
        modules = np.array([self._modules.get(each % 2**64, -1) for each in programs.tolist()])
        counts = np.bincount(owners, minlength=len(keys))
        facts = np.column_stack(
            [*found, modules[program_of], counts, *map(metadata.digests, (2, 4))]
        )
        contents = facts.view(f"V{facts[0].nbytes}")[:, 0].astype(object)
        contents[~found[:2].all(axis=0)] = None
        return list(contents)

    def _store(self, keys: list[int]) -> None:
        metadata = self._metadata(keys)
        names = metadata.texts(2)
        if not all(key in self._entry_of for key in keys):
            named = zip(keys, names.tolist(), strict=True)
            names = Texts.of(
                [n if key in self._entry_of else f"(unnamed {key})" for key, n in named]
            )
        columns: dict[str, Column] = {
            "name_id": np.array([self._ids[key] for key in keys]),
            "plane_id": np.full(len(keys), self._plane_id),
            "name": names,
            "display_name": metadata.texts(4),
            "stats": stat_maps(metadata, 5, self._stat_names),
        }
        self._stage.add_buffers("_event_names", columns)
