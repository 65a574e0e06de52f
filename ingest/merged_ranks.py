"""Splits a trace that was merged from several processes, so that each process is a host.

Each process numbers its launches and steps for itself, so the models must see them apart.
"""

from collections.abc import Callable

from ..sql.engine.connections import Connection

# A plane such as "/host:CPU [4242]" is a subprocess's, and stays with its host.
_PLANES = r"""
SELECT
    host_id,
    list(plane_id ORDER BY plane_id) FILTER (regexp_full_match(name, '/host:CPU( \d+)?')) AS hosts,
    list(plane_id ORDER BY plane_id) FILTER (starts_with(name, '/device:')) AS devices
FROM _planes
GROUP BY host_id
HAVING len(hosts) > 1"""

_SHARED_LINKS = """
WITH links AS MATERIALIZED (
    SELECT DISTINCT
        l.plane_id,
        p.name ^@ '/device:' AS is_device,
        unnest([correlation_id, execution_id, if(is_device, consumer_id, producer_id)]) AS link,
        unnest([1, 2, 3]) AS kind
    FROM _events JOIN _lines AS l USING (line_id) JOIN _planes AS p USING (plane_id)
    WHERE p.host_id = ?
)
SELECT d.plane_id, h.plane_id, count(*)
FROM links AS d JOIN links AS h USING (link, kind)
WHERE d.is_device AND NOT h.is_device
GROUP BY ALL"""


def split(stage: Connection, new_host_id: Callable[[], int]) -> None:
    for host_id, hosts, devices in stage.execute(_PLANES).fetchall():
        shared = {(d, h): n for d, h, n in stage.execute(_SHARED_LINKS, [host_id]).fetchall()}
        owners = {host: host for host in hosts}
        for place, device in enumerate(devices or ()):
            # Ranks often have the same ids. Then the devices are taken to be in the ranks' order.
            expected = place * len(hosts) // len(devices)
            fits = [
                (-shared.get((device, h), 0), abs(at - expected), h) for at, h in enumerate(hosts)
            ]
            owners[device] = min(fits)[-1]
        for number, host in enumerate(hosts):
            planes = [plane for plane, owner in owners.items() if owner == host]
            _add_host(stage, host_id, new_host_id(), number, planes)
        _fold_first(stage, host_id, hosts[0])


def _add_host(
    stage: Connection, merged_id: int, host_id: int, number: int, planes: list[int]
) -> None:
    stage.execute(
        "INSERT INTO _hosts SELECT * REPLACE (? AS host_id, name || ' #' || ? AS name, NULL AS rank) "
        "FROM _hosts WHERE host_id = ?",
        [host_id, number, merged_id],
    )
    stage.execute(
        "INSERT INTO _hlo_programs SELECT * REPLACE (? AS host_id) FROM _hlo_programs "
        "WHERE host_id = ?",
        [host_id, merged_id],
    )
    stage.execute(
        r"UPDATE _planes SET host_id = ?, name = regexp_replace(name, '^(/host:CPU) \d+$', '\1') "
        "WHERE list_contains(?, plane_id)",
        [host_id, planes],
    )


def _fold_first(stage: Connection, merged_id: int, first_plane: int) -> None:
    """What belongs to no one process goes to the first."""
    stage.execute(
        "UPDATE _planes SET host_id = (SELECT host_id FROM _planes WHERE plane_id = ?) "
        "WHERE host_id = ?",
        [first_plane, merged_id],
    )
    for table in ("_hosts", "_hlo_programs"):
        stage.execute(f"DELETE FROM {table} WHERE host_id = ?", [merged_id])
