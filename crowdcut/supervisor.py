"""Keeps the processes of `serve` running, and stops them together."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

RESTART_AFTER_S = 2


@dataclass
class Child:
    """A command of ours, run as a process of its own."""

    arguments: Sequence[str]
    patience_s: float  # How long it may take to stop.
    shared_descriptors: Sequence[int] = ()
    process: "subprocess.Popen[bytes]" = field(init=False)
    started_at: float = field(init=False)

    def start(self) -> None:
        self.process = subprocess.Popen(
            # -P keeps a folder named `files` or `jobs` in the user's directory from hiding our packages.
            [sys.executable, "-P", "-m", "crowdcut.supervisor", *self.arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            pass_fds=self.shared_descriptors,
        )
        self.started_at = time.monotonic()


class Supervisor:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.children: list[Child] = []
        self.stopping = False
        self._warn = warn
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it.
                signal.signal(number, lambda *_: setattr(self, "stopping", True))

    def start(self, child: Child) -> None:
        child.start()
        self.children.append(child)

    def watch(self) -> None:
        """Start again whatever dies, until a signal says stop."""
        while not self.stopping:
            for child in self.children:
                dead = child.process.poll() is not None
                if dead and not self.stopping and time.monotonic() - child.started_at > RESTART_AFTER_S:
                    self._warn(f"`{' '.join(child.arguments)}` ended ({child.process.returncode}), and starts again.")
                    child.start()
            time.sleep(0.1)

    def stop(self) -> None:
        began = time.monotonic()
        for child in self.children:
            child.process.send_signal(signal.SIGTERM if child.patience_s else signal.SIGKILL)
        for child in sorted(self.children, key=lambda child: child.patience_s):
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, began + child.patience_s - time.monotonic()))
            child.process.kill()
            child.process.wait()


def _end_with_supervisor() -> None:
    """Standard input closes when the supervisor dies, even by `kill -9`."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(10)
    os._exit(1)


if __name__ == "__main__":
    from crowdcut.cli import main

    # Ctrl-C reaches every process of the terminal, but stopping them in order is the supervisor's job.
    with suppress(OSError):
        os.setpgid(0, 0)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    main()
