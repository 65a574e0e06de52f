"""Whatever a release offered to programs is still there."""

from support import surface


def test_no_released_command_flag_name_argument_view_or_column_has_gone():
    released = set(surface.RELEASED.read_text("utf-8").splitlines())
    assert {fact.split()[0] for fact in released} == {"command", "python", "view"}
    assert sorted(released - surface.facts()) == []
