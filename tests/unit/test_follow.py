"""How often the client asks about a run, by a clock that only reads and pauses move."""

import pytest

from jetwright.report import Reporter
from jetwright.run import follow
from jetwright.targets.folder import Folder

END = 600


class StandInTarget(Folder):
    """Each read takes `cost` seconds, and the run ends at `END`. It is the clock too."""

    def __init__(self, path, cost):
        super().__init__(path)
        self.cost, self.now, self.reads = cost, 0, 0
        self.write({"plan/order": b"compile", "state/events": b"0 start compile 2\n"})

    def read(self, path, offset=0):
        self.now += self.cost
        self.reads += 1
        ending = b"0 end -\n" if path == "state/events" and self.now >= END else b""
        return super().read(path, offset) + ending

    def running(self):
        return True

    def sleep(self, seconds):
        self.now += seconds

    def time(self):
        return self.now

    monotonic = time


@pytest.mark.parametrize(("cost", "most_busy", "most_late"), [(0.001, 0.01, 0.6), (0.2, 0.2, 3), (2, 0.6, 9)])
def test_a_slow_target_is_left_to_build_and_its_end_is_still_seen(tmp_path, monkeypatch, cost, most_busy, most_late):
    target = StandInTarget(tmp_path, cost)
    monkeypatch.setattr(follow, "time", target)
    assert follow.follow(target, Reporter()).kind == "end"
    assert target.reads * cost / target.now < most_busy
    assert target.now - END <= most_late
