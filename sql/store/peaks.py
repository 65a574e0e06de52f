"""The peaks that users give for a kind of device, and their copies on its runs."""

from ..engine.connections import Connection

_KIND = "lower(coalesce(nullif(_runs.given_device_kind, ''), s.device_kind))"


def give(
    connection: Connection, device_kind: str, tflops: float | None, bandwidth_gbs: float | None
) -> None:
    """Replaces the kind's peaks, for its runs and those to come. None takes one back."""
    connection.execute(
        "DELETE FROM _given_peaks WHERE lower(device_kind) = lower(?)", [device_kind]
    )
    if tflops or bandwidth_gbs:
        connection.execute(
            "INSERT INTO _given_peaks VALUES (?, ?, ?)", [device_kind, tflops, bandwidth_gbs]
        )
    connection.execute(
        "UPDATE _runs SET given_tflops = ?, given_bandwidth_gbs = ? FROM _summaries AS s "
        f"WHERE _runs.run_id = s.run_id AND {_KIND} = lower(?)",
        [tflops, bandwidth_gbs, device_kind],
    )


def copy_to_runs(connection: Connection, run_ids: list[str]) -> None:
    """Gives runs the peaks of their device kind. If there are none, a run keeps those it came
    with."""
    connection.execute(
        "UPDATE _runs SET given_tflops = p.tflops, given_bandwidth_gbs = p.bandwidth_gbs "
        "FROM _summaries AS s, _given_peaks AS p "
        f"WHERE _runs.run_id = s.run_id AND {_KIND} = lower(p.device_kind) "
        "AND _runs.run_id IN (SELECT unnest(?))",
        [run_ids],
    )
