"""The xplane decoder, compiled and not."""

import pytest

from support.xspace import event, host

EVENTS = 25_000


@pytest.mark.slow
@pytest.mark.parametrize(("disabled", "cached"), [("1", 0), ("0", 1)])
def test_a_large_capture_is_read_with_or_without_numbas_jit(
    cli, db, capture, tmp_path, disabled, cached
):
    stats = ({"count": n} if n % 2 else {"share": n + 0.5} for n in range(EVENTS))
    folder = capture(host(*(event("e", n, n + 1, **each) for n, each in enumerate(stats))))
    assert sum(file.stat().st_size for file in folder.rglob("*.pb")) > 500_000
    cache = tmp_path / "cache"
    cli("ingest", folder, env={"NUMBA_DISABLE_JIT": disabled, "XDG_CACHE_HOME": str(cache)})
    stored = db.sql("SELECT stats['count'], stats['share'] FROM events ORDER BY event_id").rows()
    assert stored == [(str(n), None) if n % 2 else (None, f"{n}.5") for n in range(EVENTS)]
    assert len(list(cache.rglob("*.o"))) == cached
