"""Columns of text, lists and maps as flat buffers, which DuckDB reads as Arrow. Unlike Python's
lists, they need no object for each value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import nanoarrow as na
import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int64]
Flags = NDArray[np.bool_]

_NUMBER_TYPES = {"int32": na.int32(), "int64": na.int64(), "float64": na.float64()}


def offsets_of(sizes: Any) -> Offsets:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


@dataclass(frozen=True)
class Texts:
    """Row n is data[offsets[n]:offsets[n + 1]], in valid UTF-8."""

    offsets: Offsets
    data: NDArray[np.uint8]
    is_null: Flags | None = None

    @classmethod
    def of(cls, texts: Sequence[str | None]) -> "Texts":
        encoded = [each.encode() if each else b"" for each in texts]
        data = np.frombuffer(b"".join(encoded), np.uint8)
        return cls(offsets_of(list(map(len, encoded))), data, _nulls(texts))

    @classmethod
    def repeated(cls, text: str, count: int) -> "Texts":
        encoded = text.encode()
        return cls(np.arange(count + 1) * len(encoded), np.frombuffer(encoded * count, np.uint8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def tolist(self) -> list[Any]:
        data = self.data.tobytes()
        texts = [data[a:z].decode() for a, z in pairwise(self.offsets.tolist())]
        return _with_nulls(texts, self.is_null)


@dataclass(frozen=True)
class Lists:
    """Row n is items[offsets[n]:offsets[n + 1]]."""

    offsets: Offsets
    items: "Column"
    is_null: Flags | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def tolist(self) -> list[Any]:
        items = self.items.tolist()
        return _with_nulls([items[a:z] for a, z in pairwise(self.offsets.tolist())], self.is_null)


@dataclass(frozen=True)
class Maps:
    """No row has a key twice."""

    offsets: Offsets
    keys: Texts
    values: Texts

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def tolist(self) -> list[dict[str, str]]:
        entries = list(zip(self.keys.tolist(), self.values.tolist(), strict=True))
        return [dict(entries[a:z]) if a < z else {} for a, z in pairwise(self.offsets.tolist())]


# In an array, a masked value and a NaN are NULL.
Column = NDArray[Any] | Texts | Lists | Maps


def column_of(values: Sequence[Any]) -> Column:
    """A column from Python values that are all of one type, or None."""
    sample = next((each for each in values if each is not None), 0)
    if isinstance(sample, str):
        return Texts.of(values)
    if isinstance(sample, list):
        sizes = [len(each) if each else 0 for each in values]
        items = column_of(list(chain.from_iterable(filter(None, values))))
        return Lists(offsets_of(sizes), items, _nulls(values))
    return np.ma.MaskedArray([each or 0 for each in values], _nulls(values), type(sample))


def as_batch(columns: Mapping[str, Column]) -> Any:
    """An Arrow record batch that shares the columns' memory."""
    arrays = {name: _as_array(column) for name, column in columns.items()}
    schema = na.struct({name: array.schema for name, array in arrays.items()})
    length = len(next(iter(columns.values())))
    return na.c_array_from_buffers(schema, length, [None], children=arrays.values())


def layout_of(schema: Any) -> str:
    """A text key for a schema, equal for equal schemas."""
    return f"{schema.name} {schema.format}({', '.join(map(layout_of, schema.children))})"


def as_stream(batches: list[Any]) -> Any:
    """An Arrow stream over batches of one schema. It can be read once."""
    stream = type(na.c_array_stream(batches[0])).from_c_arrays(batches, batches[0].schema)
    return stream.__arrow_c_stream__()


def _as_array(column: Column) -> Any:
    length = len(column)
    if isinstance(column, Texts):
        buffers = [_validity(column.is_null), column.offsets, column.data]
        return na.c_array_from_buffers(na.large_string(), length, buffers)
    if isinstance(column, Lists):
        items, buffers = _as_array(column.items), [_validity(column.is_null), column.offsets]
        return na.c_array_from_buffers(
            na.large_list(items.schema), length, buffers, children=[items]
        )
    if isinstance(column, Maps):
        entries = as_batch({"key": column.keys, "value": column.values})
        schema = na.map_(na.large_string(nullable=False), na.large_string())
        buffers = [None, column.offsets.astype(np.int32)]
        return na.c_array_from_buffers(schema, length, buffers, children=[entries])
    values, is_null = np.ascontiguousarray(column), getattr(column, "mask", None)
    if values.dtype == float:
        is_null = np.isnan(values) | np.ma.getmaskarray(column)
    if values.dtype == bool:
        return na.c_array_from_buffers(na.bool_(), length, [_validity(is_null), _bits(values)])
    schema = _NUMBER_TYPES[values.dtype.name]
    return na.c_array_from_buffers(schema, length, [_validity(is_null), values])


def _validity(is_null: Flags | None) -> Any:
    return _bits(~is_null) if is_null is not None and is_null.any() else None


def _bits(flags: Flags) -> Any:
    return np.packbits(flags, bitorder="little")


def _nulls(values: Sequence[object]) -> Flags:
    return np.array([each is None for each in values], bool)


def _with_nulls(values: list[Any], is_null: Flags | None) -> list[Any]:
    for row in [] if is_null is None else np.flatnonzero(is_null).tolist():
        values[row] = None
    return values
