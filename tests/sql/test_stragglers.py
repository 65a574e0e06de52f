"""The straggler is the one that the others wait for."""

import pytest

from support.jobs import tpu_process as process

STRAGGLERS = "SELECT rank, device, cause, host_op, late_us FROM stragglers"


@pytest.mark.parametrize("clock", [0, 5000])
def test_a_late_start_is_blamed_on_its_process_once_whatever_its_clock_says(check, clock):
    on_time = [(5, 100), (5, 100)]
    check(
        trace=[
            process(0, *on_time),
            process(1, (155, 100), (155, 100), clock=clock),
            process(2, *on_time),
        ],
        query=STRAGGLERS,
        expect=[(1, None, "late start", "next_batch", 150)],
    )


def test_one_slow_device_is_named_and_not_its_whole_process(check):
    check(
        trace=[process(0, (5, 100), (5, 100)), process(1, (5, 100), (5, 220))],
        query=STRAGGLERS,
        expect=[(1, "TPU:1", "compute", None, 120)],
    )


def test_more_compute_that_nobody_waits_for_makes_no_straggler(check):
    check(trace=[process(0, (105, 100)), process(1, (5, 200))], query=STRAGGLERS, expect=[])


def test_a_slight_difference_makes_none(check):
    check(trace=[process(0, (5, 100)), process(1, (5, 106))], query=STRAGGLERS, expect=[])
