"""What to say of runs that another release of opledger stored."""

from collections.abc import Sequence

from ...sql.engine import catalog
from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, fetch
from ...sql.store.runs import Run

_NAMED = 3


def hints(
    connection: Connection, runs: Sequence[Run], *, without_rebuild_hint: bool = False
) -> list[tuple[str, str]]:
    """A name and a hint for each run that this release could improve. A caller that has given
    `mixed_releases_warning` has already said to rebuild."""
    query = Query(
        "SELECT name, is_pruned, model_version < $1 AS is_outdated, "
        "source = 'trace' AND coalesce(reader_version, 1) < $2 AS lacks_facts "
        "FROM _runs WHERE run_id IN (SELECT unnest($3)) ORDER BY name",
        [catalog.MODEL_VERSION, catalog.READER_VERSION, [run.run_id for run in runs]],
    )
    found = []
    for name, is_pruned, is_outdated, lacks_facts in fetch(connection, query).rows:
        if is_outdated and not without_rebuild_hint:
            remedy = _remedy(connection, some_are_whole=not is_pruned, some_are_pruned=is_pruned)
            found.append((name, f"An older opledger computed its statistics. {remedy}"))
        if lacks_facts:
            lack = "An older opledger read its capture and kept less, so newer figures are NULL."
            found.append((name, f"{lack} Ingest the capture again to upgrade it in place."))
    return found


def mixed_releases_warning(connection: Connection, runs: Sequence[Run]) -> str | None:
    """A warning, if the runs' statistics follow different rules."""
    query = Query(
        "SELECT name, is_pruned, model_version FROM _runs WHERE run_id IN (SELECT unnest(?)) "
        "ORDER BY started_at DESC, name",
        [[run.run_id for run in runs]],
    )
    rows = fetch(connection, query).rows
    versions = {version for *_, version in rows}
    if len(versions) < 2:
        return None
    older = {name: is_pruned for name, is_pruned, version in rows if version < max(versions)}
    names = ", ".join(list(older)[:_NAMED])
    if len(older) > _NAMED:
        names += f" and {len(older) - _NAMED:,} more"
    remedy = _remedy(
        connection, some_are_whole=not all(older.values()), some_are_pruned=any(older.values())
    )
    if max(versions) > catalog.MODEL_VERSION:
        remedy = f"Upgrade opledger first. {remedy}"
    return (
        f"An older opledger computed the statistics of {names}, so a difference from the other "
        f"runs may be no change in the program. {remedy}"
    )


def _remedy(connection: Connection, *, some_are_whole: bool, some_are_pruned: bool) -> str:
    steps = ["Run `opledger rebuild --outdated`."] if some_are_whole else []
    if some_are_pruned:
        steps.append("A pruned run needs its capture ingested again.")
    in_a_file = "FROM duckdb_databases() WHERE database_name = 'warehouse' AND path IS NOT NULL"
    if not connection.execute(in_a_file).fetchall():
        steps.append("Do so in a warehouse, and export that to this lake.")
    return " ".join(steps)
