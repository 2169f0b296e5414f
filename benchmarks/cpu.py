"""Where the CPU time of a build in a container on this machine goes."""

import threading
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

SUPERVISOR = ["bash", "plan/supervisor.sh"]


class Profile:
    """`seconds` is the kernel's count. `samples` shares it out: twice a second, which programs were running."""

    def __init__(self):
        self.samples = Counter()  # by "native NAME" or "emulated NAME"
        self._spent = {}  # by supervisor

    @property
    def seconds(self):
        return sum(self._spent.values())

    def look(self, supervisor):
        seconds = 0
        for process in (supervisor, *supervisor.children(recursive=True)):
            with suppress(psutil.Error), process.oneshot():
                seconds += sum(process.cpu_times()[:4])  # its own, and that of its children that have ended
                if process.status() == psutil.STATUS_RUNNING:
                    self.samples[f"{'emulated' if 'qemu' in process.exe() else 'native'} {process.name()}"] += 1
        self._spent[supervisor] = max(seconds, self._spent.get(supervisor, 0))


def _supervisor(work):
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            # Its subshells have its command line too.
            first = process.cmdline() == SUPERVISOR != process.parent().cmdline()
            if first and Path(f"/proc/{process.pid}/cwd").samefile(work):
                return process
    return None


@contextmanager
def profiled(work):
    """Watches what runs in the work folder `work`."""
    profile, ended = Profile(), threading.Event()

    def watch():
        while not ended.wait(0.5):
            with suppress(psutil.Error):
                supervisor = _supervisor(work)
                while supervisor and not ended.wait(0.5):
                    profile.look(supervisor)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield profile
    finally:
        ended.set()
        watcher.join()
