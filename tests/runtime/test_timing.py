from types import SimpleNamespace

import pytest

from mdem_ref.runtime import timing

TICK = 1 / 64


@pytest.fixture
def spend(monkeypatch):
    """Moves clocks like those of Windows, where CPU time is rounded down to a tick."""
    now = SimpleNamespace(cpu=0.0, wall=0.0)
    clocks = SimpleNamespace(
        thread_time=lambda: now.cpu // TICK * TICK, perf_counter=lambda: now.wall
    )
    monkeypatch.setattr(timing, "time", clocks)
    monkeypatch.setattr(timing, "_CPU_TICK", TICK)

    def move(working, waiting=0.0):
        now.cpu += working
        now.wall += working + waiting

    return move


def test_work_shorter_than_a_tick_has_its_own_time(spend):
    for _ in range(30):
        watch = timing.Stopwatch()
        with watch.running():
            spend(0.002)
            with timing.untimed():
                spend(0.005)
        assert watch.seconds == pytest.approx(0.002)


def test_waiting_for_a_core_adds_a_tick_at_most(spend):
    watch = timing.Stopwatch()
    with watch.running():
        spend(0.3, waiting=5)
    assert watch.seconds == pytest.approx(0.3, abs=TICK)
