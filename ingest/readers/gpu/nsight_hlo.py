"""Finds the HLO of XLA's thunks among the strings of an Nsight export."""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from . import hlo_text, ranges
from .database import Database
from .timeline import Kind

_FIELDS = ("HLO", "Called HLO")
_BLOB_HEADER = struct.Struct("<4Q")  # domain, schema, size, offset


def payload_reader(opened: Database) -> Callable[[str | None, bytes | None], tuple[int, ...]]:
    """Gives the ids of a thunk's texts, and nothing for any other payload."""
    offsets: dict[tuple[int, int], dict[str, int]] = defaultdict(dict)
    for domain, schema, name, offset in opened.rows_of(
        "NVTX_PAYLOAD_SCHEMA_ENTRIES", "domainId", "schemaId", "name", "offset"
    ):
        offsets[domain, schema][name] = offset or 0

    def ids_in(json_text: str | None, blob: bytes | None) -> tuple[int, ...]:
        if json_text and json_text.startswith('{"XlaKernel"'):
            fields = json.loads(json_text)["XlaKernel"]
            return tuple(fields[name] for name in _FIELDS if isinstance(fields.get(name), int))
        if not blob or len(blob) < _BLOB_HEADER.size:
            return ()
        domain, schema, _, start = _BLOB_HEADER.unpack_from(blob)
        own = offsets.get((domain, schema), {})
        places = (start + own[name] for name in _FIELDS if name in own)
        return tuple(int.from_bytes(blob[at : at + 8], "little") for at in places)

    return ids_in


class ThunkTexts:
    """An export without payloads still has the texts. XLA registers a program's title and then its
    thunks' texts, so their ids follow the title's, unless an equal text came earlier."""

    def __init__(self, opened: Database, string: Callable[[int], str]) -> None:
        self._database, self._string = opened, string

    def of_program(self, title: str, thunks: Sequence[Kind]) -> tuple[str, ...]:
        ids = (id_ for thunk in thunks for id_ in thunk.payload or self._unlinked(title, thunk))
        return tuple(filter(str.strip, map(self._string, dict.fromkeys(ids))))

    def _unlinked(self, title: str, thunk: Kind) -> list[int]:
        titles, instructions, computations = self._index
        _, name = ranges.thunk_of(thunk.name) or ("", "")
        if title not in titles:
            return []
        end = min((each for each in titles.values() if each > titles[title]), default=1 << 63)

        def only(candidates: list[int]) -> list[int]:
            earlier = [each for each in candidates if each < end]
            found = [each for each in earlier if each > titles[title]] or earlier
            return found if len(found) == 1 else []

        own = only(instructions[name])
        called = hlo_text.called_by(self._string(own[0]))[:1] if own else []
        texts = only(computations[called[0]]) if called else []
        return own + texts if len(texts) == len(called) else []

    @cached_property
    def _index(self) -> tuple[dict[str, int], dict[str, list[int]], dict[str, list[int]]]:
        """The ids of titles, and of the texts of instructions and computations, by name."""
        titles, instructions, computations = {}, defaultdict(list), defaultdict(list)
        for id_, text in self._database.rows(
            "SELECT id, value FROM StringIds WHERE value GLOB 'XlaModule:*' OR value GLOB '* = *(*' "
            "ORDER BY id"
        ):
            if ranges.module_of(text):
                titles[text] = id_
            elif name := hlo_text.instruction_name(text):
                instructions[name].append(id_)
            else:
                for name in hlo_text.computations_in(text):
                    computations[name].append(id_)
        return titles, instructions, computations
