"""Builds a WHERE clause."""

from collections.abc import Mapping


class Conditions:
    """A WHERE clause. Users' text goes in as parameters only."""

    def __init__(self) -> None:
        self._clauses: list[str] = []
        self.parameters: list[object] = []

    def add(self, clause: str, *parameters: object) -> None:
        """Adds a clause, unless one of its parameters is None."""
        if None not in parameters:
            self._clauses.append(clause)
            self.parameters += parameters

    def add_contains(self, column: str, text: str | None) -> None:
        """A name may be given as it was shown, with … for what was cut out."""
        for part in (text or "").strip().split("…"):
            self.add(f"contains(lower({column}), lower(?))", part or None)

    def add_run_filters(
        self, model: str | None, device_kind: str | None, labels: Mapping[str, object] | None
    ) -> None:
        self.add("model = ?", model)
        self.add_contains("device_kind", device_kind)
        for key, value in (labels or {}).items():
            self.add("labels[?] = ?", key, str(value))

    def __str__(self) -> str:
        return "\n  AND ".join(self._clauses) or "true"
